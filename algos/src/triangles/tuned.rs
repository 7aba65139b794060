//! The steps of the tuned program, in order. The job decides whether lanes share them.

use std::sync::Arc;

use dynpipe_formats::Edge;

use super::answer::Sums;
use super::buckets::{Buckets, orient};
use super::counter::Counter;
use super::degrees::{Counted, Degrees};
use super::edges::{Edges, drop_repeats};
use super::kernel::Kernel;
use super::rank::Ranking;
use super::rows::Rows;
use super::{Query, Triangles, divided};
use crate::graph::{Share, Vertices};
use crate::job::Job;
use crate::spill::Budget;
use crate::{Error, Graph};

pub(super) fn run<'j, 'a: 'j>(
    query: Query<'_>,
    graph: Graph<'a>,
    kernel: Kernel,
    budget: &Budget,
    job: &mut Job<'_, 'j>,
) -> Result<Triangles, Error> {
    let share = graph.stream_share(job, || Edges::new(budget.clone()), |_, _, _| Ok(()))?;
    if !job.hosts().is_alone() || !share.sink.fit(share.own_id_bound) {
        return divided::run(query, share, kernel, job);
    }
    let Share { sink: mut edges, names, .. } = share;
    let mut slabs = edges.take_slabs();
    if query.list.is_some() {
        // Which repeats are left depends on the schedule, and would change the order of the list.
        slabs = drop_repeats(slabs, true, job)?;
    }
    let Counted { slabs, degrees, sums, vertices } = Degrees::count(slabs, names.id_bound(), job)?;
    // A degree that has wrapped to zero would leave its vertex without a rank.
    let may_have_wrapped = slabs.iter().map(Vec::len).sum::<usize>() > u32::MAX as usize;
    let ranking = Arc::new(match may_have_wrapped {
        true => Ranking::ById,
        false => Ranking::new(&degrees, sums, job)?,
    });
    let (rows, exact_sums) = index(slabs, &ranking, &degrees, job)?;
    let mut counter = Counter::new(query, kernel, ranking, (names, degrees.len()), job)?;
    counter.add_own(Arc::new(rows), job)?;
    let ((counts, names), sums) = (counter.finish()?, exact_sums.unwrap_or(sums));
    Ok(Triangles::new(Vertices::new(names, vertices), counts, sums, degrees.into_vec()))
}

/// Builds the rows, and takes any repeats off the degrees, which then have new sums.
fn index(
    slabs: Vec<Vec<Edge>>,
    ranking: &Arc<Ranking>,
    degrees: &Degrees,
    job: &mut Job<'_, '_>,
) -> Result<(Rows, Option<Sums>), Error> {
    let (ranks, shared) = (ranking.len(degrees.len()), Arc::clone(ranking));
    let buckets = Buckets::new(slabs, move |it| orient(it, (*shared).as_ref()), [ranks; 2], job)?;
    let (ranking, shared) = (Arc::clone(ranking), degrees.clone());
    let (rows, repeats) = Rows::new(buckets, job, move |mut repeats| {
        repeats.as_flattened_mut().iter_mut().for_each(|end| *end = ranking.id(*end));
        (!repeats.is_empty()).then(|| shared.subtract_strays(&repeats))
    })?;
    if repeats.iter().all(Option::is_none) {
        return Ok((rows, None));
    }
    Ok((rows, Some(degrees.subtract(repeats.into_iter().flatten().flatten().collect(), job)?)))
}

#[cfg(test)]
mod tests {
    use std::io::{self, Write};

    use super::*;
    use crate::triangles::kernel;
    use crate::{Method, Runner, generate};

    #[test]
    fn every_kernel_agrees_with_brute_force() {
        // The test harness hides what `eprintln` prints, but not this.
        let names = Vec::from_iter(kernel::available().map(|kernel| kernel.name));
        writeln!(io::stderr(), "counting: the kernels that ran are {names:?}").unwrap();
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
            for kernel in kernel::available() {
                let mut runner = Runner::new(Method::Sequential);
                let (budget, _) = runner.budget(None);
                let found = runner
                    .job(None, |job| run(Query::new(), Graph::from(&edges), kernel, &budget, job))
                    .unwrap();
                assert_eq!(
                    found.count(),
                    expected,
                    "{}, G({vertices}, {probability})",
                    kernel.name
                );
            }
        }
    }
}
