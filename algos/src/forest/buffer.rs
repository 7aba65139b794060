//! The forest so far and the edges since, in memory that follows the vertices.
//!
//! An edge that is the heaviest on some cycle is in no later forest either. So when enough edges have
//! come, the reading pauses, and only the forest of all that is stored is kept. In a dense graph
//! that forest soon [rules out](Bottlenecks) most new edges, which are then not even stored.

use std::mem;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::bottlenecks::Bottlenecks;
use super::edge::Weighted;
use super::kruskal::SLAB_EDGES;
use super::ranks::Ranks;
use super::{kruskal, paper};
use crate::bits::Bits;
use crate::graph::{EdgeBlock, EdgeSink, VertexNames};
use crate::job::Job;
use crate::{Error, Method};

/// So many edges may be stored, the forest among them, and so many more for each id.
const FREE_EDGES: usize = if cfg!(test) { 1 << 10 } else { 1 << 20 };
const EDGES_PER_ID: usize = 4;
/// A dense graph pauses sooner, to get its bottlenecks: after this many, and twice as many each time.
const FIRST_DENSE_EDGES: usize = if cfg!(test) { 1 << 8 } else { 1 << 15 };
/// With fewer edges read for each id, the bottlenecks would cost more than they save.
const DENSE_EDGES_PER_ID: usize = 12;
/// Above this many ids, bottlenecks cost more than they save: one thread finds them, and they miss the cache.
const MOST_DENSE_IDS: usize = 1 << 18;

pub(super) struct Buffer {
    /// In slabs, and in order.
    pub(super) forest: Vec<Vec<Weighted>>,
    /// The ids that have been in a loop. Any other vertex is in the forest.
    pub(super) in_edges: Bits,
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
    /// Locked twice for each block.
    slabs: Mutex<Unsorted>,
}

/// The edges since the last pause, in no order. Slabs of one size let the allocator use their memory again.
#[derive(Default)]
struct Unsorted {
    full: Vec<Vec<Weighted>>,
    /// Those that have room, and that no lane is filling.
    open: Vec<Vec<Weighted>>,
    in_loops: Bits,
    lacks_weights: bool,
}

impl Shared {
    fn slabs(&self) -> MutexGuard<'_, Unsorted> {
        self.slabs.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Buffer {
    /// Each weight is multiplied by `sign`.
    pub(super) fn new(sign: f64, is_bounded: bool) -> Self {
        let (forest, in_edges) = Default::default();
        let (shared, dense_edges) =
            (Arc::new(Shared { sign, ..Shared::default() }), FIRST_DENSE_EDGES);
        Self { forest, in_edges, edges_read: 0, dense_edges, shared, is_bounded }
    }

    /// Takes some edges whose weights have their sign already.
    pub(super) fn add(&mut self, slabs: Vec<Vec<Weighted>>) {
        self.shared.slabs().full.extend(slabs);
    }

    /// Keeps only the forest.
    pub(super) fn reduce(
        &mut self,
        names: &VertexNames,
        job: &mut Job<'_, '_>,
    ) -> Result<(), Error> {
        let Unsorted { full, open, in_loops, lacks_weights } = mem::take(&mut *self.shared.slabs());
        if lacks_weights {
            return Err(Error::Query("a spanning forest needs edges with weights".into()));
        }
        self.in_edges.insert_all(&in_loops);
        if full.is_empty() && open.is_empty() {
            return Ok(());
        }
        let edges = [mem::take(&mut self.forest), full, open].into_iter().flatten().collect();
        let forest = if job.method() == Method::Paper { paper::forest } else { kruskal::forest };
        self.forest = forest(edges, names.id_bound(), Ranks::new(names, job)?, job)?;
        Ok(())
    }
}

impl EdgeSink for Buffer {
    type Shared = Arc<Shared>;
    type Output = ();

    const PAUSES_IN_MEMORY: bool = true;

    fn in_order(&mut self, edges: usize) -> Self::Shared {
        self.edges_read += edges;
        Arc::clone(&self.shared)
    }

    fn in_parallel(shared: Self::Shared, block: EdgeBlock<'_>) {
        let Shared { sign, bottlenecks, stored, id_bound, .. } = &*shared;
        let new_slab = || Vec::with_capacity(SLAB_EDGES);
        let open = shared.slabs().open.pop();
        let (mut slab, mut full) = (open.unwrap_or_else(new_slab), Vec::new());
        let before = slab.len();
        for (&[a, b], weight) in block.edges.iter().zip(block.weights) {
            if a != b && !bottlenecks.rule_out([a, b], sign * weight) {
                if slab.len() == SLAB_EDGES {
                    full.push(mem::replace(&mut slab, new_slab()));
                }
                slab.push(Weighted::new([a, b], sign * weight));
            }
        }
        id_bound.fetch_max(block.id_bound, Relaxed);
        stored.fetch_add(full.len() * SLAB_EDGES + slab.len() - before, Relaxed);
        let loops = Vec::from_iter(block.edges.iter().filter(|[a, b]| a == b).map(|&[id, _]| id));
        let mut slabs = shared.slabs();
        slabs.lacks_weights |=
            block.weights.len() < block.edges.len() && loops.len() < block.edges.len();
        loops.into_iter().for_each(|id| slabs.in_loops.insert(id));
        slabs.full.extend(full);
        slabs.open.push(slab);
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
        let bottlenecks =
            match names.id_bound() <= MOST_DENSE_IDS.min(self.edges_read / DENSE_EDGES_PER_ID) {
                true => Bottlenecks::new(&self.forest, names.id_bound()),
                false => Bottlenecks::default(),
            };
        let stored = self.forest.iter().map(Vec::len).sum::<usize>().into();
        let (sign, id_bound) = (self.shared.sign, names.id_bound().into());
        self.shared = Arc::new(Shared { sign, bottlenecks, stored, id_bound, ..Shared::default() });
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
