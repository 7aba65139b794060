//! The definition of a keyed partition.

use super::chain::Transcript;
use super::pipe::Interpreter;
use crate::error::{Error, PipeLabel};
use crate::model::filter::Filter;
use crate::model::generator::{Generator, ItemOf, OutOf};
use crate::model::partition::{MarkCounts, Partition, lane_of};
use crate::model::pipe::Pipe;
use crate::model::step::Token;

/// Like [`run_tokens`](crate::reference::run_tokens), for a [partition](crate::layers::partition).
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
    let label = PipeLabel { pipe: 0, lane: None, name: Pipe::<G>::kind().into() };
    Transcript::of(input).through_partition(partition, label).into_parts()
}

impl<T> Transcript<T> {
    pub(crate) fn through_partition<G: Generator<Filter: Filter<Item = T>>>(
        self,
        partition: Partition<'_, G>,
        label: PipeLabel,
    ) -> Transcript<OutOf<G>> {
        if let Err(error) = partition.check() {
            return Transcript::failed(error);
        }
        let Partition { key, lanes } = partition;
        let (count, mut marks) = (lanes.len(), MarkCounts::of(&lanes));
        let interpreter = |(lane, pipe): (usize, Pipe<G>)| {
            let name = pipe.given_name().unwrap_or_else(|| label.name.clone());
            Interpreter::new(pipe, PipeLabel { lane: Some(lane), name, ..label })
        };
        let mut lanes = Vec::from_iter(lanes.into_iter().enumerate().map(interpreter));
        self.through(|token, output| {
            let mut feed = |lane: usize, token| {
                let mut said = Vec::new();
                let ending = lanes[lane].feed(token, &mut said);
                output.extend(said.into_iter().filter_map(|token| match token {
                    Token::Mark(mark) => marks.add(mark, lane, count).map(Token::Mark),
                    item => Some(item),
                }));
                ending
            };
            match token {
                Token::Item(item) => feed(lane_of(key(&item), count), Token::Item(item)),
                Token::Mark(mark) => (0..count).try_for_each(|lane| feed(lane, Token::Mark(mark))),
            }
        })
    }
}
