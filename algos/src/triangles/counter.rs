//! Walking rows for whatever the query asks: the count, the count at each vertex, or the list.

use std::mem;
use std::sync::Arc;

use dynpipe_formats::write::RowFormat;

use super::Query;
use super::answer::TriangleCounts;
use super::credit::PerVertexCounter;
use super::given::Given;
use super::kernel::Kernel;
use super::list::{List, render};
use super::rank::Ranking;
use super::rows::Rows;
use super::walk::{Walker, Work};
use crate::encoder::Encoder;
use crate::graph::VertexNames;
use crate::job::Job;
use crate::{Error, Phase};

pub(super) struct Counter<'r, 'a, 'q> {
    counts: TriangleCounts,
    kernel: Kernel,
    ranking: Arc<Ranking>,
    names: Arc<VertexNames>,
    list: Option<(Box<dyn List + 'q>, Option<RowFormat>)>,
    encoder: Encoder<'r, 'a>,
}

impl<'r, 'a, 'q> Counter<'r, 'a, 'q> {
    pub(super) fn new(
        query: Query<'q>,
        kernel: Kernel,
        ranking: Arc<Ranking>,
        (names, id_bound): (VertexNames, usize),
        job: &Job<'r, 'a>,
    ) -> Result<Self, Error> {
        let list =
            query.list.map(|mut list| list.begin(names.naming()).map(|format| (list, format)));
        let (counts, names) = (TriangleCounts::new(query.per_vertex, id_bound), Arc::new(names));
        Ok(Self { counts, kernel, ranking, names, list: list.transpose()?, encoder: job.encoder() })
    }

    /// Adds the triangles of a whole graph.
    pub(super) fn add_own(&mut self, rows: Arc<Rows>, job: &mut Job<'_, 'a>) -> Result<(), Error> {
        if self.list.is_some() {
            return self.add(Arc::clone(&rows), rows.tasks_by_pairs().map(Work::Own), job);
        }
        let tasks = Vec::from_iter(rows.tasks_by_edges());
        self.add(rows, tasks.into_iter().map(Work::Own), job)
    }

    /// Adds the triangles that the rows of a part have with some others.
    pub(super) fn add_given(
        &mut self,
        rows: Arc<Rows>,
        tasks: Vec<Given>,
        job: &mut Job<'_, 'a>,
    ) -> Result<(), Error> {
        match self.list {
            Some(_) => {
                self.add(rows, tasks.into_iter().flat_map(Given::by_pairs).map(Work::Given), job)
            }
            None => self.add(rows, tasks.into_iter().map(Work::Given), job),
        }
    }

    pub(super) fn finish(mut self) -> Result<(TriangleCounts, VertexNames), Error> {
        self.list.map_or(Ok(()), |(mut list, _)| list.end(&mut self.encoder))?;
        Ok((self.counts, Arc::into_inner(self.names).expect("the lanes have been dropped")))
    }

    fn add(
        &mut self,
        rows: Arc<Rows>,
        tasks: impl Iterator<Item = Work> + Send + 'a,
        job: &mut Job<'_, 'a>,
    ) -> Result<(), Error> {
        let Self { counts, kernel, ranking, names, list, encoder } = self;
        let (kernel, ranking) = (*kernel, Arc::clone(ranking));
        if let Some((list, format)) = list {
            let shared = (ranking, Arc::clone(names), format.clone());
            let new_worker = move || {
                let (mut walker, (ranking, names, format)) =
                    (Walker::new(Arc::clone(&rows)), shared.clone());
                move |work| {
                    let mut found = walker.list(work);
                    found.as_flattened_mut().iter_mut().for_each(|it| *it = ranking.id(*it));
                    (render(format.as_ref(), &found, &names), found)
                }
            };
            job.for_each(Phase::Counting, tasks, new_worker, |(text, found)| {
                found.iter().for_each(|&corners| counts.add_triangle(corners));
                list.take(&found, &text, names, encoder)
            })?;
        } else if counts.per_vertex.is_some() {
            *counts = count_per_vertex(rows, ranking, tasks, mem::take(counts), job)?;
        } else {
            let new_worker = move || {
                let mut walker = Walker::new(Arc::clone(&rows));
                move |work| (kernel.count)(&mut walker, work)
            };
            counts.count +=
                job.fold(Phase::Counting, tasks, new_worker, 0, |all, it| *all += it)?;
        }
        Ok(())
    }
}

fn count_per_vertex<'a>(
    rows: Arc<Rows>,
    ranking: Arc<Ranking>,
    tasks: impl Iterator<Item = Work> + Send + 'a,
    counts: TriangleCounts,
    job: &mut Job<'_, 'a>,
) -> Result<TriangleCounts, Error> {
    let new_worker = move || {
        let (mut counter, ranking) =
            (PerVertexCounter::new(Arc::clone(&rows)), Arc::clone(&ranking));
        move |work| {
            let (found, mut credits) = counter.credit(work);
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
