//! Numbers that are made on one core and added up on another.

use std::cell::Cell;
use std::hint::spin_loop;
use std::ops::Range;
use std::rc::Rc;

use disruptor::{BusySpinWithSpinLoopHint, Polling, Producer};
use dynpipe::{
    Config, Context, Filter, Mark, Migration, Outcome, Pipeline, Place, Run, Spawner, Step, layers,
};
use timely::dataflow::channels::pact::Pipeline as SameWorker;
use timely::dataflow::operators::{Exchange, Input, Operator, Probe};
use timely::dataflow::{InputHandle, ProbeHandle};

use crate::comparison::lazy;
use crate::cores::{Cores, pinned};
use crate::{Comparison, Size};

/// Every contender gets batches of this size, and room for so many of them.
const BATCH: u64 = 4096;
const SLOTS: usize = 16;
const CAPACITY: usize = SLOTS * BATCH as usize;

pub(super) fn comparison(size: Size, cores: Cores) -> Comparison {
    let count = size.pick(20, 1 << 14) * BATCH;
    let about = format!("{count} `u64` items from one pinned core to another.");
    Comparison::new("engine/throughput", about, lazy(move || count * (count - 1) / 2))
        .items(count)
        .with("dynpipe", move || dynpipe(count, pinned(2).batch_items(BATCH as usize)))
        .with("dynpipe, default batches", move || dynpipe(count, pinned(2)))
        .with("disruptor, batched", move || disruptor(count, cores))
        .with("timely", move || timely(cores, move || 0..count, 64 * BATCH, |number| *number))
        .with("timely, a batch a record", move || {
            let records = move || batches(count).map(Vec::from_iter);
            timely(cores, records, 64, |batch| batch.iter().sum())
        })
        .with("rtrb", move || rtrb(count, cores))
        .with("rtrb, in chunks", move || rtrb_chunks(count, cores))
        .with("crossbeam-channel", move || crossbeam(cores, CAPACITY, 0..count, |number| number))
        .with("crossbeam-channel, batched", move || {
            crossbeam(cores, SLOTS, batches(count).map(Vec::from_iter), |batch| batch.iter().sum())
        })
}

fn batches(count: u64) -> impl Iterator<Item = Range<u64>> + Send {
    (0..count / BATCH).map(|batch| batch * BATCH..(batch + 1) * BATCH)
}

struct Sum(u64);

impl Filter for Sum {
    type Item = u64;
    type Out = u64;

    fn item(&mut self, number: u64, _: &mut Context<Self>) -> Outcome {
        self.0 += number;
        Ok(Step::Next)
    }

    fn batch(&mut self, mut run: Run<u64>) {
        self.0 += run.items().iter().sum::<u64>();
        run.discard();
    }

    fn mark(&mut self, _: Mark, cx: &mut Context<Self>) -> Outcome {
        cx.emit(self.0);
        Ok(Step::Next)
    }
}

fn dynpipe(count: u64, config: Config) -> u64 {
    let summing = layers::generator(|number, cx: &mut Spawner<Sum>| {
        cx.spawn(Sum(number));
        Ok(Step::Next)
    });
    // The balancer would be right to put both ends on one core, and then nothing would cross.
    let config = config.migration(Migration::Off);
    let pipeline = Pipeline::new(summing).config(config).layout([Place::new(0, 0)]);
    pipeline.run(0..count, |sums| sums.sum()).expect("no stage fails")
}

fn disruptor(count: u64, cores: Cores) -> u64 {
    let builder = disruptor::build_single_producer(CAPACITY, || 0u64, BusySpinWithSpinLoopHint);
    let (mut poller, builder) = builder.new_event_poller();
    let mut producer = builder.build();
    let produce = move || {
        for batch in batches(count) {
            producer.batch_publish(BATCH as usize, |slots| {
                slots.zip(batch).for_each(|(slot, number)| *slot = number);
            });
        }
    };
    cores.run(produce, move || {
        let mut sum = 0;
        loop {
            // Taking all there is would keep the ring from the producer for too long.
            match poller.take(4 * BATCH) {
                Ok(mut numbers) => sum += (&mut numbers).sum::<u64>(),
                Err(Polling::NoEvents) => spin_loop(),
                Err(Polling::Shutdown) => return sum,
            }
        }
    })
}

/// timely has no backpressure, so the sender stays a few epochs ahead of a probe.
fn timely<D: timely::ExchangeData + Clone, I: Iterator<Item = D>>(
    cores: Cores,
    records: impl Fn() -> I + Send + Sync + 'static,
    per_epoch: u64,
    value: impl Fn(&D) -> u64 + Copy + Send + Sync + 'static,
) -> u64 {
    let workers = timely::execute(timely::Config::process(2), move |worker| {
        cores.pin(worker.index());
        let (mut input, probe, total) =
            (InputHandle::new(), ProbeHandle::new(), Rc::new(Cell::new(0)));
        let sum = Rc::clone(&total);
        worker.dataflow::<u64, _, _>(|scope| {
            let sent = scope.input_from(&mut input).container::<Vec<D>>();
            sent.exchange(|_| 1).probe_with(&probe).sink(SameWorker, "sum", move |(input, _)| {
                input.for_each(|_, records| {
                    sum.update(|sum| sum + records.iter().map(value).sum::<u64>())
                });
            });
        });
        if worker.index() == 0 {
            let mut records = records().peekable();
            while records.peek().is_some() {
                let epoch = input.time() + 1;
                records.by_ref().take(per_epoch as usize).for_each(|record| input.send(record));
                input.advance_to(epoch);
                worker.step();
                worker.step_while(|| probe.less_than(&epoch.saturating_sub(2)));
            }
        }
        input.close();
        while worker.step() {}
        total.get()
    });
    workers.expect("timely starts").join().into_iter().map(|sum| sum.expect("it finishes")).sum()
}

fn rtrb(count: u64, cores: Cores) -> u64 {
    let (mut producer, mut consumer) = rtrb::RingBuffer::new(CAPACITY);
    cores.run(
        move || (0..count).for_each(|number| spin(|| producer.push(number).ok())),
        move || (0..count).map(|_| spin(|| consumer.pop().ok())).sum(),
    )
}

fn rtrb_chunks(count: u64, cores: Cores) -> u64 {
    const CHUNK: usize = BATCH as usize;
    let (mut producer, mut consumer) = rtrb::RingBuffer::new(CAPACITY);
    let produce = move || {
        for batch in batches(count) {
            spin(|| Some(producer.write_chunk_uninit(CHUNK).ok()?.fill_from_iter(batch.clone())));
        }
    };
    let mut consume = move || {
        let chunk = consumer.read_chunk(CHUNK).ok()?;
        let (front, back) = chunk.as_slices();
        let sum = front.iter().chain(back).sum::<u64>();
        chunk.commit_all();
        Some(sum)
    };
    cores.run(produce, move || batches(count).map(|_| spin(&mut consume)).sum())
}

fn crossbeam<T: Send>(
    cores: Cores,
    capacity: usize,
    mut items: impl Iterator<Item = T> + Send,
    value: impl Fn(T) -> u64 + Send,
) -> u64 {
    let (sender, receiver) = crossbeam_channel::bounded(capacity);
    cores.run(
        move || items.try_for_each(|item| sender.send(item)).expect("the receiver lives"),
        move || receiver.iter().map(value).sum(),
    )
}

/// Tries until it works.
pub(super) fn spin<T>(mut attempt: impl FnMut() -> Option<T>) -> T {
    loop {
        match attempt() {
            Some(value) => return value,
            None => spin_loop(),
        }
    }
}
