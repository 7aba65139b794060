//! Saving while the keys go on changing, and runs that are killed in the middle of that.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use dynpipe::checkpoint::{Checkpoint, Error, Store};
use dynpipe::methods::Call;
use dynpipe::{Config, Fault, Mark, Pipe, Progress, Token, input, layers};
use fastrand::Rng;
use serde::{Deserialize, Serialize};

use crate::{Chain, program, restored, schedule};

/// A key, and a time.
type Item = (u32, i64);

/// Keys are born, changed, removed by items and by timers, and moved as gaps are closed.
fn churn() -> Chain<Item, (u32, u64)> {
    let by_key = input::<Item>().persistent().watermarks(|it| it.1, 0).key_by(|it| it.0);
    let digests = by_key.process(0u64, |key, digest, call, cx| {
        if let Call::Item((_, time)) = call {
            *digest = digest.wrapping_mul(31).wrapping_add(time as u64);
            cx.wake_at(time + if key % 4 == 0 { 900 } else { 300 });
        }
        if !matches!(call, Call::Item(_)) || *digest % 5 == 0 {
            cx.emit((*key, *digest));
            cx.remove();
        }
        Ok(())
    });
    digests.into()
}

fn items(seed: u64) -> Vec<Item> {
    let mut random = Rng::with_seed(seed);
    (0..40_000).map(|n| (random.u32(..12_000), n / 25)).collect()
}

/// The checkpoint that a stepper takes, all at once, after each of these numbers of items.
fn taken_at_once(items: &[Item], points: &[usize]) -> Vec<Checkpoint> {
    let (mut sender, mut receiver, mut stepper) = churn().stepper().unwrap();
    let (mut checkpoints, mut sent) = (Vec::new(), 0);
    for &point in points {
        for chunk in items[sent..point].chunks(1000).map(Some).chain([None]) {
            chunk.map_or_else(|| sender.checkpoint([]), |_| Ok(())).unwrap();
            sender.send_batch(&mut chunk.unwrap_or_default().to_vec()).unwrap();
            while receiver.try_recv().unwrap().is_ready() || stepper.step() == Progress::Worked {}
        }
        sent = point;
        checkpoints.push(receiver.take_checkpoint().unwrap());
    }
    checkpoints
}

#[test]
fn a_checkpoint_holds_each_key_as_it_was_at_the_barrier() {
    for seed in 0..12 {
        let (items, mut random) = (items(seed), Rng::with_seed(seed));
        let mut points = Vec::from_iter((0..8).map(|_| random.usize(..=items.len())));
        // Two in flight at once, and one just before the end.
        points.extend([points[0], (points[1] + 50).min(items.len()), items.len()]);
        points.sort_unstable();
        let expected = taken_at_once(&items, &points);

        let (mut sender, mut receiver) = churn().config(schedule(seed)).start().unwrap();
        thread::spawn(move || {
            for (&from, &to) in [0].iter().chain(&points).zip(&points) {
                sender
                    .send_batch(&mut items[from..to].to_vec())
                    .and_then(|()| sender.checkpoint([]))
                    .unwrap();
            }
            if seed % 2 == 0 { sender.finish() } else { sender.cut() }
        });
        let mut taken = Vec::new();
        while receiver.recv_token().unwrap().is_some() {
            taken.extend(receiver.take_checkpoint());
        }
        assert_eq!(taken, expected, "seed {seed}");
    }
}

/// Runs from the store, and is killed after `tokens`. Its last checkpoint may be lost with it.
fn serve(
    store: &std::path::Path,
    items: &[Item],
    delivered: &mut Vec<(u32, u64)>,
    tokens: usize,
    seed: u64,
) -> Result<(), Fault> {
    let (mut store, saved) = Store::open(store, program(1))?;
    let first = saved.as_ref().map_or(0, |it| it.inputs()[0].items as usize);
    let start = saved.unwrap_or_else(|| crate::saved(churn(), []));
    let chain = churn().config(schedule(seed)).resume(start, delivered.len() as u64);
    let ((mut sender, mut receiver), (to_saver, checkpoints)) = (chain.start()?, mpsc::channel());
    thread::scope(|scope| {
        scope.spawn(move || -> Result<(), Fault> {
            for chunk in items[first..].chunks(1500) {
                sender.send_batch(&mut chunk.to_vec()).and_then(|()| sender.checkpoint([]))?;
            }
            sender.finish();
            Ok(())
        });
        scope.spawn(move || checkpoints.iter().for_each(|it| store.save(&it).unwrap()));
        for left in (0..tokens).rev() {
            match receiver.recv_token()? {
                Some(Token::Item(result)) => delivered.push(result),
                Some(Token::Mark(Mark::Checkpoint)) => {
                    // Half the kills come just as the shards have begun to save.
                    let is_killed = left < 2000 && seed.is_multiple_of(2);
                    if !is_killed || seed.is_multiple_of(4) {
                        to_saver.send(receiver.take_checkpoint().ok_or("it has come")?)?;
                    }
                    if is_killed {
                        break;
                    }
                }
                Some(Token::Mark(_)) => {}
                None => break,
            }
        }
        drop((receiver, to_saver));
        Ok(())
    })
}

#[test]
fn every_result_is_delivered_once_however_often_the_run_is_killed() {
    for seed in 0..6 {
        let (items, mut random) = (items(seed), Rng::with_seed(seed));
        let (folder, mut delivered) = (tempfile::tempdir().unwrap(), Vec::new());
        for _ in 0..8 {
            serve(folder.path(), &items, &mut delivered, random.usize(..4000), random.u64(..))
                .unwrap();
        }
        serve(folder.path(), &items, &mut delivered, usize::MAX, 1).unwrap();
        assert!(delivered == churn().collect::<Vec<_>>(items).unwrap(), "seed {seed}");
    }
}

