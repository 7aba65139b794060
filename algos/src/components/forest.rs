//! Union-find by Rem's algorithm, with splicing.
//!
//! A parent's id is never above its child's. A union climbs both paths at once, always on the side
//! with the higher parent, and hangs each vertex that it leaves on the other side. It can stop as
//! soon as the parents agree, which for most edges is before the first step.

use std::mem;

use dynpipe_formats::Edge;
use prefetch_index::prefetch_index;

use super::answer::Partition;
use crate::bits::{Bits, ones};

/// How many edges ahead the parents are fetched.
const LOOKAHEAD: usize = 16;
const ROOM_TO_GROW: usize = 4;

#[derive(Default)]
pub(super) struct Forest {
    parents: Vec<u32>,
    /// A loop leaves no trace in the parents, but makes its id a vertex.
    in_loops: Bits,
}

impl Forest {
    fn grow(&mut self, id_bound: usize) {
        let known = self.parents.len();
        if id_bound > self.parents.capacity() {
            // Room costs nothing until it is used, while each move touches new pages.
            let _ = self.parents.try_reserve_exact(id_bound.saturating_mul(ROOM_TO_GROW) - known);
        }
        self.parents.extend((known..id_bound).map(|id| id as u32));
    }

    pub(super) fn add(&mut self, edges: &[Edge], id_bound: usize) {
        self.grow(id_bound);
        let parents = &mut self.parents[..];
        for (index, &[a, b]) in edges.iter().enumerate() {
            if let Some(&[a, b]) = edges.get(index + LOOKAHEAD) {
                prefetch_index(&*parents, a as usize);
                prefetch_index(&*parents, b as usize);
            }
            if a == b {
                self.in_loops.insert(a);
            }
            unite(parents, a, b);
        }
    }

    /// Replaces the parents by labels. In ascending order, a parent has its label before its child.
    pub(super) fn into_partition(self) -> Partition {
        let Self { parents: mut labels, in_loops } = self;
        let mut labelled = vec![0u64; labels.len().div_ceil(64)];
        let mut sizes = Vec::new();
        // The latest label and its uncounted vertices, which are mostly the giant component's.
        let (mut latest, mut uncounted) = (0, 0);
        for word in 0..labelled.len() {
            let first = 64 * word;
            let parents = labels[first..].iter().take(64).enumerate();
            let children = parents.fold(0, |children, (bit, &parent)| {
                children | u64::from(parent as usize != first + bit) << bit
            });
            labelled[word] = children;
            for id in ones(children).map(|bit| first + bit as usize) {
                let parent = labels[id] as usize;
                if labelled[parent / 64] >> (parent % 64) & 1 == 0 {
                    labelled[parent / 64] |= 1 << (parent % 64);
                    labels[parent] = sizes.len() as u32;
                    sizes.push(1);
                }
                let label = labels[parent];
                labels[id] = label;
                if label != latest {
                    sizes[mem::replace(&mut latest, label) as usize] += mem::take(&mut uncounted);
                }
                uncounted += 1;
            }
        }
        if let Some(size) = sizes.get_mut(latest as usize) {
            *size += uncounted;
        }
        let mut vertices = Bits::from_words(labelled);
        for id in in_loops.iter() {
            if !vertices.contains(id) {
                vertices.insert(id);
                labels[id as usize] = sizes.len() as u32;
                sizes.push(1);
            }
        }
        Partition { vertices, labels, sizes }
    }
}

#[inline(always)]
fn unite(parents: &mut [u32], mut a: u32, mut b: u32) {
    let (mut above_a, mut above_b) = (parents[a as usize], parents[b as usize]);
    while above_a != above_b {
        if above_a < above_b {
            mem::swap(&mut a, &mut b);
            mem::swap(&mut above_a, &mut above_b);
        }
        parents[a as usize] = above_b;
        if a == above_a {
            return;
        }
        a = above_a;
        above_a = parents[a as usize];
    }
}
