//! One item at a time to another core and back, with both sides spinning.

use dynpipe::{Pipeline, Waiting, layers};

use super::throughput::spin;
use crate::comparison::{Sample, lazy, median};
use crate::cores::Cores;
use crate::{Comparison, Size};

pub(super) fn comparison(size: Size, cores: Cores) -> Comparison {
    let trips = size.pick(20, 100_000);
    let about = format!("The time to cross one ring: half the median of {trips} round trips.");
    Comparison::new("engine/latency", about, lazy(move || trips * (trips + 1) / 2))
        .with_sample("dynpipe", move || dynpipe(trips, cores))
        .with_sample("rtrb", move || rtrb(trips, cores))
}

/// `echo` must answer each number with the next.
fn round_trips(trips: u64, echo: impl FnMut(u64) -> u64) -> Sample {
    let sample = median(trips, echo);
    Sample { time: sample.time / 2, ..sample }
}

fn dynpipe(trips: u64, cores: Cores) -> Sample {
    let config = cores.only(0, 1).waiting(Waiting::Spin);
    let pipeline = Pipeline::new(layers::map(|number: u64| number + 1)).config(config);
    let (mut sender, mut receiver) = pipeline.start().expect("the engine starts");
    let echo = move |number| {
        sender.send(number).expect("the pipe runs");
        receiver.recv().expect("no stage fails").expect("each item has a result")
    };
    cores.run(|| (), || round_trips(trips, echo))
}

fn rtrb(trips: u64, cores: Cores) -> Sample {
    let (mut ask, mut asked) = rtrb::RingBuffer::<u64>::new(16);
    let (mut answer, mut answered) = rtrb::RingBuffer::new(16);
    let serve = move || {
        for _ in 0..trips {
            answer.push(spin(|| asked.pop().ok()) + 1).expect("one item is under way");
        }
    };
    let echo = move |number| {
        ask.push(number).expect("one item is under way");
        spin(|| answered.pop().ok())
    };
    cores.run(serve, || round_trips(trips, echo))
}
