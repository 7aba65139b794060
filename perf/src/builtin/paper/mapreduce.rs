//! Triangles by a node-iterator in two rounds of MapReduce, on threads and in memory.
//!
//! The first round groups the edges by their end of lower degree, and gives each pair of that
//! vertex's neighbours. The second groups those pairs with the edges: a pair that is an edge closes
//! a triangle. The pairs are all held between the rounds, which is the cost of the model.

use std::sync::mpsc;
use std::thread;

use dynpipe_formats::Edge;

/// Small partitions sort within the cache, and give their answers early.
const PARTITIONS: usize = 256;

/// One task's output, by the partition that will reduce it. A record is its key, then its value.
struct Shuffle(Vec<Vec<u64>>);

impl Shuffle {
    fn new() -> Self {
        Self(vec![Vec::new(); PARTITIONS])
    }

    fn emit(&mut self, key: u64, record: u64) {
        let hash = key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
        self.0[hash as usize % PARTITIONS].push(record);
    }
}

fn pack(high: u32, low: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

fn gather(shuffles: &[Shuffle], partition: usize) -> Vec<u64> {
    let mut records: Vec<_> =
        shuffles.iter().flat_map(|from| &from.0[partition]).copied().collect();
    records.sort_unstable();
    records
}

/// Runs `task` on each of the workers, which it tells their number.
fn phase(workers: usize, task: impl Fn(usize, &mut Shuffle) + Sync) -> Vec<Shuffle> {
    let mut shuffles: Vec<_> = (0..workers).map(|_| Shuffle::new()).collect();
    thread::scope(|scope| {
        for (worker, shuffle) in shuffles.iter_mut().enumerate() {
            let task = &task;
            scope.spawn(move || task(worker, shuffle));
        }
    });
    shuffles
}

/// The edges have no loops and no repeats.
pub(super) fn triangles(edges: &[Edge], workers: usize, found: &mut dyn FnMut(u64)) {
    let ends = edges.as_flattened();
    let mut degrees = vec![0u32; ends.iter().max().map_or(0, |&last| last as usize + 1)];
    ends.iter().for_each(|&end| degrees[end as usize] += 1);
    let rank = |vertex: u32| (degrees[vertex as usize], vertex);
    let split =
        |worker| &edges[edges.len() * worker / workers..edges.len() * (worker + 1) / workers];
    let partitions = |worker| (worker..PARTITIONS).step_by(workers);

    let by_vertex = phase(workers, |worker, out| {
        for &[a, b] in split(worker) {
            let (low, high) = if rank(a) < rank(b) { (a, b) } else { (b, a) };
            out.emit(low.into(), pack(low, high));
        }
    });
    let pairs = phase(workers, |worker, out| {
        for records in partitions(worker).map(|partition| gather(&by_vertex, partition)) {
            for neighbours in records.chunk_by(|a, b| a >> 32 == b >> 32) {
                for (index, &first) in neighbours.iter().enumerate() {
                    let later = neighbours[index + 1..].iter();
                    let pairs = later.map(|&second| pack(first as u32, second as u32));
                    pairs.for_each(|pair| out.emit(pair, pair));
                }
            }
        }
    });

    let closers = phase(workers, |worker, out| {
        let pairs = split(worker).iter().map(|&[a, b]| pack(a.min(b), a.max(b)));
        pairs.for_each(|pair| out.emit(pair, pair));
    });
    let (counted, counts) = mpsc::channel();
    thread::scope(|scope| {
        for worker in 0..workers {
            let (counted, pairs, closers) = (counted.clone(), &pairs, &closers);
            scope.spawn(move || {
                for partition in partitions(worker) {
                    let (pairs, closers) = (gather(pairs, partition), gather(closers, partition));
                    let groups = pairs.chunk_by(u64::eq);
                    let closed = groups.filter(|group| closers.binary_search(&group[0]).is_ok());
                    let _ = counted.send(closed.map(|group| group.len() as u64).sum());
                }
            });
        }
        drop(counted);
        counts.into_iter().for_each(found);
    });
}
