//! The steps of the tuned program, in order. The job decides whether lanes share them.

use std::sync::Arc;

use super::answer::Tally;
use super::buckets::Buckets;
use super::credit::PerVertexCounter;
use super::degrees::Degrees;
use super::kernel::Kernel;
use super::rank::Ranking;
use super::rows::Rows;
use super::walk::Walker;
use super::{Query, Triangles};
use crate::graph::{Slabs, Vertices};
use crate::job::Job;
use crate::{Error, Graph, Phase};

pub(super) fn run<'j, 'a: 'j>(
    query: Query<'_>,
    graph: Graph<'a>,
    kernel: Kernel,
    job: &mut Job<'_, 'j>,
) -> Result<Triangles, Error> {
    let (slabs, naming) = graph.stream(job, Slabs::default())?;
    let Degrees { slabs, degrees, vertices: in_edges } = Degrees::count(slabs, job)?;

    let ranking = Arc::new(Ranking::new(&degrees, &in_edges));
    let (buckets, ranks) = (Buckets::new(slabs, &ranking, job)?, Arc::clone(&ranking));
    let (rows, degrees) = Rows::new(buckets, job, degrees, move |degrees, repeat| {
        for id in repeat.map(|rank| ranks.id(rank) as usize) {
            degrees[id] = degrees[id].wrapping_sub(1);
        }
    })?;

    let mut tally = Tally::new(query, &naming, degrees.len());
    intersect(Arc::new(rows), ranking, kernel, &mut tally, job)?;
    let counts = tally.finish();
    Ok(Triangles::new(Vertices::new(naming, in_edges), counts, degrees))
}

fn intersect(
    rows: Arc<Rows>,
    ranking: Arc<Ranking>,
    kernel: Kernel,
    tally: &mut Tally<'_>,
    job: &mut Job<'_, '_>,
) -> Result<(), Error> {
    if tally.lists() {
        let tasks = Arc::clone(&rows).tasks_by_pairs();
        let new_worker = move || {
            let mut walker = Walker::new(Arc::clone(&rows));
            move |task| walker.list(task)
        };
        return job.for_each(Phase::Counting, tasks, new_worker, |found| {
            let mut corners = found.into_iter().map(|ranks| ranks.map(|rank| ranking.id(rank)));
            corners.try_for_each(|corners| tally.add_triangle(corners))
        });
    }
    let tasks = Vec::from_iter(rows.tasks_by_edges()).into_iter();
    if let Some(per_vertex) = tally.per_vertex.take() {
        let new_worker = move || {
            let mut counter = PerVertexCounter::new(Arc::clone(&rows));
            move |task| counter.credit(task)
        };
        let (count, per_vertex) = job.fold(
            Phase::Counting,
            tasks,
            new_worker,
            (0, per_vertex),
            move |total, (found, credits)| {
                total.0 += found;
                for (rank, triangles) in credits {
                    total.1[ranking.id(rank) as usize] += triangles;
                }
            },
        )?;
        (tally.count, tally.per_vertex) = (count, Some(per_vertex));
    } else {
        let new_worker = move || {
            let mut walker = Walker::new(Arc::clone(&rows));
            move |task| kernel(&mut walker, task)
        };
        tally.count =
            job.fold(Phase::Counting, tasks, new_worker, 0, |count, found| *count += found)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::triangles::kernel::KERNELS;
    use crate::{Method, Runner, generate};

    #[test]
    fn every_kernel_agrees_with_brute_force() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..12 {
            // From rows that are all lists to rows that are several blocks of bits.
            let vertices = random.usize(3..1400);
            let probability = random.f64().powi(2);
            let edges: Vec<_> =
                generate::gnp(vertices as u32, probability, random.u64(..)).collect();
            let mut lower = vec![vec![0u128; vertices.div_ceil(128)]; vertices];
            for &[a, b] in &edges {
                lower[a.max(b) as usize][a.min(b) as usize / 128] |= 1 << (a.min(b) % 128);
            }
            let pairs =
                edges.iter().flat_map(|&[a, b]| lower[a as usize].iter().zip(&lower[b as usize]));
            let expected: u64 = pairs.map(|(a, b)| u64::from((a & b).count_ones())).sum();
            for (index, kernel) in KERNELS.into_iter().enumerate() {
                let mut runner = Runner::new(Method::Sequential);
                let found = runner
                    .job(None, |job| run(Query::new(), Graph::from(&edges), kernel, job))
                    .unwrap();
                assert_eq!(found.count(), expected, "kernel {index}, G({vertices}, {probability})");
            }
        }
    }
}
