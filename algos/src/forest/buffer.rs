//! The forest so far and the edges since, in memory that follows the vertices.
//!
//! An edge that is the heaviest on some cycle is in no later forest either. So when enough edges have
//! come, the reading pauses, and only the forest of all that is stored is kept. In a dense graph
//! that forest soon [rules out](Bottlenecks) most new edges, which are then not even stored.

use std::mem;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use super::bottlenecks::Bottlenecks;
use super::edge::Weighted;
use super::ranks::Ranks;
use super::{kruskal, paper};
use crate::bits::Bits;
use crate::graph::{EdgeBlock, EdgeSink, VertexNames};
use crate::job::Job;
use crate::{Error, Method};

/// So many edges may be stored between two pauses, and so many more for each id.
const FREE_EDGES: usize = if cfg!(test) { 1 << 10 } else { 1 << 21 };
const EDGES_PER_ID: usize = 4;
/// A dense graph pauses sooner, to get its bottlenecks: after this many, and twice as many each time.
const FIRST_DENSE_EDGES: usize = if cfg!(test) { 1 << 8 } else { 1 << 15 };
/// A block whose edges are all ruled out still takes the memory of this many.
const EDGES_PER_SLOT: usize = 8;
/// With fewer edges read for each id, the bottlenecks would cost more than they save.
const DENSE_EDGES_PER_ID: usize = 12;

pub(super) struct Buffer {
    /// In pieces, and in order.
    pub(super) forest: Vec<Vec<Weighted>>,
    /// The ids that have been in a loop. Any other vertex is in the forest.
    pub(super) in_edges: Bits,
    blocks: Vec<Slot>,
    edges_read: usize,
    dense_edges: usize,
    shared: Arc<Shared>,
    is_bounded: bool,
}

/// What the lanes use between two pauses. The counts only decide when to pause.
#[derive(Default)]
pub(super) struct Shared {
    sign: f64,
    bottlenecks: Bottlenecks,
    stored: AtomicUsize,
    id_bound: AtomicUsize,
}

/// Handed out in order, and filled by a lane.
type Slot = Arc<OnceLock<Block>>;

pub(super) struct Block {
    edges: Vec<Weighted>,
    loops: Vec<u32>,
    lacks_weights: bool,
}

impl Buffer {
    /// Each weight is multiplied by `sign`.
    pub(super) fn new(sign: f64, is_bounded: bool) -> Self {
        let (forest, in_edges, blocks) = Default::default();
        let (shared, dense_edges) =
            (Arc::new(Shared { sign, ..Shared::default() }), FIRST_DENSE_EDGES);
        Self { forest, in_edges, blocks, edges_read: 0, dense_edges, shared, is_bounded }
    }

    /// Keeps only the forest.
    pub(super) fn reduce(
        &mut self,
        names: &VertexNames,
        job: &mut Job<'_, '_>,
    ) -> Result<(), Error> {
        let mut edges = mem::take(&mut self.forest);
        for slot in self.blocks.drain(..) {
            let block = Arc::into_inner(slot).and_then(OnceLock::into_inner);
            let block = block.expect("a lane has filled it, and has been dropped");
            if block.lacks_weights {
                return Err(Error::Query("a spanning forest needs edges with weights".into()));
            }
            block.loops.into_iter().for_each(|id| self.in_edges.insert(id));
            edges.push(block.edges);
        }
        let forest = if job.method() == Method::Paper { paper::forest } else { kruskal::forest };
        self.forest = forest(edges, names.id_bound(), Ranks::new(names, job)?, job)?;
        Ok(())
    }
}

impl EdgeSink for Buffer {
    type Shared = (Slot, Arc<Shared>);
    type Output = ();

    const PAUSES_IN_MEMORY: bool = true;

    fn in_order(&mut self, edges: usize) -> Self::Shared {
        self.edges_read += edges;
        let slot = Slot::default();
        self.blocks.push(Arc::clone(&slot));
        (slot, Arc::clone(&self.shared))
    }

    fn in_parallel((slot, shared): Self::Shared, block: EdgeBlock<'_>) {
        let Shared { sign, bottlenecks, stored, id_bound } = &*shared;
        let loops = Vec::from_iter(block.edges.iter().filter(|[a, b]| a == b).map(|&[id, _]| id));
        let mut edges = Vec::with_capacity(block.edges.len() - loops.len());
        for (&[a, b], weight) in block.edges.iter().zip(block.weights) {
            if a != b && !bottlenecks.rule_out([a, b], sign * weight) {
                edges.push(Weighted::new([a, b], sign * weight));
            }
        }
        // A copy, because an allocator may keep the whole of a block that is shrunk.
        if edges.len() < edges.capacity() * 7 / 8 {
            edges = edges.clone();
        }
        id_bound.fetch_max(block.id_bound, Relaxed);
        stored.fetch_add(edges.len() + loops.len() + EDGES_PER_SLOT, Relaxed);
        let lacks_weights =
            block.weights.len() < block.edges.len() && loops.len() < block.edges.len();
        slot.get_or_init(|| Block { edges, loops, lacks_weights });
    }

