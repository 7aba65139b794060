//! The definition of a chain: each pipe in turn takes all that the one before it has given.

use std::sync::Arc;

use super::pipe::{Interpreter, pop_token};
use crate::error::{Error, Failure, InputItem, PipeLabel};
use crate::link::ring::LinkSettings;
use crate::link::signals::Signals;
use crate::model::batch::{Batch, Event, Limits};
use crate::model::filter::Filter;
use crate::model::generator::{Generator, OutOf};
use crate::model::pipe::Pipe;
use crate::model::step::{Mark, Token};
use crate::segment::side::SideLinks;
use crate::segment::spread::mapper::{BoxedMapper, map_all};

/// All that has passed between two pipes.
pub(crate) struct Transcript<T> {
    /// Each with the item of the input that has caused it, if one has.
    tokens: Vec<(Token<T>, Option<InputItem>)>,
    ending: Result<(), Error>,
}

/// For side outputs, whose links no worker serves. `others` counts the inputs and those outputs.
pub(crate) fn links(others: usize) -> LinkSettings {
    let signals = Arc::new(Signals::new([Default::default()].into(), false, others));
    let limits = Limits { count: 1, bytes: usize::MAX };
    LinkSettings { signals, limits, slots: 1, has_metrics: false, preallocates: false }
}

impl<T> Transcript<T> {
    pub(crate) fn of(input: impl IntoIterator<Item = Token<T>>) -> Self {
        let mut items = (0..).map(|index| InputItem { producer: 0, index });
        let numbered = |token| match token {
            Token::Item(_) => (token, items.next()),
            Token::Mark(_) => (token, None),
        };
        Self { tokens: input.into_iter().map(numbered).collect(), ending: Ok(()) }
    }

    pub(crate) fn failed(error: Error) -> Self {
        Self { tokens: Vec::new(), ending: Err(error) }
    }

    pub(crate) fn into_parts(self) -> (Vec<Token<T>>, Result<(), Error>) {
        (self.tokens.into_iter().map(|(token, _)| token).collect(), self.ending)
    }

    /// A stage's own failure is earlier in the stream than that of any stage before it, and so wins.
    pub(crate) fn through<O>(
        self,
        mut stage: impl FnMut(Token<T>, &mut Vec<Token<O>>) -> Result<(), Error>,
    ) -> Transcript<O> {
        let (mut tokens, mut said) = (Vec::new(), Vec::new());
        let ending = self.tokens.into_iter().try_for_each(|(token, item)| {
            let outcome = stage(token, &mut said);
            tokens.extend(said.drain(..).map(|token| match token {
                Token::Item(_) => (token, item),
                Token::Mark(_) => (token, None),
            }));
            outcome.map_err(|error| error.met_by(item))
        });
        Transcript { tokens, ending: ending.and(self.ending) }
    }

    pub(crate) fn through_pipe<G: Generator<Filter: Filter<Item = T>>>(
        self,
        pipe: Pipe<G>,
        label: PipeLabel,
    ) -> Transcript<OutOf<G>> {
        let mut pipe = Interpreter::new(pipe, label);
        self.through(|token, output| pipe.feed(token, output))
    }

    pub(crate) fn through_functions<O>(
        self,
        mut mapper: BoxedMapper<T, O>,
        mut sides: SideLinks,
        label: &PipeLabel,
        signals: &Signals,
    ) -> Transcript<O> {
        let stream = self.through(|token, output| {
            let (mut input, mut said) = (Batch::default(), Batch::default());
            match token {
                Token::Item(item) => input.items.push_back(item),
                Token::Mark(mark) => input.push_mark(mark),
            }
            let outcome = map_all(&mut mapper, &mut input, &mut said, signals);
            output.extend(std::iter::from_fn(|| pop_token(&mut said)));
            sides.take_from(&mut mapper);
            outcome.map_err(|fault| Failure::returned(fault).at_generator(label))
        });
        let mut ending =
            stream.ending.clone().map_or_else(Event::Failed, |()| Event::Mark(Mark::End));
        sides.take_ending(&mut ending);
        stream
    }
}
