//! Building the rows of a part, and streaming the rows so far past them.
//!
//! Parts come from the worst ranks to the best, so all rows with a member in a part have been built
//! by then. Each edge is a pivot exactly once, which gives the exact degrees on the way.

use std::io;
use std::ops::Range;
use std::sync::Arc;

use bytemuck::{cast_slice, pod_collect_to_vec};
use dynpipe_formats::Edge;

use super::place::Place;
use crate::job::Job;
use crate::spill::{Disk, Stored};
use crate::triangles::buckets::Buckets;
use crate::triangles::counter::Counter;
use crate::triangles::degrees::Degrees;
use crate::triangles::given::{Given, HEAD_WORDS};
use crate::triangles::rows::Rows;
use crate::{Error, Phase};

/// A row goes to every host that has one of its members. A round allows for so many.
const USUAL_COPIES: usize = 2;

/// Some rows, each as its rank, its length and its members.
struct Chunk {
    words: Stored<u32>,
    /// Their best member.
    least: u32,
}

pub(super) struct Stream {
    chunks: Vec<Arc<Chunk>>,
    disk: Option<Arc<Disk>>,
    round_bytes: usize,
}

impl Stream {
    pub(super) fn new(disk: Option<Arc<Disk>>, round_bytes: usize) -> Self {
        Self { chunks: Vec::new(), disk, round_bytes }
    }

    /// Counts the triangles whose middle corner has its row in this place. Gives the degrees of those rows.
    pub(super) fn count<'a>(
        &mut self,
        edges: Vec<Stored<Edge>>,
        place: Place,
        counter: &mut Counter<'_, 'a, '_>,
        job: &mut Job<'_, 'a>,
    ) -> Result<Degrees, Error> {
        let (hosts, ranks, is_shared) = (job.hosts(), place.ranks(), job.workers > 1);
        let edges = job.try_map(Phase::Grouping, edges, Stored::into_vec)?;
        let buckets = Buckets::new(edges, |_| {}, [place.rows, ranks.end as usize], job)?;
        let (rows, degrees) =
            (Arc::new(Rows::new(buckets, job, drop)?.0), Degrees::zeroed(place.rows));

        let tasks = Vec::from_iter(rows.tasks_by_edges().map(|task| task.ranks));
        let shared = (Arc::clone(&rows), degrees.clone(), self.disk.clone());
        let chunks = job.try_map(Phase::Indexing, tasks, move |task| {
            let (rows, degrees, disk) = &shared;
            Chunk::new(rows, task, place, degrees, disk.as_ref()).map(Arc::new)
        })?;
        self.chunks.extend(chunks);
        self.chunks.retain(|chunk| u64::from(chunk.least) < ranks.end);

        let most = self.round_bytes / hosts.count().min(USUAL_COPIES);
        for round in hosts.rounds(self.chunks.clone(), most, |chunk| 4 * chunk.words.len())? {
            let packets = job.try_map(Phase::Grouping, round, move |chunk: Arc<Chunk>| {
                Ok(cut(&chunk.words.load()?, place))
            })?;
            let degrees = degrees.clone();
            let tasks =
                job.try_map(Phase::Degrees, hosts.shuffle(packets)?, move |packet: Vec<u8>| {
                    let (given, mut ends) =
                        (Given::new(pod_collect_to_vec(&packet), place), Vec::new());
                    for record in given.records() {
                        ends.extend(record.pivots.iter().map(|&rank| place.row_of(rank)));
                    }
                    degrees.add(&ends, is_shared);
                    Ok(given)
                })?;
            counter.add_given(Arc::clone(&rows), tasks, job)?;
        }
        Ok(degrees)
    }
}

impl Chunk {
    /// Also starts the degrees of these rows at their lengths.
    fn new(
        rows: &Rows,
        task: Range<usize>,
        place: Place,
        degrees: &Degrees,
        disk: Option<&Arc<Disk>>,
    ) -> io::Result<Self> {
        let (mut words, mut least) = (Vec::new(), u32::MAX);
        for row in task.filter(|&row| !rows.words_of(row as u32).is_empty()) {
            words.extend([place.rank_of(row as u32), 0]);
            let start = words.len();
            rows.get(row as u32).append_to(&mut words);
            words[start - 1] = (words.len() - start) as u32;
            degrees.set(row, words[start - 1]);
            least = words[start..].iter().copied().fold(least, u32::min);
        }
        if disk.is_none() {
            words.shrink_to_fit();
        }
        Ok(Self { words: Stored::new(words, disk)?, least })
    }
}

/// For each host, the [records](crate::triangles::given) of the rows that have a pivot there.
fn cut(mut words: &[u32], place: Place) -> Vec<Vec<u8>> {
    let (ranks, owners) = (place.ranks(), place.owners);
    let mut packets = vec![Vec::new(); owners.hosts as usize];
    let (mut inside, mut record) = (Vec::new(), Vec::new());
    // For each host its worst pivot plus one, and the hosts that have any.
    let (mut ends, mut hosts) = (vec![0; packets.len()], Vec::new());
    while let Some((&[rank, length], rest)) = words.split_first_chunk() {
        let members;
        (members, words) = rest.split_at(length as usize);
        if inside.len() <= members.len() {
            inside.resize(members.len() + 1, (0, 0));
            record.resize(HEAD_WORDS + members.len() + 1, 0);
        }
        let mut count = 0;
        for &member in members {
            inside[count].0 = member;
            count += usize::from(ranks.contains(&member.into()));
        }
        for (member, host) in &mut inside[..count] {
            *host = owners.host_of(*member);
            let end = &mut ends[*host as usize];
            if *end == 0 {
                hosts.push(*host);
            }
            *end = (*end).max(*member + 1);
        }
        for host in hosts.drain(..) {
            let (end, mut used) = (std::mem::take(&mut ends[host as usize]), HEAD_WORDS);
            let mut keep = |member: u32, is_kept: bool| {
                record[used] = member;
                used += usize::from(is_kept);
                used - HEAD_WORDS
            };
            let pivots = inside[..count].iter().fold(0, |_, &(it, at)| keep(it, at == host));
            // A pivot's row has only better ranks, so no worse member can be in it.
            let mut all = pivots;
            if pivots < count {
                all = inside[..count]
                    .iter()
                    .fold(0, |_, &(it, at)| keep(it, (at != host) & (it < end)));
            }
            if count < members.len() {
                all = members.iter().fold(0, |_, &it| keep(it, u64::from(it) < ranks.start));
            }
            record[..HEAD_WORDS].copy_from_slice(&[rank, pivots as u32, all as u32]);
            packets[host as usize].extend_from_slice(cast_slice(&record[..HEAD_WORDS + all]));
        }
    }
    packets
}