static SAVES: AtomicUsize = AtomicUsize::new(0);

/// Counts its saves if it is 1, and cannot be saved if it is 2.
#[derive(Clone, Debug, Deserialize)]
struct Watched(u8);

impl Serialize for Watched {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        SAVES.fetch_add((self.0 == 1).into(), Relaxed);
        if self.0 == 2 {
            Err(serde::ser::Error::custom("unlucky"))
        } else {
            self.0.serialize(serializer)
        }
    }
}

const KEYS: u32 = 30_000;

/// Sets a key's state. A state of 9 gives endless results, one of 8 fails, and one of 7 the saves so far.
fn watched() -> Chain<(u32, u8), usize> {
    let by_key = input::<(u32, u8)>().persistent().key_by(|it| it.0);
    let step = |_: &u32, state: &mut Watched, (_, value): (u32, u8)| {
        assert_ne!(value, 8, "as it was asked to");
        *state = Watched(value);
        std::iter::repeat_n(
            SAVES.load(Relaxed),
            if value == 9 { usize::MAX } else { (value == 7).into() },
        )
    };
    by_key.scan(Watched(0), step).named("watched").into()
}

#[test]
fn an_item_behind_the_barrier_does_not_wait_for_all_the_keys() {
    // The one worker begins only once the barrier and the item are both in its link.
    let (go, gate) = mpsc::channel();
    let wait = dynpipe::layers::map(move |it: (u32, u8)| {
        (it.1 == 6).then(|| gate.recv());
        it
    });
    let chain = Chain::new(dynpipe::Pipe::new(wait).stateless()).then(watched());
    let (mut sender, mut receiver) =
        chain.config(dynpipe::Config::new().workers(1)).start().unwrap();
    sender.send_batch(&mut (0..KEYS).map(|key| (key, 1)).chain([(0, 6)]).collect()).unwrap();
    sender.checkpoint([]).unwrap();
    sender.send((1, 7)).unwrap();
    go.send(()).unwrap();
    assert!(receiver.recv().unwrap().unwrap() < KEYS as usize / 2);
    receiver.take_checkpoint().unwrap().wait().unwrap();
    assert!(SAVES.load(Relaxed) >= KEYS as usize - 1);
}

#[test]
fn a_checkpoint_becomes_whole_while_the_run_is_stuck_or_has_failed() {
    for seed in 0..16 {
        let (mut sender, mut receiver) = watched().config(schedule(seed)).start().unwrap();
        sender.send_batch(&mut (0..KEYS).map(|key| (key, 0)).collect()).unwrap();
        sender.checkpoint([]).unwrap();
        let _ = sender.send((0, 8 + seed as u8 % 2));
        assert_eq!(receiver.recv_token().unwrap(), Some(Token::Mark(Mark::Checkpoint)));
        let checkpoint = receiver.take_checkpoint().unwrap();
        assert!(checkpoint.to_bytes(&program(1)).len() > KEYS as usize);
        assert_eq!(restored(watched(), &checkpoint, []).unwrap(), [0; 0]);
    }
}

#[test]
fn a_key_that_cannot_be_saved_ends_the_run_and_is_never_stored() {
    let folder = tempfile::tempdir().unwrap();
    let (mut store, _) = Store::open(folder.path(), program(1)).unwrap();
    let (mut sender, mut receiver) = watched().config(schedule(3)).start().unwrap();
    sender.send_batch(&mut (0..KEYS).map(|key| (key, 0)).chain([(KEYS, 2)]).collect()).unwrap();
    sender.checkpoint([]).unwrap();
    receiver.recv_token().unwrap();
    let checkpoint = receiver.take_checkpoint().unwrap();
    assert!(matches!(store.save(&checkpoint), Err(Error::Unsaved(_))));
    assert!(!folder.path().join("checkpoint").exists());
    assert!(Checkpoint::from_bytes(&checkpoint.to_bytes(&program(1)), &program(1)).is_err());
    sender.finish();
    let error = receiver.recv().unwrap_err().to_string();
    assert!(error.contains("(watched)") && error.contains("unlucky"), "{error}");
}

#[test]
fn keys_are_saved_under_a_load_that_never_reaches_them() {
    for is_own_pipe in [false, true] {
        let is_wanted = |&n: &u64| {
            if n >= 5000 {
                thread::sleep(Duration::from_micros(20));
            }
            n < 5000
        };
        let (front, add) =
            (input::<u64>().persistent().filter(is_wanted), |sum: &mut u64, n: &u64| *sum += n);
        let chain: Chain<u64, (u64, u64)> = match is_own_pipe {
            true => front
                .then(Pipe::new(layers::map(|n| n)).stateless())
                .key_by(|&n| n)
                .fold(0, add)
                .into(),
            false => front.key_by(|&n| n).fold(0, add).into(),
        };
        let (mut sender, mut receiver) = chain.config(Config::new().workers(1)).start().unwrap();
        thread::spawn(move || {
            (0..5000).try_for_each(|n| sender.send(n))?;
            sender.checkpoint([]).unwrap();
            (5000..).try_for_each(|n| sender.send(n))
        });
        while receiver.recv_token().unwrap() != Some(Token::Mark(Mark::Checkpoint)) {}
        let checkpoint = receiver.take_checkpoint().unwrap();
        let (done, is_done) = mpsc::channel();
        thread::spawn(move || done.send(checkpoint.wait()));
        is_done.recv_timeout(Duration::from_secs(120)).unwrap().unwrap();
    }
}
