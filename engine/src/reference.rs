//! The executable definition of a pipe: one thread, one item at a time, no batches.
//!
//! The engine gives the same output on every schedule. Compare the two to test a pipe of your own:
//! a difference means that a stage depends on the schedule, or that its
//! [`batch`](crate::Filter::batch) disagrees with its [`item`](crate::Filter::item).
//! [`run_chain`] does the same for a whole pipeline. A parallel map is defined as the plain one. Panics are not caught here.
//!
//! ```
//! use dynpipe::{Pipeline, layers, reference};
//!
//! let square = || layers::map(|n: u32| n * n);
//! let (expected, ending) = reference::run(square(), 0..100);
//! ending?;
//! assert_eq!(Pipeline::new(square()).collect::<Vec<_>>(0..100)?, expected);
//! # Ok::<(), dynpipe::Error>(())
//! ```

mod lone;
mod merge;

pub use self::lone::{LoneFilter, LoneGenerator, Said};
pub use self::merge::merge_by_time;
use crate::error::{Error, PipeLabel};
pub use crate::interpreter::partition::run_partition;
use crate::interpreter::pipe::Interpreter;
use crate::model::generator::{Generator, ItemOf, OutOf};
use crate::model::pipe::Pipe;
use crate::model::step::{Mark, Token};
pub use crate::pipeline::run_chain;

/// Runs a pipe over `items` and [`Mark::End`]. Gives the results, and the error after them if any.
///
/// ```
/// use dynpipe::{layers, reference};
///
/// let (results, ending) = reference::run(layers::map(|n: u32| n + 1), [1, 2]);
/// ending?;
/// assert_eq!(results, [2, 3]);
/// # Ok::<(), dynpipe::Error>(())
/// ```
pub fn run<G: Generator>(
    pipe: impl Into<Pipe<G>>,
    items: impl IntoIterator<Item = ItemOf<G>>,
) -> (Vec<OutOf<G>>, Result<(), Error>) {
    let input = items.into_iter().map(Token::Item).chain([Token::Mark(Mark::End)]);
    let (output, ending) = run_tokens(pipe, input);
    let results = output.into_iter().filter_map(|token| match token {
        Token::Item(result) => Some(result),
        Token::Mark(_) => None,
    });
    (results.collect(), ending)
}

/// Like [`run`], with every mark spelled out on both sides, so that the output can feed a next pipe.
pub fn run_tokens<G: Generator>(
    pipe: impl Into<Pipe<G>>,
    input: impl IntoIterator<Item = Token<ItemOf<G>>>,
) -> (Vec<Token<OutOf<G>>>, Result<(), Error>) {
    let pipe = pipe.into();
    let label = PipeLabel { pipe: 0, lane: None, name: pipe.name.clone() };
    let (mut pipe, mut output) = (Interpreter::new(pipe, label), Vec::new());
    let ending = input.into_iter().try_for_each(|token| pipe.feed(token, &mut output));
    (output, ending)
}
