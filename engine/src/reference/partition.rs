//! The definition of a keyed partition.

use super::interpreter::Interpreter;
use crate::error::Error;
use crate::model::generator::{Generator, ItemOf, OutOf};
use crate::model::partition::{MarkCounts, Partition, lane_of};
use crate::model::step::Token;

/// Like [`run_tokens`](super::run_tokens), for a [partition](crate::layers::partition).
///
/// ```
/// use dynpipe::{Token, layers, reference};
///
/// let by_parity = layers::partition(2, |n: &u64| *n, |lane| layers::map(move |n: u64| (lane, n)));
/// let (output, _) = reference::run_partition(by_parity, [7, 4].map(Token::Item));
/// assert_eq!(output, [(1, 7), (0, 4)].map(Token::Item));
/// ```
pub fn run_partition<G: Generator>(
    partition: Partition<'_, G>,
    input: impl IntoIterator<Item = Token<ItemOf<G>>>,
) -> (Vec<Token<OutOf<G>>>, Result<(), Error>) {
    if let Err(error) = partition.check() {
        return (Vec::new(), Err(error));
    }
    let Partition { key, lanes } = partition;
    let (count, mut marks) = (lanes.len(), MarkCounts::of(&lanes));
    let mut lanes: Vec<_> =
        (0..).zip(lanes).map(|(lane, pipe)| Interpreter::new(pipe, Some(lane))).collect();
    let mut output = Vec::new();

    let mut feed = |lane: usize, token| {
        let mut said = Vec::new();
        let ending = lanes[lane].feed(token, &mut said);
        output.extend(said.into_iter().filter_map(|token| match token {
            Token::Mark(mark) => marks.add(mark, lane, count).map(Token::Mark),
            item => Some(item),
        }));
        ending
    };
    let ending = input.into_iter().try_for_each(|token| match token {
        Token::Item(item) => feed(lane_of(key(&item), count), Token::Item(item)),
        Token::Mark(mark) => (0..count).try_for_each(|lane| feed(lane, Token::Mark(mark))),
    });
    (output, ending)
}
