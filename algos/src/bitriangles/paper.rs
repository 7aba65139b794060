//! The program of Royo-Sales and Pasarella (2021): a filter for each right vertex, with four actors.
//!
//! The sets of neighbours pass through the pipe twice, so the caller takes them from the Output and
//! feeds them back to the Input.

use std::sync::Arc;
use std::{io, mem, slice};

use dynpipe::layers::{Actor, Stack, Template};
use dynpipe::{Context, Generator, Mark, Outcome, Pipe, Pipeline, Spawner, Step, Token};

use super::Cycle;
use super::ranked::Ranked;
use crate::{Error, Phase, Runner};

const EDGES: usize = 0;
const SETS: usize = 1;
const SETS_AGAIN: usize = 2;
const QUERIES: usize = 3;

/// Counts the bitriangles, and hands each to `take` if there is one.
pub(super) fn run(
    graph: &Ranked,
    mut take: Option<&mut dyn FnMut(Cycle) -> io::Result<()>>,
    runner: &mut Runner,
) -> Result<u128, Error> {
    let lefts = (0..graph.vertex_count() as u32).filter(|&vertex| graph.is_left(vertex));
    let edges =
        lefts.flat_map(|left| graph.neighbours(left).iter().map(move |&right| [left, right]));
    let query = Question { least_top: graph.tops.start, edge: graph.edge, lists: take.is_some() };
    runner.job(None, |job| {
        job.scope(
            Phase::Counting,
            Pipeline::new(Pipe::new(Rights).named("right vertices")),
            |mut sender, mut receiver| {
                // If a send is refused, the run is over, and the receiver says why.
                let _ = edges.map(Message::Edge).try_for_each(|edge| sender.send(edge));
                let _ = sender.end_channel(EDGES).and_then(|()| sender.end_channel(SETS));
                let mut sets = Vec::new();
                while let Some(token) = receiver.recv_token()? {
                    match token {
                        Token::Item(Found::Set(set)) => sets.push(Message::SetAgain(set)),
                        Token::Mark(Mark::Channel(SETS)) => break,
                        _ => {}
                    }
                }
                let _ = sender.send_batch(&mut sets).and_then(|()| sender.end_channel(SETS_AGAIN));
                let _ = sender.send(Message::Question(query));
                sender.finish();
                receiver.iter().try_fold(0, |count, found| match (found?, &mut take) {
                    (Found::Cycle(cycle), Some(take)) => Ok(take(cycle).map(|()| count + 1)?),
                    (Found::Count(own), _) => Ok(count + own),
                    _ => Ok(count),
                })
            },
        )
    })
}

/// A right vertex, and its neighbours in ascending order.
#[derive(Clone)]
struct Set {
    vertex: u32,
    neighbours: Arc<[u32]>,
}

/// Asks for the bitriangles that have a vertex of at least this rank, and the edge if there is one.
#[derive(Clone, Copy, Default)]
struct Question {
    least_top: u32,
    edge: Option<[u32; 2]>,
    lists: bool,
}

impl Question {
    /// The sets to choose a triple's left vertices from, given what each of its `rights` shares with
    /// the next. An edge's left end must be the choice from one of the two sets beside its right end.
    fn narrow<'a>(
        &'a self,
        rights: [u32; 3],
        shared: [&'a [u32]; 3],
    ) -> impl Iterator<Item = [&'a [u32]; 3]> {
        let narrowed = (0..3).filter_map(move |at| {
            let ([left, right], mut sets) = (self.edge.as_ref()?, shared);
            sets[at] = slice::from_ref(left);
            let is_beside = [rights[at], rights[(at + 1) % 3]].contains(right);
            (is_beside && shared[at].binary_search(left).is_ok()).then_some(sets)
        });
        narrowed.chain(self.edge.is_none().then_some(shared))
    }
}

enum Message {
    Edge([u32; 2]),
    Set(Set),
    SetAgain(Set),
    Question(Question),
}

enum Found {
    Set(Set),
    Cycle(Cycle),
    Count(u128),
}

/// The filter's vertex with another, and the neighbours that they share.
struct Pair {
    other: Set,
    shared: Vec<u32>,
}

/// A pair with a vertex between its two, and what that shares with the filter's and with the other.
struct Triple {
    pair: u32,
    middle: u32,
    shared: Box<[u32]>,
    with_own: u32,
}

/// The filter's parameter, which is its vertex, and its memory.
#[derive(Default)]
struct Right {
    vertex: u32,
    neighbours: Vec<u32>,
    pairs: Vec<Pair>,
    triples: Vec<Triple>,
    query: Question,
    /// How many of the triples the query has been answered for, and their bitriangles.
    answered: usize,
    count: u128,
}

impl Template for Right {
    type Item = Message;
    type Out = Found;

    fn actors() -> impl AsRef<[Actor<Self>]> {
        [
            Actor::new([EDGES], Self::collect).on_mark(Self::hand_on),
            Actor::new([SETS], Self::store_pair),
            Actor::new([SETS_AGAIN], Self::store_triples),
            Actor::new([QUERIES], Self::ask).on_resume(Self::answer),
        ]
    }

