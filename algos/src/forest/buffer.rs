//! The forest so far and the edges since, in memory that follows the vertices.
//!
//! An edge that is the heaviest on some cycle is in no later forest either. So when enough edges have
//! come, the reading pauses, and only the forest of all that is stored is kept.

use std::mem;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use dynpipe_formats::Numbering;

use super::edge::Weighted;
use super::ranks::Ranks;
use super::{kruskal, paper};
use crate::bits::Bits;
use crate::graph::{EdgeBlock, EdgeSink, VertexNames};
use crate::job::Job;
use crate::{Error, Method};

/// So many edges may come between two pauses, and so many more for each id.
const FREE_EDGES: usize = if cfg!(test) { 1 << 10 } else { 1 << 21 };
const EDGES_PER_ID: usize = 4;

pub(super) struct Buffer {
    /// In pieces, and in order.
    pub(super) forest: Vec<Vec<Weighted>>,
    /// The ids that have been in a loop. Any other vertex is in the forest.
    pub(super) in_edges: Bits,
    blocks: Vec<Slot>,
    edges: usize,
    /// The highest that a lane has seen. It only decides when to pause.
    id_bound: Arc<AtomicUsize>,
    sign: f64,
    is_bounded: bool,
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
        let (forest, in_edges, blocks, id_bound) = Default::default();
        Self { forest, in_edges, blocks, edges: 0, id_bound, sign, is_bounded }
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
        (self.forest, self.edges) = (forest(edges, names.id_bound(), Ranks::new(names), job)?, 0);
        Ok(())
    }
}

impl EdgeSink for Buffer {
    type Shared = (Slot, Arc<AtomicUsize>, f64);
    type Output = ();

    fn in_order(&mut self, edges: usize) -> Self::Shared {
        self.edges += edges;
        let slot = Slot::default();
        self.blocks.push(Arc::clone(&slot));
        (slot, Arc::clone(&self.id_bound), self.sign)
    }

    fn in_parallel((slot, id_bound, sign): Self::Shared, block: EdgeBlock<'_>) {
        id_bound.fetch_max(block.id_bound, Relaxed);
        let loops = Vec::from_iter(block.edges.iter().filter(|[a, b]| a == b).map(|&[id, _]| id));
        let mut edges = Vec::with_capacity(block.edges.len() - loops.len());
        let weighted = block.edges.iter().zip(block.weights).filter(|([a, b], _)| a != b);
        edges.extend(weighted.map(|(&ends, weight)| Weighted::new(ends, sign * weight)));
        let lacks_weights = edges.len() + loops.len() < block.edges.len();
        slot.get_or_init(|| Block { edges, loops, lacks_weights });
    }

    fn is_full(&self) -> bool {
        self.is_bounded && self.edges > FREE_EDGES + EDGES_PER_ID * self.id_bound.load(Relaxed)
    }

    fn make_room(&mut self, numbering: &Numbering, job: &mut Job<'_, '_>) -> Result<(), Error> {
        self.reduce(&VertexNames::so_far(numbering), job)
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
                assert!(workers == 64 || buffer.edges < 8000, "{} edges are kept", buffer.edges);
            }
        }
    }
}
