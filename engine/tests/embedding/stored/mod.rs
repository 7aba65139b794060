//! Checkpoints of the keyed layers that release c1fee5f wrote, and the results that it gave after them.

mod programs;

use std::fs;
use std::path::Path;

use dynpipe::checkpoint::{Checkpoint, Program};

use self::programs::{BEFORE, input, programs};
use crate::support::schedule;

#[test]
fn keyed_layers_go_on_from_format_1_in_the_same_order() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/embedding/stored");
    for (name, chain) in programs() {
        let bytes = fs::read(folder.join(&name).with_extension("checkpoint")).unwrap();
        let expected = fs::read_to_string(folder.join(&name).with_extension("txt")).unwrap();
        for seed in 0..8 {
            let stored = Checkpoint::from_bytes(&bytes, &Program::new("stored", 1)).unwrap();
            let before = stored.results() as usize;
            let restored = chain().config(schedule(seed)).restore(stored);
            let results: Vec<_> = restored.collect(input().split_off(BEFORE)).unwrap();
            assert_eq!(results, Vec::from_iter(expected.lines()), "{name}, seed {seed}");
            let unbroken: Vec<_> = chain().config(schedule(seed)).collect(input()).unwrap();
            assert_eq!(results, unbroken[before..], "{name}, seed {seed}");
        }
    }
}
