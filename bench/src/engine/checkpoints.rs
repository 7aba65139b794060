//! How long items wait while a million keys are saved, beside a thread that clones its map.

use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use dynpipe::Token;
use dynpipe::checkpoint::{Checkpoint, Program, Store, encode};

use crate::comparison::{Sample, lazy};
use crate::{Comparison, Size};

const INTERVAL: Duration = Duration::from_micros(10);

#[derive(Clone, Copy)]
struct Load {
    keys: u64,
    items: u64,
    /// The items between two checkpoints, if there are any.
    period: Option<u64>,
}

enum Message {
    Add(u64),
    Save,
}

impl Load {
    fn key(self, nth: u64) -> u64 {
        (nth.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 20) % self.keys
    }

    /// Sends each item when it is due, and gives the 99th percentile of the time from then to its result.
    /// Both sides save on a thread of their own.
    fn measure(
        self,
        mut send: impl FnMut(Message) + Send,
        mut receive: impl FnMut() -> u64,
    ) -> Sample {
        let began = Instant::now() + Duration::from_millis(5);
        let due = |nth: u64| began + INTERVAL * nth as u32;
        thread::scope(|scope| {
            scope.spawn(|| {
                for nth in 0..self.items {
                    thread::sleep(due(nth).saturating_duration_since(Instant::now()));
                    if self.period.is_some_and(|period| nth % period == period / 2) {
                        send(Message::Save);
                    }
                    send(Message::Add(self.key(nth)));
                }
            });
            let results = (0..self.items).map(|nth| (receive(), due(nth).elapsed()));
            let (counts, mut waits): (Vec<_>, Vec<_>) = results.unzip();
            waits.sort_unstable();
            Sample { answer: counts.iter().sum(), time: waits[waits.len() * 99 / 100] }
        })
    }
}

fn count(count: &mut u64) -> u64 {
    *count += 1;
    *count
}

fn ours(load: Load) -> Sample {
    let counts = dynpipe::input::<u64>().persistent().key_by(|key| *key);
    let counts = counts.scan(0, |_, state, _| Some(count(state)));
    let (mut sender, mut receiver) = counts.start().expect("the engine starts");
    thread::scope(|scope| {
        scope.spawn(|| sender.send_batch(&mut (0..load.keys).collect()));
        receiver.iter().take(load.keys as usize).for_each(drop);
    });
    let (to_saver, checkpoints) = mpsc::channel::<Checkpoint>();
    let saver = thread::spawn(move || {
        let folder = tempfile::tempdir().expect("there is a temporary folder");
        let (mut store, _) =
            Store::open(folder.path(), Program::new("bench", 1)).expect("the folder is new");
        checkpoints.iter().for_each(|it| store.save(&it).expect("the disk has room"));
    });
    let send = |message| match message {
        Message::Add(key) => sender.send(key).expect("the pipe runs"),
        Message::Save => sender.checkpoint([]).expect("the pipe runs"),
    };
    let sample = load.measure(send, || {
        loop {
            match receiver.recv_token().expect("no stage fails").expect("the stream goes on") {
                Token::Item(count) => return count,
                Token::Mark(_) => {
                    receiver.take_checkpoint().into_iter().for_each(|it| _ = to_saver.send(it))
                }
            }
        }
    });
    drop(to_saver);
    saver.join().expect("every save succeeds");
    sample
}

fn plain(load: Load) -> Sample {
    let mut counts = HashMap::<u64, u64>::from_iter((0..load.keys).map(|key| (key, 1)));
    let ((to_worker, messages), (to_caller, results)) = (mpsc::channel(), mpsc::channel());
    let (to_saver, maps) = mpsc::channel::<HashMap<u64, u64>>();
    thread::scope(|scope| {
        scope.spawn(move || {
            for message in messages {
                match message {
                    Message::Add(key) => _ = to_caller.send(count(counts.entry(key).or_default())),
                    Message::Save => _ = to_saver.send(counts.clone()),
                }
            }
        });
        scope.spawn(move || {
            for map in maps {
                let mut bytes = Vec::new();
                encode(&map, &mut bytes).expect("numbers can be encoded");
                let saved = tempfile::tempfile().and_then(|mut file: File| {
                    file.write_all(&bytes).and_then(|()| file.sync_all())
                });
                saved.expect("the disk has room");
            }
        });
        load.measure(
            move |message| _ = to_worker.send(message),
            || results.recv().expect("the worker runs"),
        )
    })
}

pub(super) fn comparisons(size: Size) -> [Comparison; 2] {
    let (keys, items, period) = size.pick((500, 400, 200), (1_000_000, 300_000, 100_000));
    let cases = [("keys", "", None), ("checkpoints", ", saved each second", Some(period))];
    cases.map(|(name, saved, period)| {
        let load = Load { keys, items, period };
        let expected = lazy(move || {
            let mut counts = vec![1; keys as usize];
            (0..items).map(|nth| count(&mut counts[load.key(nth) as usize])).sum()
        });
        let about = format!("The p99 latency at 100,000 items a second on {keys} keys{saved}.");
        Comparison::new(format!("engine/service/latency/{name}"), about, expected)
            .with_sample("dynpipe", move || ours(load))
            .with_sample("a thread with a map", move || plain(load))
    })
}
