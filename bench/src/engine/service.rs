//! What a service pays for watermarks, checkpoints and metrics, on 50,000 keyed filters, and for a side output.

use std::hint::black_box;
use std::thread;
use std::time::{Duration, Instant};

use dynpipe::checkpoint::{Program, Store};
use dynpipe::{Config, Metrics, Pipe, Pipeline, Token, layers};

use crate::comparison::{Sample, lazy, median, timed};
use crate::{Comparison, Size};

const CHUNK: u64 = 1024;

/// Counts each key's items, and answers those that ask. Each filter has a timer that never comes.
fn counts(keys: u64) -> Pipeline<'static, (u64, bool), u64> {
    let step = |_: &u64, count: &mut u64, asks: bool| {
        *count += 1;
        asks.then_some(*count)
    };
    let keyed = layers::keyed_expiring(0, step, |_| i64::MAX - 1, |_, _| None);
    let mut pipe = Pipe::new(keyed).persistent();
    let cut = pipe.on_cut();
    let (mut sender, _receiver) = Pipeline::new(pipe).start().expect("the engine starts");
    sender.send_batch(&mut (0..keys).map(|key| (key, false)).collect()).expect("the pipe runs");
    sender.drain();
    cut.take().expect("the run was cut").into()
}

/// The median time from sending an item to its result.
fn round_trips(keys: u64, trips: u64, has_watermarks: bool) -> Sample {
    let (mut sender, mut receiver) = counts(keys).start().expect("the engine starts");
    median(trips, |trip| {
        if has_watermarks {
            sender.send_watermark(trip as i64).expect("the pipe runs");
        }
        sender.send((trip * 7919 % keys, true)).expect("the pipe runs");
        receiver.recv().expect("no stage fails").expect("it asked")
    })
}

#[derive(Clone, Copy, PartialEq)]
enum Extra {
    None,
    /// One each second, saved to the disk.
    Checkpoints,
    Metrics,
}

fn stream(keys: u64, chunks: u64, extra: Extra) -> Sample {
    let (folder, metrics) =
        (tempfile::tempdir().expect("there is a temporary folder"), Metrics::new());
    let (mut store, _) =
        Store::open(folder.path(), Program::new("bench", 1)).expect("the folder is new");
    let pipeline = counts(keys).config(Config::new().workers(1));
    let pipeline = if extra == Extra::Metrics { pipeline.metrics(&metrics) } else { pipeline };
    let (mut sender, mut receiver) = pipeline.start().expect("the engine starts");
    timed(|| {
        thread::spawn(move || {
            let (mut items, mut next_checkpoint) = (Vec::new(), Instant::now());
            for chunk in 0..chunks {
                items.extend((0..CHUNK).map(|at| ((chunk * CHUNK + at) * 7919 % keys, at == 0)));
                sender.send_batch(&mut items).expect("the pipe runs");
                if extra == Extra::Checkpoints && Instant::now() >= next_checkpoint {
                    sender.checkpoint([]).expect("the pipe runs");
                    next_checkpoint += Duration::from_secs(1);
                }
            }
            sender.finish();
        });
        let mut sum = 0;
        while let Some(token) = receiver.recv_token().expect("no stage fails") {
            if let Token::Item(count) = token {
                sum += count;
            } else if let Some(checkpoint) = receiver.take_checkpoint() {
                store.save(&checkpoint).expect("the disk has room");
            }
        }
        sum
    })
}

pub(super) fn comparisons(size: Size) -> [Comparison; 3] {
    let (keys, trips, chunks) = size.pick((50, 20, 5), (50_000, 50_000, 30_000));
    let about = format!(
        "The median of {trips} round trips to one of {keys} filters, none of which is due."
    );
    let watermarks = Comparison::new("engine/service/watermarks", about, lazy(move || 2 * trips))
        .with_sample("an item behind a watermark", move || round_trips(keys, trips, true))
        .with_sample("an item alone", move || round_trips(keys, trips, false));
    // A key's first item was sent before the run, and the stream then goes round the keys.
    let expected = lazy(move || (0..chunks).map(|chunk| 2 + chunk * CHUNK / keys).sum());
    let about = format!("{} items for {keys} small filters, on one worker.", chunks * CHUNK);
    let extras = Comparison::new("engine/service/extras", about, expected)
        .items(chunks * CHUNK)
        .with_sample("plain", move || stream(keys, chunks, Extra::None))
        .with_sample("a checkpoint each second", move || stream(keys, chunks, Extra::Checkpoints))
        .with_sample("metrics", move || stream(keys, chunks, Extra::Metrics));
    [watermarks, extras, idle_side_output(size.pick(10_000, 200_000_000))]
}

fn idle_side_output(count: u32) -> Comparison {
    const SLICE: u32 = 4096;
    let numbers = move || dynpipe::input::<u32>().flat_map(|first| first..first + SLICE);
    // The compiler must not know that every number is kept.
    let limit = black_box(u32::MAX);
    let firsts = move || (0..count).step_by(SLICE as usize);
    let few = |n: &u32| n.wrapping_mul(0x9E37_79B9) < 1 << 20;
    let tally = move |pipeline: Pipeline<'static, u32, u32>| {
        timed(|| pipeline.run(firsts(), |results| results.count() as u64).expect("no stage fails"))
    };
    let divert = move |n| if n < limit { Ok(n) } else { Err(n) };
    let expected =
        lazy(move || firsts().flat_map(|first| first..first + SLICE).filter(few).count() as u64);
    let about = format!("{count} numbers, none of them diverted.");
    Comparison::new("engine/service/divert", about, expected)
        .items(count.into())
        .with_sample("divert", move || {
            let (kept, _side) = numbers().divert(divert);
            tally(kept.filter(few).into())
        })
        .with_sample("filter", move || {
            tally(numbers().filter(move |n| *n < limit).filter(few).into())
        })
}
