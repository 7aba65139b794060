//! DP_Kruskal (Benedí, Duch, Pasarella and Zoltan, 2024).
//!
//! An edge's *root* is its lesser end, and a filter owns the edges of a few roots. A query starts as an
//! empty forest, to which each filter in turn adds its own edges, by Kruskal's algorithm. A filter sends
//! its last result again if neither its edges nor the forest that it gets have changed.
//!
//! ```
//! use dynpipe::Pipeline;
//! use dynpipe_algos::forest::paper::{Message::*, Owners, Spanning};
//!
//! let query = |tag| Query(tag, Spanning::default());
//! let inserts = [Insert([1, 2], 5.0), Insert([2, 3], 1.0), Insert([3, 1], 2.0)];
//! let messages = inserts.into_iter().chain([query('a'), Delete([2, 3]), query('b')]);
//! let found: Vec<_> = Pipeline::new(Owners::with_roots(10)).collect(messages)?;
//! let weights = Vec::from_iter(found.iter().map(|(tag, forest)| (*tag, forest.weight())));
//! assert_eq!(weights, [('a', 3.0), ('b', 7.0)]);
//! # Ok::<(), dynpipe::Error>(())
//! ```

use std::marker::PhantomData;
use std::sync::Arc;

use dynpipe::{Context, Filter, Generator, Outcome, Pipe, Pipeline, Spawner, Step};
use dynpipe_formats::Edge;
use hashbrown::{HashMap, HashSet};

use super::ranks::Ranks;
use super::{Sets, Sum, Total, Weighted};
use crate::job::Job;
use crate::{Error, Phase};

/// An item of the pipe. Weights must be finite, and a query takes memory for every id below the highest.
#[derive(Clone, Debug)]
pub enum Message<T> {
    /// Adds an edge. Of repeats, the lightest counts.
    Insert(Edge, f64),
    /// Gives an edge this weight, and adds it if need be.
    Change(Edge, f64),
    /// Removes an edge.
    Delete(Edge),
    /// A tag, which comes back with the answer, and the forest of the filters that it has passed.
    Query(T, Spanning),
}

/// A minimum spanning forest. The default is empty.
#[derive(Clone, Debug, Default)]
pub struct Spanning(Option<Arc<Vec<Weighted>>>);

impl Spanning {
    /// Its edges with their weights, the lightest first.
    pub fn edges(&self) -> impl ExactSizeIterator<Item = (Edge, f64)> {
        self.as_slice().iter().map(|edge| (edge.ends(), edge.weight()))
    }

    /// The sum of the weights.
    pub fn weight(&self) -> f64 {
        self.total().value()
    }

    pub(crate) fn total(&self) -> Total {
        let mut sum = Sum::default();
        self.edges().for_each(|(_, weight)| sum.add(weight));
        sum.total()
    }

    fn as_slice(&self) -> &[Weighted] {
        self.0.as_deref().map_or(&[], Vec::as_slice)
    }
}

/// The filter.
#[derive(Debug)]
pub struct Owner<T> {
    most_roots: usize,
    /// A root stays for good. If it left, this filter could adopt one that a later filter owns.
    roots: HashSet<u32>,
    weights: HashMap<Edge, f64>,
    /// The same edges in order, unless they have changed since the last query.
    sorted: Option<Vec<Weighted>>,
    /// The forest that the last query brought, and the one that it took away.
    last: [Spanning; 2],
    tags: PhantomData<fn(T)>,
}

impl<T> Owner<T> {
    /// Applies a change of the graph, unless its root is not this filter's.
    fn take(&mut self, message: &Message<T>) -> bool {
        let (Message::Insert([a, b], _) | Message::Change([a, b], _) | Message::Delete([a, b])) =
            *message
        else {
            return false;
        };
        let edge @ [root, _] = [a.min(b), a.max(b)];
        let may_adopt =
            self.roots.len() < self.most_roots && !matches!(message, Message::Delete(_));
        if !may_adopt && !self.roots.contains(&root) {
            return false;
        }
        self.roots.insert(root);
        self.sorted = None;
        match *message {
            Message::Insert(_, new) => {
                self.weights.entry(edge).and_modify(|old| *old = old.min(new)).or_insert(new);
            }
            Message::Change(_, new) => _ = self.weights.insert(edge, new),
            _ => _ = self.weights.remove(&edge),
        }
        true
    }

