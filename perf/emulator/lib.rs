//! A preloaded library that makes a few real cores behave like many slow ones.
//!
//! The problem: 16 busy threads on two cores take turns, so their times say nothing about 16 cores.
//! Here each thread sleeps after every short stretch of work, until that work has taken 16 times as
//! long. All threads together then need one real core, so none waits for another, and the program
//! behaves as on 16 cores of a sixteenth of the speed. Its clock is slowed as much, so it reads the
//! times of 16 cores at full speed.
//!
//! For example, a thread works for 200 µs and is interrupted by its timer. It sleeps for 3 ms, in
//! which the 15 others do their 200 µs. The slowed clock has then advanced by 200 µs.
//!
//! The build script compiles this file alone, so it has no dependencies. Standing in for functions
//! of the C library cannot be done in safe code.

#![warn(clippy::undocumented_unsafe_blocks)]

mod clock;
mod interposed;
mod pace;
mod sys;
