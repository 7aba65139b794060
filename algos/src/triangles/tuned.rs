//! The steps of the tuned program, in order. The runner decides whether filters share them.

use super::answer::Tally;
use super::buckets::Buckets;
use super::credit::Creditor;
use super::edges::Edges;
use super::kernel::Kernel;
use super::rank::Ranking;
use super::rows::Rows;
use super::walk::Walker;
use super::{Query, Triangles};
use crate::graph::Vertices;
use crate::{Error, Graph, Runner};

pub(super) fn run(
    query: Query<'_>,
    graph: Graph<'_>,
    kernel: Kernel,
    runner: &mut Runner,
) -> Result<Triangles, Error> {
    let mut edges = Edges::default();
    let naming = graph.stream(runner, |block, id_bound| edges.add(block, id_bound))?;
    let (slabs, mut degrees, in_edges) = edges.finish();

    let ranking = Ranking::new(&degrees, &in_edges);
    let buckets = Buckets::new(slabs, &ranking, runner)?;
    let rows = Rows::new(buckets, runner, |repeat| {
        for id in repeat.map(|rank| ranking.id(rank) as usize) {
            degrees[id] = degrees[id].wrapping_sub(1);
        }
    })?;

    let mut tally = Tally::new(query, &naming, degrees.len());
    intersect(&rows, &ranking, kernel, &mut tally, runner)?;
    let counts = tally.finish();
    Ok(Triangles::new(Vertices::new(naming, in_edges), counts, degrees))
}

fn intersect(
    rows: &Rows,
    ranking: &Ranking,
    kernel: Kernel,
    tally: &mut Tally<'_>,
    runner: &mut Runner,
) -> Result<(), Error> {
    if tally.lists() {
        let hire = || {
            let mut walker = Walker::new(rows);
            move |task| walker.list(task)
        };
        runner.stream(rows.tasks_by_pairs(), hire, |found| {
            let mut corners = found.into_iter().map(|ranks| ranks.map(|rank| ranking.id(rank)));
            corners.try_for_each(|corners| tally.add_triangle(corners))
        })
    } else if let Tally { count, per_vertex: Some(per_vertex), .. } = tally {
        let hire = || {
            let mut creditor = Creditor::new(rows);
            move |task| creditor.credit(task)
        };
        runner.fold(rows.tasks_by_edges(), hire, |(found, credits)| {
            *count += found;
            for (rank, triangles) in credits {
                per_vertex[ranking.id(rank) as usize] += triangles;
            }
        })
    } else {
        let hire = || {
            let mut walker = Walker::new(rows);
            move |task| kernel(&mut walker, task)
        };
        let count = &mut tally.count;
        runner.fold(rows.tasks_by_edges(), hire, |found| *count += found)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::triangles::kernel::KERNELS;
    use crate::{Method, generate};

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
                let found = run(Query::new(), Graph::from(&edges), kernel, &mut runner).unwrap();
                assert_eq!(found.count(), expected, "kernel {index}, G({vertices}, {probability})");
            }
        }
    }
}
