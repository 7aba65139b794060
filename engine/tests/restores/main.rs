//! State comes back as it was, or not at all: restores into programs that have changed, and saving in pieces.

mod chains;
mod lanes;
mod mutations;
mod pieces;
mod stored;
mod types;

use std::time::Duration;

use dynpipe::checkpoint::{Checkpoint, Program};
use dynpipe::{Config, Error, ErrorKind, Migration, Pipeline};
use fastrand::Rng;

type Chain<I, O> = Pipeline<'static, I, O>;

/// Reaching its timeout means a hang.
fn schedule(seed: u64) -> Config {
    let mut random = Rng::with_seed(seed);
    Config::new()
        .timeout(Duration::from_secs(120))
        .workers([1, 2, 3, 8][random.usize(..4)])
        .batch_items([3, 64, 1024][random.usize(..3)])
        .ring_slots([1, 2, 16][random.usize(..3)])
        .migration(if random.bool() { Migration::Balanced } else { Migration::Forced { seed } })
}

fn program(version: u32) -> Program {
    Program::new("restores", version)
}

fn try_checkpoint<I: Send + 'static, O: Send + 'static>(
    chain: impl Into<Chain<I, O>>,
    items: impl IntoIterator<Item = I, IntoIter: Send + 'static>,
) -> Result<Checkpoint, Error> {
    let ((mut sender, mut receiver), mut items) = (chain.into().start()?, items.into_iter());
    std::thread::spawn(move || {
        let _ = items.try_for_each(|item| sender.send(item));
        let _ = sender.checkpoint([]);
        sender.cut();
    });
    receiver.iter().try_for_each(|result| result.map(drop))?;
    Ok(receiver.take_checkpoint().unwrap())
}

/// What version 1 saves after these items, as `version` reads it from the file.
fn saved_for<I: Send + 'static, O: Send + 'static>(
    version: u32,
    chain: impl Into<Chain<I, O>>,
    items: impl IntoIterator<Item = I, IntoIter: Send + 'static>,
) -> Checkpoint {
    let file = try_checkpoint(chain, items).unwrap().to_bytes(&program(1));
    Checkpoint::from_bytes(&file, &program(version)).unwrap()
}

fn saved<I: Send + 'static, O: Send + 'static>(
    chain: impl Into<Chain<I, O>>,
    items: impl IntoIterator<Item = I, IntoIter: Send + 'static>,
) -> Checkpoint {
    saved_for(1, chain, items)
}

fn restored<I: Send + 'static, O: Send + 'static>(
    chain: impl Into<Chain<I, O>>,
    checkpoint: &Checkpoint,
    items: impl IntoIterator<Item = I, IntoIter: Send + 'static>,
) -> Result<Vec<O>, Error> {
    chain.into().restore(checkpoint.clone()).collect(items)
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(outcome: Result<T, Error>, words: &[&str]) {
    let error = outcome.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Checkpoint, "{error}");
    assert!(words.iter().all(|word| error.to_string().contains(word)), "{error}");
}
