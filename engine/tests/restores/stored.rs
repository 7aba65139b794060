//! Files: their size, and those that every later release must read.

use std::collections::HashMap;

use dynpipe::checkpoint::{Checkpoint, Program, encode};
use dynpipe::layers::{self, Windows};
use dynpipe::methods::{Call, Side};
use dynpipe::{Pipe, input};
use serde::{Deserialize, Serialize};

use crate::{Chain, assert_refused, program, restored};

type Word = (String, i64);

fn windows(length: u64, step: u64) -> Windows {
    Windows::sliding(length.try_into().unwrap(), step.try_into().unwrap())
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Seen {
    count: u32,
    last: Option<Option<i64>>,
}

/// It has a stage of each kind. Neither it nor its input may ever change, since `format-2.checkpoint` was
/// taken from them after `BEFORE` items.
fn chain() -> Chain<Word, String> {
    let count = |key: &String, seen: &mut Seen, time: i64| {
        *seen = Seen { count: seen.count + 1, last: Some((time % 2 == 0).then_some(time)) };
        Some((key.clone(), time + i64::from(seen.count % 2)))
    };
    let lane = |_| Pipe::new(layers::keyed(Seen::default(), count)).named("seen").persistent();
    let closed = |it| match it {
        layers::Windowed::Closed { key, time, value } => Some((key, time.end, value)),
        layers::Windowed::Late(..) => None,
    };
    input::<Word>()
        .persistent()
        .then(layers::watermarks(|word: &Word| word.1, 3))
        .then(layers::partition(3, |word: &Word| dynpipe::key(&word.0), lane))
        .key_by_ref(|word| word.0.as_str())
        .process(0, |key, sum: &mut i64, call, cx| {
            match call {
                Call::Item((_, time)) => {
                    *sum += time;
                    cx.wake_at(time + 4);
                }
                Call::Timer(time) => cx.emit((key.clone(), time + *sum % 3)),
                Call::End => {}
            }
            Ok(())
        })
        .watermarks(|word| word.1, 9)
        .key_by(|word| word.0.clone())
        .window(windows(24, 2), |word| word.1)
        .aggregate(0, |sum, word| *sum += word.1, |sum, more| *sum += more)
        .filter_map(closed)
        .key_by(|it| it.0.len())
        .window(windows(4, 4), |it| it.1)
        .join(|it| if it.2 % 2 == 0 { Side::Left(it.2) } else { Side::Right(it.0.clone()) })
        .map(|result| format!("{result:?}"))
        .into()
}

const BEFORE: usize = 120;

fn words() -> Vec<Word> {
    (0..200).map(|n| (format!("key {}", n * n % 13), n - n * 7 % 5)).collect()
}

#[test]
fn a_file_of_format_2_gives_the_output_of_an_unbroken_run() {
    let stored =
        Checkpoint::from_bytes(include_bytes!("format-2.checkpoint"), &program(1)).unwrap();
    let (unbroken, delivered) = (chain().collect::<Vec<_>>(words()).unwrap(), stored.results() + 2);
    let results: Vec<_> =
        chain().resume(stored, delivered).collect(words().split_off(BEFORE)).unwrap();
    assert!(results.len() > 50);
    assert_eq!(results, unbroken[delivered as usize..]);
}

/// The chain of `format-1.checkpoint`, with other windows or counts.
fn word_counts(lanes: usize, length: u64) -> Chain<Word, layers::Windowed<String, i64, u64>> {
    let counts =
        move || layers::windows(windows(length, length), |time| *time, 0, |count, _| *count += 1);
    let partition = layers::partition(
        lanes,
        |word: &Word| dynpipe::key(&word.0),
        |_| Pipe::new(counts()).persistent(),
    );
    input().then(layers::watermarks(|word: &Word| word.1, 5)).then(partition).named("counts")
}

#[test]
fn a_file_of_format_1_goes_into_a_changed_program() {
    let file = include_bytes!("../embedding/format-1.checkpoint");
    let stored =
        |version| Checkpoint::from_bytes(file, &Program::new("word counts", version)).unwrap();
    let counts = |chain, version| {
        let value = |it| if let layers::Windowed::Closed { value, .. } = it { value } else { 0 };
        restored(chain, &stored(version), []).map(|all| all.into_iter().map(value).sum::<u64>())
    };
    assert_eq!(counts(word_counts(5, 10), 3).unwrap(), 4);
    assert_eq!(counts(word_counts(3, 10).migrate(3, |count: u32| 10 * count), 4).unwrap(), 40);
    assert_refused(counts(word_counts(3, 10), 4), &["(counts)", "`migrate`"]);
    assert_refused(counts(word_counts(3, 50), 3), &["(counts)", "another length"]);
}

#[test]
fn a_file_is_at_most_twice_as_large_as_the_map_in_postcard() {
    fn ratio<S>(state: fn(u64) -> S) -> f64
    where
        S: Clone + Send + Sync + Serialize + serde::de::DeserializeOwned + 'static,
    {
        let keys = || (0..100_000).map(|n: u64| dynpipe::key(&n) % 1_000_000);
        let by_key = input::<u64>().persistent().key_by(|key| *key);
        let chain = by_key.fold(state(0), move |kept, key| *kept = state(dynpipe::key(key)));
        let file = crate::try_checkpoint(chain, keys()).unwrap().to_bytes(&program(1));
        let (map, mut plain) = (
            HashMap::<_, _>::from_iter(keys().map(|key| (key, state(dynpipe::key(&key))))),
            Vec::new(),
        );
        encode(&map, &mut plain).unwrap();
        file.len() as f64 / plain.len() as f64
    }
    let seen = |noise| Seen { count: noise as u32 % 1000, last: Some(Some(noise as i64 >> 40)) };
    let ratios = [ratio(|_| 1u64), ratio(|noise| noise >> 44), ratio(|noise| noise), ratio(seen)];
    assert!(ratios.iter().all(|ratio| *ratio <= 2.0), "{ratios:?}");
}