    fn channel(message: &Message) -> usize {
        match message {
            Message::Edge(_) => EDGES,
            Message::Set(_) => SETS,
            Message::SetAgain(_) => SETS_AGAIN,
            Message::Question(_) => QUERIES,
        }
    }

    fn keys(message: &Message) -> impl IntoIterator<Item = u64> {
        if let Message::Edge([_, right]) = *message { Some(right.into()) } else { None }
    }
}

impl Right {
    fn collect(&mut self, message: Message, cx: &mut Context<Stack<Self>>) -> Outcome {
        match message {
            Message::Edge([left, right]) if right == self.vertex => self.neighbours.push(left),
            other => cx.pass(other),
        }
        Ok(Step::Next)
    }

    fn hand_on(&mut self, _: Mark, cx: &mut Context<Stack<Self>>) -> Outcome {
        self.neighbours.sort_unstable();
        if self.neighbours.len() >= 2 {
            cx.pass(Message::Set(Set {
                vertex: self.vertex,
                neighbours: self.neighbours[..].into(),
            }));
        }
        Ok(Step::Next)
    }

    fn store_pair(&mut self, message: Message, cx: &mut Context<Stack<Self>>) -> Outcome {
        if let Message::Set(other) = &message {
            let shared = Vec::from_iter(common(&self.neighbours, &other.neighbours));
            self.pairs.extend((!shared.is_empty()).then(|| Pair { other: other.clone(), shared }));
        }
        cx.pass(message);
        Ok(Step::Next)
    }

    fn store_triples(&mut self, message: Message, cx: &mut Context<Stack<Self>>) -> Outcome {
        if let Message::SetAgain(Set { vertex: middle, neighbours }) = &message {
            let with_own = Vec::from_iter(common(&self.neighbours, neighbours));
            let pairs = if with_own.is_empty() { &[] } else { &self.pairs[..] };
            for (Pair { other, .. }, pair) in pairs.iter().zip(0..) {
                if self.vertex.min(other.vertex) < *middle
                    && *middle < self.vertex.max(other.vertex)
                {
                    let with_other = common(&other.neighbours, neighbours);
                    let shared: Box<[u32]> = with_own.iter().copied().chain(with_other).collect();
                    if shared.len() > with_own.len() {
                        let with_own = with_own.len() as u32;
                        self.triples.push(Triple { pair, middle: *middle, shared, with_own });
                    }
                }
            }
        }
        cx.pass(message);
        Ok(Step::Next)
    }

    fn ask(&mut self, message: Message, cx: &mut Context<Stack<Self>>) -> Outcome {
        if let Message::Question(query) = message {
            (self.query, self.answered) = (query, 0);
        }
        cx.pass(message);
        Ok(Step::More)
    }

    /// One triple at a time, so that the answers wait for their reader.
    fn answer(&mut self, cx: &mut Context<Stack<Self>>) -> Outcome {
        let Some(Triple { pair, middle, shared, with_own }) = self.triples.get(self.answered)
        else {
            cx.emit(Found::Count(mem::take(&mut self.count)));
            return Ok(Step::Next);
        };
        let (pair, (with_own, with_other)) =
            (&self.pairs[*pair as usize], shared.split_at(*with_own as usize));
        let rights = [self.vertex, *middle, pair.other.vertex];
        for [is, ks, js] in self.query.narrow(rights, [with_own, with_other, &pair.shared]) {
            for &i in is {
                for &k in ks.iter().filter(|&&k| k != i) {
                    for &j in js.iter().filter(|&&j| j != i && j != k) {
                        let cycle = [self.vertex, i, *middle, k, pair.other.vertex, j];
                        let is_asked_for =
                            cycle.iter().any(|&vertex| vertex >= self.query.least_top);
                        if is_asked_for && self.query.lists {
                            cx.emit(Found::Cycle(cycle));
                        } else {
                            self.count += u128::from(is_asked_for);
                        }
                    }
                }
            }
        }
        self.answered += 1;
        Ok(Step::More)
    }
}

/// What two sorted sets have in common.
fn common<'a>(one: &'a [u32], other: &'a [u32]) -> impl Iterator<Item = u32> {
    let (short, long) = if one.len() < other.len() { (one, other) } else { (other, one) };
    short.iter().copied().filter(|vertex| long.binary_search(vertex).is_ok())
}

/// The generator: an edge whose right vertex has no filter starts one.
struct Rights;

impl Generator for Rights {
    type Filter = Stack<Right>;

    fn item(&mut self, message: Message, cx: &mut Spawner<Self::Filter>) -> Outcome {
        match message {
            Message::Edge([left, vertex]) => {
                let filter = Right { vertex, neighbours: vec![left], ..Right::default() };
                cx.spawn_watching(Stack::new(filter), [vertex.into()]);
            }
            Message::Set(set) => cx.emit(Found::Set(set)),
            Message::SetAgain(_) | Message::Question(_) => {}
        }
        Ok(Step::Next)
    }
}
