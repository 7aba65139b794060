//! Any bytes with a right checksum are refused, or are a checkpoint that a chain can be offered.

#![no_main]

use dynpipe::checkpoint::{Checkpoint, Program};
use dynpipe::layers::{self, Windows};
use dynpipe::{ErrorKind, Pipe, Pipeline};

type Word = (String, i64);

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let program = Program::new("word counts", 3);
    let _ = Checkpoint::from_bytes(data, &program);
    // No mutation would get past the checksum.
    let body = &data[..data.len().saturating_sub(4)];
    let bytes = [body, &crc32fast::hash(body).to_le_bytes()].concat();
    let Ok(checkpoint) = Checkpoint::from_bytes(&bytes, &program) else { return };
    assert_eq!(
        Checkpoint::from_bytes(&checkpoint.to_bytes(&program), &program).unwrap(),
        checkpoint
    );

    // The chain of tests/hosts/format-1.checkpoint, which makes a good seed.
    let tens = Windows::tumbling(10.try_into().unwrap());
    let count = |count: &mut u32, _: &i64| *count = count.wrapping_add(1);
    let lane = |_| Pipe::new(layers::windows(tens, |time| *time, 0, count)).persistent();
    let chain = Pipeline::new(layers::par_map(|word: Word| word))
        .then(layers::watermarks(|word: &Word| word.1, 5))
        .then(layers::partition(3, |word: &Word| dynpipe::key(&word.0), lane));
    if let Err(error) =
        chain.restore(checkpoint).on_calling_thread().collect::<Vec<_>>([("bo".into(), 40)])
    {
        // A sound checkpoint may say that a generator has died, which the next item then fails on.
        let met_the_dead = error.kind() == ErrorKind::Failed && error.to_string().contains("died");
        assert!(error.kind() == ErrorKind::Checkpoint || met_the_dead, "{error}");
    }
});