    fn span(&mut self, forest: Spanning) -> Spanning {
        if self.sorted.is_none() || !std::ptr::eq(forest.as_slice(), self.last[0].as_slice()) {
            let own = self.sorted.get_or_insert_with(|| {
                let own = self.weights.iter().map(|(&edge, &weight)| Weighted::new(edge, weight));
                let mut own = Vec::from_iter(own);
                own.sort_unstable();
                own
            });
            let mut edges = [forest.as_slice(), own].concat();
            // This sort finds the two runs, and merges them.
            edges.sort();
            self.last = [forest, Spanning(Some(Sets::span(&edges).into()))];
        }
        self.last[1].clone()
    }
}

impl<T: Send> Filter for Owner<T> {
    type Item = Message<T>;
    type Out = (T, Spanning);

    fn item(&mut self, message: Message<T>, cx: &mut Context<Self>) -> Outcome {
        match message {
            Message::Query(tag, forest) => cx.pass(Message::Query(tag, self.span(forest))),
            _ if self.take(&message) => {}
            _ => cx.pass(message),
        }
        Ok(Step::Next)
    }
}

/// The generator: an edge that no filter has room for starts one.
#[derive(Debug)]
pub struct Owners<T> {
    most_roots: Option<usize>,
    tags: PhantomData<fn(T)>,
}

impl<T> Owners<T> {
    /// Each filter owns up to so many roots, and at least one. The paper tries 10, log n and √n.
    pub fn with_roots(most_roots: usize) -> Self {
        Self { most_roots: Some(most_roots.max(1)), tags: PhantomData }
    }

    /// For ids that are given out in rising order: a filter owns about √n roots, for the n at its birth.
    pub(crate) fn growing() -> Self {
        Self { most_roots: None, tags: PhantomData }
    }
}

impl<T: Send> Generator for Owners<T> {
    type Filter = Owner<T>;

    fn item(&mut self, message: Message<T>, cx: &mut Spawner<Owner<T>>) -> Outcome {
        match message {
            Message::Insert([a, b], _) | Message::Change([a, b], _) => {
                let most_roots = self.most_roots.unwrap_or(1 + a.max(b).isqrt() as usize);
                let (roots, weights, sorted, last, tags) = Default::default();
                let mut owner = Owner { most_roots, roots, weights, sorted, last, tags };
                owner.take(&message);
                cx.spawn(owner);
            }
            Message::Delete(_) => {}
            Message::Query(tag, forest) => cx.emit((tag, forest)),
        }
        Ok(Step::Next)
    }
}

/// The forest of some edges, in order. A filter owns √n roots, the most that the paper tries.
pub(super) fn forest(
    blocks: Vec<Vec<Weighted>>,
    vertices: usize,
    ranks: Ranks,
    job: &mut Job<'_, '_>,
) -> Result<Vec<Vec<Weighted>>, Error> {
    let edges = blocks.into_iter().flatten().map(|edge| ranks.rank(edge));
    let inserts = edges.map(|edge| Message::Insert(edge.ends(), edge.weight()));
    let messages = Vec::from_iter(inserts.chain([Message::Query((), Spanning::default())]));
    let pipeline = Pipeline::new(Pipe::new(Owners::with_roots(vertices.isqrt())).named("forests"));
    let unranked = |forest: &[Weighted]| forest.iter().map(|&edge| ranks.unrank(edge)).collect();
    job.run_items(Phase::Spanning, pipeline, messages.into_iter(), |answers| {
        answers.map(|((), forest)| unranked(forest.as_slice())).collect()
    })
}
