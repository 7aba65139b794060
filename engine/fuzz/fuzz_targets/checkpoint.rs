//! Any bytes with a right checksum are refused, or are a checkpoint that a chain can be offered.

#![no_main]

use dynpipe::checkpoint::{Checkpoint, Program};
use dynpipe::layers::{self, Windows};
use dynpipe::{ErrorKind, Pipe, Pipeline};
use serde_json::Value;

type Word = (String, i64);

/// The file of a body, in format 1 or 2. No mutation would get past the checksum and the compression.
fn file(format: u32, body: &[u8]) -> Vec<u8> {
    let mut file = [b"dynpipe checkpoint\n", &format.to_le_bytes()[..]].concat();
    if format == 1 {
        file.extend(body);
    } else {
        let block = lz4_flex::block::compress(body);
        file.extend([body.len(), block.len()].map(|len| (len as u64).to_le_bytes()).concat());
        file.extend(block);
    }
    with_checksum(file)
}

fn with_checksum(mut file: Vec<u8>) -> Vec<u8> {
    file.extend(crc32fast::hash(&file).to_le_bytes());
    file
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    [with_checksum(data.to_vec()), file(1, data), file(2, data)].iter().for_each(|it| restore(it));
});

fn restore(bytes: &[u8]) {
    let program = Program::new("word counts", 3);
    let Ok(checkpoint) = Checkpoint::from_bytes(bytes, &program) else { return };
    assert_eq!(
        Checkpoint::from_bytes(&checkpoint.to_bytes(&program), &program).unwrap(),
        checkpoint
    );

    // Like the chain of tests/embedding/format-1.checkpoint, which makes a good seed.
    let tens = Windows::tumbling(10.try_into().unwrap());
    // A JSON value reads whatever CBOR it is given.
    let count = |count: &mut Value, time: &i64| *count = (*time).into();
    let lane = |_| Pipe::new(layers::windows(tens, |time| *time, Value::Null, count)).persistent();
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
}