    fn is_full(&self) -> bool {
        let [stored, ids] = [&self.shared.stored, &self.shared.id_bound].map(|it| it.load(Relaxed));
        let if_dense = self.dense_edges + DENSE_EDGES_PER_ID * ids;
        self.is_bounded && stored > if_dense.min(FREE_EDGES + EDGES_PER_ID * ids)
    }

    fn make_room(
        &mut self,
        names: impl FnOnce() -> VertexNames,
        job: &mut Job<'_, '_>,
    ) -> Result<(), Error> {
        let names = names();
        self.reduce(&names, job)?;
        let bottlenecks = match self.edges_read >= DENSE_EDGES_PER_ID * names.id_bound() {
            true => Bottlenecks::new(&self.forest, names.id_bound()),
            false => Bottlenecks::default(),
        };
        self.shared = Arc::new(Shared { sign: self.shared.sign, bottlenecks, ..Shared::default() });
        self.dense_edges = FREE_EDGES.min(2 * self.dense_edges);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use dynpipe::Config;
    use dynpipe_formats::{Input, Options};

    use super::*;
    use crate::{Graph, Runner, forest, generate};

    /// The paper's program never pauses. Names keep coming, so their ranks differ at each pause.
    #[test]
    fn pauses_bound_the_edges_and_break_ties_by_name() {
        let mut random = fastrand::Rng::with_seed(1);
        for prefix in ["", "v", "a name that is long "] {
            let edges = generate::uniform(40, 20_000, 1).zip(0..).map(|([a, b], line)| {
                let [a, b] = [a, b].map(|end| (end + line / 100) * 37 % 1000);
                format!("{prefix}{a},{prefix}{b},{}\n", random.i8(-1..2))
            });
            let text = format!("from,to,weight\n{}", edges.collect::<String>());
            let options = Options::default().weighted(true).block_bytes(500);
            let graph = || Graph::read([Input::bytes("g.csv", text.as_bytes())], &options).unwrap();
            let rows = |runner: &mut Runner| {
                let found = forest::minimum(graph(), runner).unwrap();
                Vec::from_iter(found.edges().map(|it| format!("{} {} {}", it.a, it.b, it.weight)))
            };
            let expected = rows(&mut Runner::new(Method::Paper));
            for (method, workers) in
                [(Method::Sequential, 1), (Method::Pipe, 2), (Method::Pipe, 64)]
            {
                let mut runner = Runner::new(method).config(Config::new().workers(workers));
                assert_eq!(rows(&mut runner), expected);
                let buffer = Buffer::new(1.0, true);
                let (buffer, _) =
                    runner.job(None, |job| graph().stream(job, buffer, drop)).unwrap();
                let stored = buffer.shared.stored.load(Relaxed);
                assert!(workers == 64 || stored < 8000, "{stored} edges are kept");
            }
        }
    }

    /// Two dense parts with many ties, in memory. Each part has a vertex with only heavy edges.
    #[test]
    fn most_edges_of_a_dense_graph_are_ruled_out_and_the_forest_is_the_same() {
        let mut random = fastrand::Rng::with_seed(2);
        let edges = generate::uniform(60, 40_000, 2).map(|[a, b]| [a, b & !1 | a & 1]);
        // Numbers that are too large to be ids begin between two pauses.
        let enlarge = |(edge, at): ([u32; 2], u32)| {
            edge.map(|end| if end >= 50 && at > 9000 { end << 24 } else { end })
        };
        let edges = Vec::from_iter(edges.zip(0..).map(enlarge));
        let weight = |edge: &[u32; 2]| {
            f64::from(random.i16(..) / 64) + 1e4 * f64::from(edge[0].min(edge[1]) < 2)
        };
        let weights = Vec::from_iter(edges.iter().map(weight));
        let graph = || Graph::weighted(&edges, &weights).unwrap();
        for find in [forest::minimum, forest::maximum] {
            let rows = |method| {
                let mut runner = Runner::new(method).config(Config::new().workers(3));
                let found = find(graph(), &mut runner).unwrap();
                Vec::from_iter(found.edges().map(|it| format!("{} {} {}", it.a, it.b, it.weight)))
            };
            assert_eq!(
                [Method::Sequential, Method::Pipe].map(rows),
                [(); 2].map(|()| rows(Method::Paper))
            );
        }
        let mut runner = Runner::new(Method::Sequential);
        let (buffer, _) =
            runner.job(None, |job| graph().stream(job, Buffer::new(1.0, true), drop)).unwrap();
        let kept = edges.iter().zip(&weights).filter(|&(&edge, &weight)| {
            edge[0].max(edge[1]) < 50 && !buffer.shared.bottlenecks.rule_out(edge, weight)
        });
        assert!(kept.count() < edges.len() / 10);
    }
}
