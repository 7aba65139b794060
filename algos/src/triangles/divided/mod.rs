//! Triangles of a graph that exceeds the memory, or lies on several hosts.
//!
//! The ranks are cut into *parts* whose rows fit, and within a part each row belongs to one host. Part
//! by part, the hosts build those rows. Then every row so far streams past them, on each host
//! that has one of its members. A triangle `c < b < a` is found when the row of `a` meets that of `b` (Cui,
//! Xiao and Loguinov, TKDE 2018).
//!
//! | step | module |
//! | --- | --- |
//! | choose the hubs and the parts from a sample | `plan` |
//! | send each edge to the host and the part of its worse end | `scatter` |
//! | build a part's rows, and stream the others past them | `stream` |

mod plan;
mod scatter;
mod stream;

use std::sync::Arc;

use self::plan::Plan;
use self::stream::Stream;
use super::answer::{Sums, TriangleCounts};
use super::counter::Counter;
use super::degrees::Degrees;
use super::edges::Edges;
use super::kernel::Kernel;
use super::place::Place;
use super::rank::Ranking;
use super::{Query, Triangles};
use crate::bits::Bits;
use crate::graph::{Share, Vertices};
use crate::hosts::{Hosts, out_of_step};
use crate::job::{Job, id_tasks};
use crate::{Error, Phase};

/// What this host knows of the vertices.
struct Known {
    in_edges: Bits,
    sums: Sums,
    /// By id, if the query asks for each vertex.
    degrees: Vec<u32>,
}

pub(super) fn run(
    mut query: Query<'_>,
    share: Share<Edges>,
    kernel: Kernel,
    job: &mut Job<'_, '_>,
) -> Result<Triangles, Error> {
    let (hosts, Share { sink: edges, names, renumberings, .. }) = (job.hosts(), share);
    let orders = renumberings.iter().take(if hosts.is_first() { hosts.count() } else { 0 });
    let orders = orders.map(|renumbering| (renumbering, names.id_bound(), query.per_vertex));
    let (renumbering, id_bound, per_vertex) = hosts.deal(orders)?.pop().ok_or_else(out_of_step)?;
    drop(renumberings);
    query.per_vertex = per_vertex;

    // Each lane has a bit for every id, and ranking takes three more.
    let bits_per_id = job.workers + 3 + if per_vertex { 96 } else { 0 };
    let (budget, fixed_bytes) =
        (edges.budget.clone(), edges.name_bytes + id_bound / 8 * bits_per_id);
    let [slabs, samples] = edges.into_stored();
    let room = |data_bytes| budget.room_beside(fixed_bytes, data_bytes);
    let plan = Arc::new(Plan::agree([&slabs, &samples], &renumbering, id_bound, room, job)?);
    let new_disk = || (plan.parts() > 1).then(|| budget.disk());
    drop(samples);
    let (parts, in_edges) = scatter::scatter(slabs, renumbering, &plan, new_disk(), job)?;

    let ranking = Arc::new(Ranking::HubsFirst(plan.hubs.clone()));
    let mut counter = Counter::new(query, kernel, Arc::clone(&ranking), (names, id_bound), job)?;
    let degrees = vec![0; if per_vertex { id_bound } else { 0 }];
    let mut known = Known { in_edges, sums: Sums::default(), degrees };
    let mut stream = Stream::new(new_disk(), &plan, job);
    for (part, edges) in parts.into_iter().enumerate().rev() {
        let count = plan.parts() as u64;
        job.control().set_part((count > 1).then_some((count - part as u64, count)));
        let place = plan.place(part, &hosts);
        let degrees = stream.count(edges, place, &mut counter, job)?;
        known = known.add(degrees, place, &ranking, job)?;
    }
    job.control().set_part(None);
    let (mut counts, names) = counter.finish()?;
    known.reduce(&mut counts, id_bound, &hosts)?;
    Ok(Triangles::new(Vertices::new(names, known.in_edges), counts, known.sums, known.degrees))
}

impl Known {
    /// Adds the vertices of a part, by the degrees of its rows.
    fn add(
        self,
        degrees: Degrees,
        place: Place,
        ranking: &Arc<Ranking>,
        job: &mut Job<'_, '_>,
    ) -> Result<Self, Error> {
        let (tasks, ranking) = (id_tasks(degrees.len()), Arc::clone(ranking));
        let list = move |rows: std::ops::Range<usize>| {
            let used = rows.clone().zip(degrees.of(rows)).filter(|&(_, degree)| degree > 0);
            let used = used.map(|(row, degree)| (ranking.id(place.rank_of(row as u32)), degree));
            let used = Vec::from_iter(used);
            (Sums::of(used.iter().map(|&(_, degree)| degree)), used)
        };
        job.fold(
            Phase::Degrees,
            tasks,
            move || list.clone(),
            self,
            |known, (sums, used)| {
                known.sums.add(sums);
                for (id, degree) in used {
                    known.in_edges.insert(id);
                    known.degrees.get_mut(id as usize).into_iter().for_each(|it| *it = degree);
                }
            },
        )
    }

    /// Gives the first host what all know, and leaves the others nothing.
    fn reduce(
        &mut self,
        counts: &mut TriangleCounts,
        id_bound: usize,
        hosts: &Hosts,
    ) -> Result<(), Error> {
        hosts.reduce(self.in_edges.words_below(id_bound), |a, b| a | b)?;
        hosts.reduce(&mut self.degrees, u32::max)?;
        hosts.reduce(counts.per_vertex.as_deref_mut().unwrap_or_default(), |a, b| a + b)?;
        let all = hosts.deal::<_, (u64, Sums)>([(counts.count, self.sums)])?;
        (counts.count, self.sums) = (all.iter().map(|it| it.0).sum(), Sums::default());
        all.into_iter().for_each(|(_, sums)| self.sums.add(sums));
        if !hosts.is_first() {
            (self.in_edges, self.degrees, counts.per_vertex) = Default::default();
        }
        Ok(())
    }
}
