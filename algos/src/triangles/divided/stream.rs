//! Building the rows of a part, and streaming the rows so far past them.
//!
//! Parts come from the worst ranks to the best, so all rows with a member in a part have been built
//! by then. Each edge is a pivot exactly once, which gives the exact degrees on the way.

use std::io;
use std::ops::Range;
use std::sync::Arc;

use bytemuck::{cast_slice, pod_collect_to_vec};
use dynpipe_formats::Edge;

use super::plan::Plan;
use crate::bits::ones;
use crate::job::Job;
use crate::spill::{Disk, Stored};
use crate::triangles::buckets::Buckets;
use crate::triangles::counter::Counter;
use crate::triangles::degrees::Degrees;
use crate::triangles::given::{Given, push_record, records};
use crate::triangles::place::Place;
use crate::triangles::rows::Rows;
use crate::{Error, Phase};

/// A row goes to every host that has one of its members. A round allows for so many.
const USUAL_COPIES: usize = 4;

/// Some rows, as records.
struct Records {
    words: Stored<u32>,
    /// None of their members has a better rank.
    least: u32,
}

pub(super) struct Stream {
    chunks: Vec<Arc<Records>>,
    disk: Option<Arc<Disk>>,
    round_bytes: usize,
    rank_bound: usize,
}

impl Stream {
    pub(super) fn new(disk: Option<Arc<Disk>>, plan: &Plan, job: &Job<'_, '_>) -> Self {
        let round_bytes = plan.round_bytes(job.workers) / job.hosts().count().min(USUAL_COPIES);
        Self { chunks: Vec::new(), disk, round_bytes, rank_bound: plan.rank_bound() }
    }

    /// Counts the triangles whose middle corner has its row in this place. Gives the degrees of those rows.
    pub(super) fn count<'a>(
        &mut self,
        edges: Vec<Stored<Edge>>,
        place: Place,
        counter: &mut Counter<'_, 'a, '_>,
        job: &mut Job<'_, 'a>,
    ) -> Result<Degrees, Error> {
        let hosts = job.hosts();
        let edges = job.try_map(Phase::Grouping, edges, Stored::into_vec)?;
        let buckets = Buckets::new(edges, |_| {}, [place.rows, self.rank_bound], job)?;
        let (rows, degrees) =
            (Arc::new(Rows::new(buckets, job, drop)?.0), Degrees::zeroed(place.rows));

        let tasks = Vec::from_iter(rows.tasks_by_edges().map(|task| task.ranks));
        let shared = (Arc::clone(&rows), degrees.clone(), self.disk.clone());
        let chunks = job.try_map(Phase::Indexing, tasks, move |task| {
            let (rows, degrees, disk) = &shared;
            Records::new(rows, task, place, degrees, disk.as_ref()).map(Arc::new)
        })?;
        self.chunks.extend(chunks);
        self.chunks.retain(|chunk| u64::from(chunk.least) < place.ranks().end);

        for round in hosts.rounds(self.chunks.clone(), self.round_bytes, |it| 4 * it.words.len())? {
            let tasks = if hosts.is_alone() {
                job.try_map(Phase::Counting, round, |chunk: Arc<Records>| chunk.words.load())?
            } else {
                let route = move |chunk: Arc<Records>| Ok(route(&chunk.words.load()?, place));
                let packets = hosts.shuffle(job.try_map(Phase::Counting, round, route)?)?;
                job.try_map(Phase::Counting, packets, |it: Vec<u8>| Ok(pod_collect_to_vec(&it)))?
            };
            let tasks = tasks.into_iter().map(|words| Given::new(words, place, degrees.clone()));
            counter.add_given(Arc::clone(&rows), tasks.collect(), job)?;
        }
        Ok(degrees)
    }
}

impl Records {
    /// Also starts the degrees of these rows at their lengths.
    fn new(
        rows: &Rows,
        task: Range<usize>,
        place: Place,
        degrees: &Degrees,
        disk: Option<&Arc<Disk>>,
    ) -> io::Result<Self> {
        let lengths =
            rows.lengths(task.clone()).map(|length| length as usize + 3 * usize::from(length > 0));
        let (mut words, mut least) = (Vec::with_capacity(lengths.sum()), u32::MAX);
        for number in task.map(|it| it as u32).filter(|&it| !rows.words_of(it).is_empty()) {
            let row = rows.get(number);
            push_record(&mut words, place.rank_of(number), row);
            degrees.set(number as usize, row.len() as u32);
            least = row
                .list
                .iter()
                .copied()
                .fold(if row.bits.is_empty() { least } else { 0 }, u32::min);
        }
        Ok(Self { words: Stored::new(words, disk)?, least })
    }
}

/// For each host, the records that may have a pivot there.
fn route(words: &[u32], place: Place) -> Vec<Vec<u8>> {
    let (ranks, hosts) = (place.ranks(), place.owners.hosts as usize);
    let room = 4 * words.len() * USUAL_COPIES.min(hosts) / hosts;
    let mut packets = Vec::from_iter((0..hosts).map(|_| Vec::with_capacity(room)));
    for (_, row, record) in records(words) {
        // Beyond 64 hosts, several share a bit.
        let has_bits_here = (32 * row.bits.as_flattened().len()) as u64 > ranks.start;
        let wanted = match has_bits_here {
            true => u64::MAX >> 64usize.saturating_sub(hosts),
            false => row.list.iter().fold(0, |wanted, &member| {
                wanted
                    | u64::from(ranks.contains(&member.into())) << (place.owners.of(member).1 % 64)
            }),
        };
        for mut host in ones(wanted).map(|bit| bit as usize) {
            while let Some(packet) = packets.get_mut(host) {
                packet.extend_from_slice(cast_slice(record));
                host += 64;
            }
        }
    }
    packets
}
