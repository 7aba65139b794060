//! The harness as a user runs it, and the runner with a thread for each filter.

mod experiments;
mod folder;
mod results;
mod threads;

/// The guide's doctests run in the engine's crate, which cannot compile this one.
#[test]
fn the_guide_shows_the_example() {
    let (_, program) = include_str!("../../examples/collatz.rs").split_once("\n\n").unwrap();
    assert!(include_str!("../../../docs/tuning.md").contains(program));
}
