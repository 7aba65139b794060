//! The programs whose checkpoints are stored here. Neither they nor their input may ever change.

use dynpipe::layers::{self, Keyed, Windows};
use dynpipe::{Pipe, Pipeline};

pub(crate) type Word = (String, i64);

/// The checkpoints were taken after so many items.
pub(crate) const BEFORE: usize = 60;

pub(crate) fn input() -> Vec<Word> {
    (0..90).map(|n| (format!("key {}", n * n % 23), n - n * 7 % 5)).collect()
}

type Chain = Pipeline<'static, Word, String>;

fn chain<S, O>(lanes: Option<usize>, layer: fn() -> Keyed<'static, String, i64, S, O>) -> Chain
where
    S: serde::Serialize + serde::de::DeserializeOwned + Send + 'static,
    O: std::fmt::Debug + Send + 'static,
{
    let pipe = |_| Pipe::new(layer()).persistent();
    let keyed: Pipeline<_, _> = match lanes {
        Some(lanes) => layers::partition(lanes, |word: &Word| dynpipe::key(&word.0), pipe).into(),
        None => pipe(0).into(),
    };
    Pipeline::new(layers::watermarks(|word: &Word| word.1, 3))
        .then(keyed)
        .then(layers::par_map(|result| format!("{result:?}")))
}

/// Each with the name of its files.
pub(crate) fn programs() -> Vec<(String, Box<dyn Fn() -> Chain>)> {
    let sums = || {
        layers::keyed(0, |key: &String, sum, time| {
            *sum += time;
            Some((key.clone(), *sum))
        })
    };
    let expiring = || {
        let step = |_: &String, (count, latest): &mut (u32, i64), time| {
            (*count, *latest) = (*count + 1, time);
            None
        };
        let expiry = |(_, latest): &(u32, i64)| (latest / 10 + 2) * 10;
        layers::keyed_expiring((0, 0), step, expiry, |key, state| Some((key.clone(), *state)))
    };
    let windows = || {
        let windows = Windows::sliding(30.try_into().unwrap(), 10.try_into().unwrap());
        layers::windows(windows, |time: &i64| *time, 0, |sum, time| *sum += time)
    };
    let mut programs: Vec<(String, Box<dyn Fn() -> Chain>)> = Vec::new();
    for (place, lanes) in [("alone", None), ("in-lanes", Some(3))] {
        programs.push((format!("keyed-{place}"), Box::new(move || chain(lanes, sums))));
        programs.push((format!("expiring-{place}"), Box::new(move || chain(lanes, expiring))));
        programs.push((format!("windows-{place}"), Box::new(move || chain(lanes, windows))));
    }
    programs
}
