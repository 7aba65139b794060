//! Union-find by Rem's algorithm, with splicing, for many lanes at once.
//!
//! A parent's id is never above its child's. A union climbs both paths at once, always on the side
//! with the higher parent, and hangs each vertex that it leaves on the other side. It can stop as
//! soon as the parents agree, which for most edges is before the first step, and so writes nothing.
//!
//! Only the hanging of a root needs a compare-and-swap. Any other write replaces a parent that its
//! union goes on to unite with the new one, both of lower id. By induction on the id, every parent
//! that a vertex ever had ends up in its tree, whichever writes are lost and however stale a read is.

use std::mem;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

/// `distances` says how far below each id its parent is, so that zeroed memory is all roots.
#[inline(always)]
pub(crate) fn parent(distances: &[AtomicU32], id: u32) -> u32 {
    id - distances[id as usize].load(Relaxed)
}

/// Says whether it joined two sets. `SHARED` must be true if other threads unite meanwhile.
#[inline(always)]
pub(crate) fn unite<const SHARED: bool>(distances: &[AtomicU32], mut a: u32, mut b: u32) -> bool {
    let (mut above_a, mut above_b) = (parent(distances, a), parent(distances, b));
    while above_a != above_b {
        if above_a < above_b {
            mem::swap(&mut a, &mut b);
            mem::swap(&mut above_a, &mut above_b);
        }
        let distance = &distances[a as usize];
        if SHARED && a == above_a {
            let Err(newer) = distance.compare_exchange(0, a - above_b, Relaxed, Relaxed) else {
                return true;
            };
            above_a = a - newer;
            continue;
        }
        distance.store(a - above_b, Relaxed);
        if a == above_a {
            return true;
        }
        a = above_a;
        above_a = parent(distances, a);
    }
    false
}
