//! The edges as they were read, and how often each vertex occurs in them.

use dynpipe_formats::Edge;
use prefetch_index::prefetch_index;

use crate::bits::Bits;
use crate::graph::EdgeSink;

/// A slab is sorted on its own, within the cache. At a power of two, allocators waste an eighth.
const SLAB_EDGES: usize = 7 << 13;
/// How many edges ahead the degrees are fetched.
const LOOKAHEAD: usize = 16;

#[derive(Default)]
pub(super) struct Edges {
    /// Without loops.
    slabs: Vec<Vec<Edge>>,
    /// Repeats count too, until the rows find them. The sum may wrap, but comes back with them.
    degrees: Vec<u32>,
    /// Vertices whose degree may be zero.
    maybe_bare: Bits,
}

impl EdgeSink for Edges {
    type Shared = ();
    const HAS_PARALLEL_STEP: bool = false;

    fn in_order(&mut self, edges: &[Edge], id_bound: usize) {
        self.degrees.resize(id_bound, 0);
        let mut kept_from = 0;
        for (index, &[a, b]) in edges.iter().enumerate() {
            if let Some(&[a, b]) = edges.get(index + LOOKAHEAD) {
                prefetch_index(&self.degrees, a as usize);
                prefetch_index(&self.degrees, b as usize);
            }
            if a == b {
                self.maybe_bare.insert(a);
                self.keep(&edges[kept_from..index]);
                kept_from = index + 1;
            } else {
                self.count(a);
                self.count(b);
            }
        }
        self.keep(&edges[kept_from..]);
    }
}

impl Edges {
    #[inline(always)]
    fn count(&mut self, id: u32) {
        let degree = &mut self.degrees[id as usize];
        *degree = degree.wrapping_add(1);
        if *degree == 0 {
            self.maybe_bare.insert(id);
        }
    }

    fn keep(&mut self, mut edges: &[Edge]) {
        while !edges.is_empty() {
            match self.slabs.last_mut().filter(|slab| slab.len() < SLAB_EDGES) {
                Some(slab) => {
                    let (now, later) = edges.split_at(edges.len().min(SLAB_EDGES - slab.len()));
                    slab.extend_from_slice(now);
                    edges = later;
                }
                None => self.slabs.push(Vec::with_capacity(SLAB_EDGES)),
            }
        }
    }

    /// The slabs, the degrees, and the ids that are vertices.
    pub(super) fn finish(self) -> (Vec<Vec<Edge>>, Vec<u32>, Bits) {
        let words = self.degrees.chunks(64).map(|degrees| {
            let bits = degrees.iter().enumerate();
            bits.fold(0, |word, (bit, &degree)| word | u64::from(degree != 0) << bit)
        });
        let mut vertices = Bits::from_words(words.collect());
        self.maybe_bare.iter().for_each(|id| vertices.insert(id));
        (self.slabs, self.degrees, vertices)
    }
}
