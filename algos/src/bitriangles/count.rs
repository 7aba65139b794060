//! Counting without listing, after Yang et al. (PVLDB 14(6)).
//!
//! A bitriangle is two paths `top–a–b–end` with the same end, and with different `a` and `b`. So
//! count all pairs of such paths, and take away those that share their `b`, and those that share
//! their `a`.
//!
//! Two paths that share `a` make a cycle of four edges, `a–b–end–b'`, beside a top. Those are counted
//! from each such cycle's own highest vertex. No path is then ever followed singly, and a top costs
//! at most one pass over the edges, wherever the hubs are.

use std::iter;
use std::ops::Range;

use super::edge;
use super::ranked::Ranked;
use crate::{Error, Phase, Runner};

/// A task ends once its vertices may take this many steps.
const TASK_STEPS: u64 = 1 << 18;

pub(super) fn run(graph: &Ranked, runner: &mut Runner) -> Result<u128, Error> {
    if let Some(ends) = graph.edge {
        return edge::count(graph, ends, runner);
    }
    let (mut vertices, mut work) = (0..graph.vertex_count() as u32, 0u64);
    // The most costly come first, so that none is left for the end.
    let tasks = Vec::from_iter(iter::from_fn(|| {
        let (end, mut steps) = (vertices.end, 0);
        while steps < TASK_STEPS
            && let Some(vertex) = vertices.next_back()
        {
            let degree = graph.neighbours(vertex).len() as u64;
            steps += degree.saturating_pow(3).min(2 * graph.edge_count() as u64);
        }
        work = work.saturating_add(steps);
        (steps > 0).then_some(vertices.end..end)
    }));
    let new_lane = move || {
        let mut counter = Scratch::new(graph);
        move |task: Range<u32>| task.map(|vertex| counter.share_of(vertex)).sum::<i128>()
    };
    let add = |total: &mut i128, share| *total += share;
    let total = runner
        .job(Some(work), |job| job.fold(Phase::Counting, tasks.into_iter(), new_lane, 0, add))?;
    Ok(total as u128)
}

/// One lane's working memory.
struct Scratch<'a> {
    graph: &'a Ranked,
    /// The walks from the current vertex to each lower one: two edges long to its own side, and
    /// three to the other. All are zero between vertices.
    walks: Vec<u64>,
    /// The vertices that those walks reach, after two edges and after three.
    middles: Vec<u32>,
    ends: Vec<u32>,
}

impl<'a> Scratch<'a> {
    fn new(graph: &'a Ranked) -> Self {
        Self { graph, walks: Vec::new(), middles: Vec::new(), ends: Vec::new() }
    }

    /// What a vertex adds to the count. Only the sum of these has a meaning.
    fn share_of(&mut self, vertex: u32) -> i128 {
        let (graph, near) = (self.graph, self.graph.below(vertex, vertex));
        if near.is_empty() {
            return 0;
        }
        if self.walks.is_empty() {
            self.walks = vec![0; graph.vertex_count()];
        }
        for &a in near {
            extend(&mut self.walks, &mut self.middles, graph.below(a, vertex), 1);
        }
        let mut shared_first = 0;
        // The cycles of four edges that have this vertex as their highest, once for each higher
        // top beside each of their corners.
        let tops_beside = |corner| {
            let lower = graph.below(corner, graph.tops.start.max(vertex + 1));
            (graph.neighbours(corner).len() - lower.len()) as i128
        };
        let beside_vertex = tops_beside(vertex);
        for &b in &self.middles {
            if let cycles @ 1.. = pairs(self.walks[b as usize]) {
                shared_first += cycles * (beside_vertex + tops_beside(b));
            }
        }
        for &a in near {
            if let tops @ 1.. = tops_beside(a) {
                let cycles = graph.below(a, vertex).iter().map(|&b| self.walks[b as usize] - 1);
                shared_first += tops * i128::from(cycles.sum::<u64>());
            }
        }
        let own = if graph.tops.contains(&vertex) { self.pairs_of_paths(vertex, near) } else { 0 };
        self.middles.drain(..).for_each(|b| self.walks[b as usize] = 0);
        own - shared_first
    }

    /// The pairs of paths from `top` that have the same end, and different `b`.
    fn pairs_of_paths(&mut self, top: u32, near: &[u32]) -> i128 {
        let mut total = 0;
        for &b in &self.middles {
            let (walks, onward) = (self.walks[b as usize], self.graph.below(b, top));
            extend(&mut self.walks, &mut self.ends, onward, walks);
            // An end that is itself an `a` of these walks is reached by one path fewer.
            let (near_ends, far_ends) =
                (i128::from(walks), onward.len() as i128 - i128::from(walks));
            total -= near_ends * pairs(walks - 1) + far_ends * pairs(walks);
        }
        // A walk that turns back to its `a` is no path.
        for &a in near {
            self.walks[a as usize] -= self.graph.below(a, top).len() as u64;
        }
        for end in self.ends.drain(..) {
            total += pairs(std::mem::take(&mut self.walks[end as usize]));
        }
        total
    }
}

/// Adds `count` walks to each of the vertices, and notes those that had none.
#[inline]
fn extend(walks: &mut [u64], reached: &mut Vec<u32>, vertices: &[u32], count: u64) {
    // Without a branch, which could not be predicted.
    let mut len = reached.len();
    reached.resize(len + vertices.len(), 0);
    for &vertex in vertices {
        let walks = &mut walks[vertex as usize];
        reached[len] = vertex;
        len += usize::from(*walks == 0);
        *walks += count;
    }
    reached.truncate(len);
}

#[inline]
fn pairs(count: u64) -> i128 {
    (u128::from(count) * u128::from(count.wrapping_sub(1)) / 2) as i128
}
