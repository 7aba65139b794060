//! What a checkpoint refuses, its file, and the folder that keeps it.

use std::fs;

use dynpipe::checkpoint::{Checkpoint, Error, Persist, Program, Store, decode, encode};
use dynpipe::layers::{self, Actor, Stack, Template, Windowed, Windows};
use dynpipe::{ErrorKind, Fault, Generator, Outcome, Pipe, Pipeline, Sender, Spawner, Step};
use serde::{Deserialize, Serialize};

use crate::support::schedule;

type Word = (String, i64);
type Count = Windowed<String, i64, u32>;

fn program() -> Program {
    Program::new("word counts", 3)
}

/// It has a pipe of each kind. Neither it nor the input before its checkpoint may ever change, since
/// `format-1.checkpoint` was taken from them.
fn word_counts(lanes: usize) -> Pipeline<'static, Word, Count> {
    let tens = Windows::tumbling(10.try_into().unwrap());
    let lane =
        |_| Pipe::new(layers::windows(tens, |time| *time, 0, |count, _| *count += 1)).persistent();
    Pipeline::new(layers::par_map(|word: Word| word))
        .then(layers::watermarks(|word: &Word| word.1, 5))
        .then(layers::partition(lanes, |word: &Word| dynpipe::key(&word.0), lane))
}

/// The checkpoint after some input.
fn checkpoint_of<I: Send + 'static, O: Send + 'static>(
    chain: Pipeline<'static, I, O>,
    send: impl FnOnce(&mut Sender<I>),
) -> Result<Checkpoint, dynpipe::Error> {
    let (mut sender, mut receiver) = chain.start()?;
    send(&mut sender);
    let _ = sender.checkpoint("note");
    sender.cut();
    receiver.iter().try_for_each(|result| result.map(drop))?;
    Ok(receiver.take_checkpoint().unwrap())
}

fn sample() -> Checkpoint {
    let words = [("ann", 1), ("bo", 12), ("cy", 14), ("ann", 16), ("bo", 21)];
    let mut words = words.map(|(word, time)| (word.to_owned(), time)).into();
    checkpoint_of(word_counts(3), |sender| sender.send_batch(&mut words).unwrap()).unwrap()
}

#[test]
fn a_file_of_format_1_still_opens() {
    let stored = Checkpoint::from_bytes(include_bytes!("format-1.checkpoint"), &program()).unwrap();
    for checkpoint in [stored, sample()] {
        assert_eq!(
            (checkpoint.inputs()[0].items, checkpoint.results(), checkpoint.note()),
            (5, 1, &b"note"[..])
        );
        let words = [("cy", 15), ("cy", 17), ("bo", 25), ("ann", 19)]
            .map(|(word, time)| (word.into(), time));
        let results: Vec<_> = word_counts(3).restore(checkpoint).collect(words).unwrap();
        let results = Vec::from_iter(results.iter().map(|result| match result {
            Windowed::Closed { key, time, value } => format!("{key} {time:?} {value}"),
            Windowed::Late(key, time) => format!("{key} {time}"),
        }));
        assert_eq!(
            results,
            ["cy 15", "ann 10..20 1", "bo 10..20 1", "cy 10..20 2", "ann 19", "bo 20..30 2"]
        );
    }
}

#[test]
fn keys_are_the_same_in_every_release() {
    // SipHash-2-4 of no bytes, with a key of zeros.
    assert_eq!(dynpipe::key(&()), 0x1e92_4b9d_7377_00d7);
}

#[test]
fn a_pipe_that_has_not_opted_in_is_not_silently_left_out() {
    let counter = || layers::map(|n: u8| n);
    let error =
        checkpoint_of(Pipeline::new(layers::par_map(|n| n)).then(counter()), |_| {}).unwrap_err();
    assert!(
        error.kind() == ErrorKind::Checkpoint && error.to_string().starts_with("pipe 1"),
        "{error}"
    );
    checkpoint_of(Pipe::new(counter()).stateless().into(), |_| {}).unwrap();
}

#[test]
fn a_chain_may_gain_stateless_pipes_at_its_end() {
    let results = |chain: Pipeline<'static, Word, Count>| {
        let mut all = chain.restore(sample()).collect::<Vec<_>>([("bo".into(), 25)]).unwrap();
        all.sort_by_key(|result| format!("{result:?}"));
        all
    };
    let longer = word_counts(3).then(layers::par_map(|count| count));
    assert_eq!(results(longer), results(word_counts(3)));
}

