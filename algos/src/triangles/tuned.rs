//! The steps of the tuned program, in order. The job decides whether lanes share them.

use std::sync::Arc;

use dynpipe_formats::Edge;

use super::answer::{Sums, TriangleCounts};
use super::buckets::Buckets;
use super::credit::PerVertexCounter;
use super::degrees::{Counted, Degrees};
use super::edges::{Edges, drop_repeats};
use super::kernel::Kernel;
use super::list::{List, render};
use super::rank::Ranking;
use super::rows::Rows;
use super::walk::{Walker, Work};
use super::{Query, Triangles};
use crate::graph::{VertexNames, Vertices};
use crate::job::Job;
use crate::{Error, Graph, Phase};

pub(super) fn run<'j, 'a: 'j>(
    query: Query<'_>,
    graph: Graph<'a>,
    kernel: Kernel,
    job: &mut Job<'_, 'j>,
) -> Result<Triangles, Error> {
    let (mut edges, names) = graph.stream(job, Edges::default(), drop)?;
    let mut slabs = edges.take_slabs();
    if query.list.is_some() {
        // Which repeats are left depends on the schedule, and would change the order of the list.
        slabs = drop_repeats(slabs, true, job)?;
    }
    let Counted { slabs, degrees, sums, vertices } = Degrees::count(slabs, names.id_bound(), job)?;
    // A degree that has wrapped to zero would leave its vertex without a rank.
    let may_have_wrapped = slabs.iter().map(Vec::len).sum::<usize>() > u32::MAX as usize;
    let ranking = Arc::new(match may_have_wrapped {
        true => Ranking::ById(degrees.len()),
        false => Ranking::new(&degrees, sums, job)?,
    });
    let (rows, exact_sums) = index(slabs, &ranking, &degrees, job)?;
    let (rows, sums) = (Arc::new(rows), exact_sums.unwrap_or(sums));

    let (counts, names) = (TriangleCounts::new(query.per_vertex, degrees.len()), Arc::new(names));
    let counts = match query.list {
        Some(mut to) => list(rows, ranking, (&mut *to, &names), counts, job)?,
        None if query.per_vertex => count_per_vertex(rows, ranking, counts, job)?,
        None => TriangleCounts { count: count(rows, kernel, job)?, ..counts },
    };
    let names = Arc::into_inner(names).expect("the lanes have been dropped");
    Ok(Triangles::new(Vertices::new(names, vertices), counts, sums, degrees.into_vec()))
}

/// Builds the rows, and takes any repeats off the degrees, which then have new sums.
fn index(
    slabs: Vec<Vec<Edge>>,
    ranking: &Arc<Ranking>,
    degrees: &Degrees,
    job: &mut Job<'_, '_>,
) -> Result<(Rows, Option<Sums>), Error> {
    let buckets = Buckets::new(slabs, Arc::clone(ranking), ranking.len(), job)?;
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

fn count(rows: Arc<Rows>, kernel: Kernel, job: &mut Job<'_, '_>) -> Result<u64, Error> {
    let tasks = Vec::from_iter(rows.tasks_by_edges()).into_iter();
    let new_worker = move || {
        let mut walker = Walker::new(Arc::clone(&rows));
        move |task| (kernel.count)(&mut walker, Work::Own(task))
    };
    job.fold(Phase::Counting, tasks, new_worker, 0, |count, found| *count += found)
}

fn count_per_vertex(
    rows: Arc<Rows>,
    ranking: Arc<Ranking>,
    counts: TriangleCounts,
    job: &mut Job<'_, '_>,
) -> Result<TriangleCounts, Error> {
    let tasks = Vec::from_iter(rows.tasks_by_edges()).into_iter();
    let new_worker = move || {
        let (mut counter, ranking) =
            (PerVertexCounter::new(Arc::clone(&rows)), Arc::clone(&ranking));
        move |task| {
            let (found, mut credits) = counter.credit(task);
            credits.iter_mut().for_each(|(vertex, _)| *vertex = ranking.id(*vertex));
            (found, credits)
        }
    };
    job.fold(Phase::Counting, tasks, new_worker, counts, |counts, (found, credits)| {
        counts.count += found;
        if let Some(per_vertex) = &mut counts.per_vertex {
            credits.into_iter().for_each(|(id, triangles)| per_vertex[id as usize] += triangles);
        }
    })
}

fn list(
    rows: Arc<Rows>,
    ranking: Arc<Ranking>,
    (list, names): (&mut dyn List, &Arc<VertexNames>),
    mut counts: TriangleCounts,
    job: &mut Job<'_, '_>,
) -> Result<TriangleCounts, Error> {
    let (tasks, shared) = (
        Arc::clone(&rows).tasks_by_pairs(),
        (ranking, Arc::clone(names), list.begin(names.naming())?),
    );
    let new_worker = move || {
        let (mut walker, (ranking, names, format)) =
            (Walker::new(Arc::clone(&rows)), shared.clone());
        move |task| {
            let mut found = walker.list(task);
            found.as_flattened_mut().iter_mut().for_each(|corner| *corner = ranking.id(*corner));
            (render(format.as_ref(), &found, &names), found)
        }
    };
    let mut encoder = job.encoder();
    job.for_each(Phase::Counting, tasks, new_worker, |(text, found)| {
        found.iter().for_each(|&corners| counts.add_triangle(corners));
        list.take(&found, &text, names, &mut encoder)
    })?;
    list.end(&mut encoder)?;
    Ok(counts)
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
                let found = runner
                    .job(None, |job| run(Query::new(), Graph::from(&edges), kernel, job))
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
