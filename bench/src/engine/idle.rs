//! The processor time of a pipe that has handled one item, and waits for the next.

use std::thread;
use std::time::{Duration, Instant};

use disruptor::wait_strategies::WaitStrategy;
use disruptor::{BusySpin, Producer, Sleep};
use dynpipe::{Pipeline, layers};
use rustix::time::{ClockId, clock_gettime};

use crate::comparison::{Sample, lazy};
use crate::cores::pinned;
use crate::{Comparison, Size};

pub(super) fn comparison(size: Size) -> Comparison {
    let pause = Duration::from_millis(size.pick(10, 500));
    let about = "Processor time for each idle second. The target is under 10 ms, or 1% of a core.";
    let nap = Duration::from_millis(1);
    Comparison::new("engine/idle", about, lazy(|| 2 + 3))
        .with_sample("dynpipe, 2 workers", move || dynpipe(pause))
        .with_sample("disruptor, spinning", move || disruptor(pause, BusySpin))
        .with_sample("disruptor, sleeping 1 ms", move || disruptor(pause, Sleep::new(nap)))
}

fn processor_time() -> Duration {
    clock_gettime(ClockId::ProcessCPUTime).try_into().expect("it is not negative")
}

/// `echo` must answer a number with the next, before the pause and after it.
fn around_pause(pause: Duration, mut echo: impl FnMut(u64) -> u64) -> Sample {
    let first = echo(1);
    let (start, before) = (Instant::now(), processor_time());
    thread::sleep(pause);
    let time = (processor_time() - before).div_f64(start.elapsed().as_secs_f64());
    Sample { answer: first + echo(2), time }
}

fn dynpipe(pause: Duration) -> Sample {
    let stages = Pipeline::new(layers::map(|n: u64| n + 2)).then(layers::map(|n: u64| n - 1));
    let (mut sender, mut receiver) = stages.config(pinned(2)).start().expect("the engine starts");
    around_pause(pause, |number| {
        sender.send(number).expect("the pipe runs");
        receiver.recv().expect("no stage fails").expect("each item has a result")
    })
}

fn disruptor(pause: Duration, waiting: impl WaitStrategy + 'static) -> Sample {
    let (sender, receiver) = crossbeam_channel::bounded(1);
    let answer = move |number: &u64, _, _| sender.send(number + 1).expect("the receiver lives");
    let mut producer =
        disruptor::build_single_producer(64, || 0, waiting).handle_events_with(answer).build();
    around_pause(pause, |number| {
        producer.publish(|slot| *slot = number);
        receiver.recv().expect("the consumer lives")
    })
}