#[test]
fn an_actor_stack_keeps_its_top_and_what_waits() {
    /// Sums channel 0, and then adds that to each number on channel 1.
    #[derive(Serialize, Deserialize)]
    struct Offset(u32);
    impl Template for Offset {
        type Item = (usize, u32);
        type Out = u32;
        fn actors() -> impl AsRef<[Actor<Self>]> {
            let sum = Actor::new([0], |offset: &mut Self, (_, n), _| {
                offset.0 += n;
                Ok(Step::Next)
            });
            let add = Actor::new([1], |offset: &mut Self, (_, n), cx| {
                cx.emit(offset.0 + n);
                Ok(Step::Next)
            });
            [sum, add]
        }
        fn channel(item: &(usize, u32)) -> usize {
            item.0
        }
    }
    struct Rest;
    impl Generator for Rest {
        type Filter = Stack<Offset>;
        fn item(&mut self, _: (usize, u32), cx: &mut Spawner<Self::Filter>) -> Outcome {
            cx.emit(0);
            Ok(Step::Next)
        }
    }
    impl Persist for Rest {
        fn save(&self, _: &mut Vec<u8>) -> Result<(), Fault> {
            Ok(())
        }
        fn restore(&mut self, _: &[u8]) -> Result<(), Fault> {
            Ok(())
        }
        fn save_filter(stack: &Self::Filter, out: &mut Vec<u8>) -> Result<(), Fault> {
            encode(stack, out)
        }
        fn restore_filter(&self, saved: &[u8]) -> Result<Self::Filter, Fault> {
            decode(saved)
        }
    }
    let chain = |seed| {
        Pipeline::new(Pipe::new(Rest).with_filters([Stack::new(Offset(0))]).persistent())
            .config(schedule(seed))
    };
    let waiting = checkpoint_of(chain(0), |sender| {
        sender
            .send_batch(&mut vec![(0, 100), (1, 1)])
            .and_then(|()| sender.end_channel(1))
            .unwrap();
    });
    // The end of channel 1 has waited too, so the last item finds the filter gone.
    assert_eq!(
        chain(1).restore(waiting.unwrap()).collect::<Vec<_>>([(0, 20), (1, 2)]).unwrap(),
        [121, 0]
    );
    let adding = checkpoint_of(chain(2), |sender| {
        sender.send_batch(&mut vec![(0, 100)]).and_then(|()| sender.end_channel(0)).unwrap();
    });
    assert_eq!(
        chain(3).restore(adding.unwrap()).collect::<Vec<_>>([(0, 20), (1, 2)]).unwrap(),
        [0, 102]
    );
}

#[test]
fn every_cut_and_every_changed_byte_is_noticed() {
    let bytes = sample().to_bytes(&program());
    for at in 0..bytes.len() {
        let mut changed = bytes.clone();
        changed[at] ^= 1 << (at % 8);
        for damaged in [&bytes[..at], &changed] {
            assert!(
                matches!(Checkpoint::from_bytes(damaged, &program()), Err(Error::Damaged(_))),
                "{at}"
            );
        }
    }
    for other in [Program::new("word counts", 2), Program::new("bars", 3)] {
        assert!(
            matches!(Checkpoint::from_bytes(&bytes, &other), Err(Error::Foreign(it)) if it == program())
        );
    }
}

#[test]
fn a_store_falls_back_to_the_previous_checkpoint() {
    let folder = tempfile::tempdir().unwrap();
    let (latest, open) =
        (folder.path().join("checkpoint"), || Store::open(folder.path(), program()));
    let save = |store: &mut Store, note: u8| {
        let mut checkpoint = sample();
        *checkpoint.note_mut() = vec![note];
        store.save(&checkpoint)
    };
    let found =
        || open().map(|(store, saved)| (saved.unwrap().note()[0], store.damage().is_some()));
    let (mut store, saved) = open().unwrap();
    assert!(saved.is_none() && matches!(open(), Err(Error::Locked)));
    [1, 2].into_iter().for_each(|note| save(&mut store, note).unwrap());
    drop(store);
    assert_eq!(found().unwrap(), (2, false));
    assert!(matches!(Store::open(folder.path(), Program::new("bars", 3)), Err(Error::Foreign(_))));

    fs::write(&latest, "dynpipe check").unwrap();
    assert_eq!(found().unwrap(), (1, true));
    // The damaged file must not take the place of the good one.
    save(&mut open().unwrap().0, 3).unwrap();
    fs::remove_file(&latest).unwrap();
    assert_eq!(found().unwrap(), (1, false));

    fs::write(folder.path().join("checkpoint.previous"), "").unwrap();
    assert!(matches!(found(), Err(Error::Damaged(_))));
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_costs_no_earlier_checkpoint() {
    let folder = tempfile::tempdir().unwrap();
    let (mut store, _) = Store::open(folder.path(), program()).unwrap();
    store.save(&sample()).unwrap();
    let before = fs::read(folder.path().join("checkpoint")).unwrap();
    std::os::unix::fs::symlink("/dev/full", folder.path().join("checkpoint.new")).unwrap();
    assert!(
        matches!(store.save(&sample()), Err(Error::Io(it)) if it.kind() == std::io::ErrorKind::StorageFull)
    );
    assert_eq!(fs::read(folder.path().join("checkpoint")).unwrap(), before);
    store.save(&sample()).unwrap();
}
