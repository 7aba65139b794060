//! Counting by responsible vertices (Pasarella, Vidal and Zoltan, arXiv 1701.03318).
//!
//! In the first round a filter takes one end of its first edge as its responsible vertex, and keeps
//! the edges that touch it. In the second it finds the edges that join two of those neighbours. A
//! triangle is found once: by the first filter that is responsible for one of its corners.

use dynpipe::layers::{self, Actor, Stack, Template};
use dynpipe::{Context, Generator, Mark, Outcome, Pipe, Pipeline, Spawner, Step};
use dynpipe_formats::Edge;
use hashbrown::HashSet;

use crate::dedup::paper::Distinct;

/// The whole program. If it `lists`, each triangle is a result; if not, each filter's count is.
///
/// ```
/// use dynpipe_algos::triangles::paper::{self, Found};
///
/// let found: Vec<_> = paper::pipeline(true).collect([[1, 2], [2, 1], [2, 3], [3, 1]])?;
/// assert_eq!(found, [Found::Triangle([1, 2, 3])]);
/// # Ok::<(), dynpipe::Error>(())
/// ```
pub fn pipeline<'a>(lists: bool) -> Pipeline<'a, Edge, Found> {
    simple_edges().then(two_rounds(lists))
}

/// Drops loops and repeats.
pub(super) fn simple_edges<'a>() -> Pipeline<'a, Edge, Edge> {
    let ordered = layers::filter_map(|[a, b]: Edge| (a != b).then_some([a.min(b), a.max(b)]));
    Pipeline::new(Pipe::new(ordered).named("order ends"))
        .then(Pipe::new(Distinct::new()).named("distinct"))
}

pub(super) fn two_rounds<'a>(lists: bool) -> Pipeline<'a, Edge, Found> {
    Pipeline::new(Pipe::new(layers::rounds(2)).named("replay"))
        .then(Pipe::new(Appointer::new(lists)).named("triangles"))
}

/// A result of the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Found {
    /// The corners of a triangle.
    Triangle([u32; 3]),
    /// The number of triangles that one filter found.
    Count(u64),
}

/// The filter's parameter, which is its vertex, and its memory.
#[derive(Debug)]
pub struct Responsible {
    vertex: u32,
    neighbours: HashSet<u32>,
    count: u64,
    lists: bool,
}

impl Template for Responsible {
    type Item = Edge;
    type Out = Found;

    fn actors() -> impl AsRef<[Actor<Self>]> {
        let collect = Actor::new([0], Self::collect).on_mark(Self::watch_neighbours);
        [collect.for_one_round(), Actor::new([0], Self::close).on_mark(Self::report)]
    }

    fn keys(&[a, b]: &Edge) -> impl IntoIterator<Item = u64> {
        [a.into(), b.into(), second_round_key(a.min(b))]
    }
}

/// An edge closes a triangle only where both its ends are neighbours, so in the second round it need
/// only visit the filters of one end.
fn second_round_key(end: u32) -> u64 {
    1 << 32 | u64::from(end)
}

impl Responsible {
    fn collect(&mut self, edge: Edge, cx: &mut Context<Stack<Self>>) -> Outcome {
        match edge {
            [a, b] | [b, a] if a == self.vertex => _ = self.neighbours.insert(b),
            _ => cx.pass(edge),
        }
        Ok(Step::Next)
    }

    fn watch_neighbours(&mut self, _: Mark, cx: &mut Context<Stack<Self>>) -> Outcome {
        cx.unwatch(self.vertex.into());
        self.neighbours.iter().for_each(|&neighbour| cx.watch(second_round_key(neighbour)));
        Ok(Step::Next)
    }

    fn close(&mut self, [a, b]: Edge, cx: &mut Context<Stack<Self>>) -> Outcome {
        if self.neighbours.contains(&a) && self.neighbours.contains(&b) {
            self.count += 1;
            if self.lists {
                cx.emit(Found::Triangle([self.vertex, a, b]));
            }
        }
        cx.pass([a, b]);
        Ok(Step::Next)
    }

    fn report(&mut self, _: Mark, cx: &mut Context<Stack<Self>>) -> Outcome {
        if !self.lists && self.count > 0 {
            cx.emit(Found::Count(self.count));
        }
        Ok(Step::Die)
    }
}

/// The generator. It needs two rounds of edges that have no loops and no repeats.
#[derive(Clone, Debug)]
pub struct Appointer {
    lists: bool,
    is_first_round: bool,
}

impl Appointer {
    /// If it `lists`, its filters emit each triangle; if not, their counts.
    pub fn new(lists: bool) -> Self {
        Self { lists, is_first_round: true }
    }
}

impl Generator for Appointer {
    type Filter = Stack<Responsible>;

    fn item(&mut self, [vertex, b]: Edge, cx: &mut Spawner<Self::Filter>) -> Outcome {
        if self.is_first_round {
            let filter =
                Responsible { vertex, neighbours: [b].into(), count: 0, lists: self.lists };
            cx.spawn_watching(Stack::new(filter), [vertex.into()]);
        }
        Ok(Step::Next)
    }

    fn mark(&mut self, _: Mark, _: &mut Spawner<Self::Filter>) -> Outcome {
        self.is_first_round = false;
        Ok(Step::Next)
    }
}
