//! Handing a pipeline to the reference interpreter.

use std::sync::Arc;

use super::assembly::Starts;
use super::beginning::Beginning;
use super::chain::Pipeline;
use crate::error::{Error, ErrorKind};
use crate::interpreter::chain::Transcript;
use crate::model::step::{Mark, Token};

/// Runs a whole pipeline over `input` and [`Mark::End`], one pipe after another and one token at a time. Gives
/// the results and the marks as a receiver would, and the error after them if there is one. Side outputs can be
/// read afterwards. The pipeline must begin afresh, and its configuration is not used.
///
/// ```
/// use dynpipe::{Token, reference};
///
/// let chain = || {
///     let (even, odd) = dynpipe::input::<u32>().divert(|n| if n % 2 == 0 { Ok(n) } else { Err(n) });
///     (even.key_by(|n| n % 3).fold(0, |sum, n| *sum += n), odd)
/// };
/// let (pipeline, mut odd) = chain();
/// let (expected, ending) = reference::run_chain(pipeline, (0..1000).map(Token::Item));
/// ending?;
/// assert_eq!(odd.iter().count(), 500);
///
/// let results = chain().0.run(0..1000, |results| Vec::from_iter(results.map(Token::Item)))?;
/// assert_eq!(results, expected);
/// # Ok::<(), dynpipe::Error>(())
/// ```
pub fn run_chain<'a, In: Send + 'a, Out: Send + 'a>(
    pipeline: impl Into<Pipeline<'a, In, Out>>,
    input: impl IntoIterator<Item = Token<In>>,
) -> (Vec<Token<Out>>, Result<(), Error>) {
    let mut linked = pipeline.into().linked;
    let begun = linked.check().and_then(|()| match linked.setup.restored {
        Some(_) => Err(Error::new(ErrorKind::Setup, "the interpreter cannot restore a checkpoint")),
        None => Beginning::new(linked.pipes, 1, &mut linked.setup),
    });
    let mut pipes = match begun {
        Ok(Beginning { pipes, tally, .. }) => Starts::new(pipes, Arc::new(tally), true),
        Err(error) => return (Vec::new(), Err(error)),
    };
    let input = Transcript::of(input.into_iter().chain([Token::Mark(Mark::End)]));
    let (mut tokens, ending) = linked.assemble.interpret(input, &mut pipes).into_parts();
    pipes.attach_sides(None);
    tokens.pop_if(|last| matches!(last, Token::Mark(Mark::End)));
    (tokens, ending)
}
