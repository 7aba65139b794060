//! DP_Kruskal (Benedí, Duch, Pasarella and Zoltan, 2024), for inserts and one query.
//!
//! An edge's *root* is its lesser end, and a filter owns the edges of a few roots. A query is an empty
//! forest, to which each filter in turn adds its own edges, by Kruskal's algorithm.

use dynpipe::{Context, Filter, Generator, Outcome, Pipeline, Spawner, Step};
use hashbrown::HashSet;

use super::edge::Weighted;
use super::ranks::Ranks;
use super::sets::Sets;
use crate::job::Job;
use crate::{Error, Phase};

/// The forest of some edges, in order. A filter owns up to √n roots, the most that the paper tries.
pub(super) fn forest(
    blocks: Vec<Vec<Weighted>>,
    vertices: usize,
    ranks: Ranks,
    job: &mut Job<'_, '_>,
) -> Result<Vec<Vec<Weighted>>, Error> {
    let inserts = blocks.into_iter().flatten().map(|edge| Message::Insert(ranks.rank(edge)));
    let messages = Vec::from_iter(inserts.chain([Message::Query(Vec::new())]));
    let pipeline = Pipeline::new(Owners { vertices, most_roots: vertices.isqrt() });
    job.run_items(Phase::Spanning, pipeline, messages.into_iter(), |forests| {
        forests.map(|forest| forest.into_iter().map(|edge| ranks.unrank(edge)).collect()).collect()
    })
}

enum Message {
    Insert(Weighted),
    /// The forest of the filters that it has passed.
    Query(Vec<Weighted>),
}

struct Owner {
    limits: Owners,
    roots: HashSet<u32>,
    edges: Vec<Weighted>,
}

impl Filter for Owner {
    type Item = Message;
    type Out = Vec<Weighted>;

    fn item(&mut self, message: Message, cx: &mut Context<Self>) -> Outcome {
        match message {
            Message::Insert(edge) => {
                let [root, _] = edge.ends();
                if self.roots.len() < self.limits.most_roots || self.roots.contains(&root) {
                    self.roots.insert(root);
                    self.edges.push(edge);
                } else {
                    cx.pass(message);
                }
            }
            Message::Query(mut edges) => {
                edges.extend(&self.edges);
                // This sort merges the forest, which is in order, with the rest.
                edges.sort();
                cx.pass(Message::Query(Sets::new(self.limits.vertices).unite(&edges)));
            }
        }
        Ok(Step::Next)
    }
}

/// The generator: an edge that no filter has room for starts one.
#[derive(Clone, Copy)]
struct Owners {
    vertices: usize,
    most_roots: usize,
}

impl Generator for Owners {
    type Filter = Owner;

    fn item(&mut self, message: Message, cx: &mut Spawner<Owner>) -> Outcome {
        match message {
            Message::Insert(edge) => {
                cx.spawn(Owner {
                    limits: *self,
                    roots: [edge.ends()[0]].into(),
                    edges: vec![edge],
                });
            }
            Message::Query(forest) => cx.emit(forest),
        }
        Ok(Step::Next)
    }
}
