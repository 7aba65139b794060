//! The filter that keeps a host's edges, and turns them into rows.

use std::mem;
use std::sync::{Arc, OnceLock};

use super::Task;
use super::edges::{MOST_BUCKETS, Share, drop_repeats, pack, unpack};
use super::lists::Lists;
use crate::error::Error;
use crate::stretch::Site;

/// At the peak an edge is both in its bucket and in its row.
const BYTES_AN_EDGE: u64 = 8 + 4;
/// Its degree or rank, and where its row starts.
const BYTES_A_VERTEX: u64 = 4 + 4;

pub(super) struct Holder {
    site: Arc<Site>,
    counters: usize,
    share: Share,
    /// By vertex: its degree on this host, and later its rank.
    values: Vec<u32>,
    /// While the rows are built, their bounds are first lengths, and then where to write next.
    building: Lists,
    rows: Arc<OnceLock<Lists>>,
}

impl Holder {
    pub(super) fn new(site: Arc<Site>, rows: Arc<OnceLock<Lists>>, counters: usize) -> Self {
        let most = (site.budget() / BYTES_AN_EDGE).min(u32::MAX.into()) as usize;
        let share = Share::new(&site.budgets, site.index(), most);
        Self { site, counters, share, values: Vec::new(), building: Lists::default(), rows }
    }

    pub(super) fn work(&mut self, task: &mut Task) -> Result<(), Error> {
        match task {
            Task::Edges(edges) => {
                self.share.take(edges).then_some(()).ok_or_else(|| self.site.full())?
            }
            Task::Vertices(count) => {
                self.check_budget(*count as usize, 0)?;
                self.values = vec![0; *count as usize];
                self.building = Lists::empty(0..*count);
            }
            Task::Settle(bucket) => self.settle(*bucket),
            Task::Degrees(first, degrees) => {
                degrees.iter_mut().zip(&self.values[*first..]).for_each(|(sum, own)| *sum += own);
            }
            Task::Ranks(first, ranks) => {
                self.values[*first..][..ranks.len()].copy_from_slice(ranks)
            }
            Task::Relabel(bucket) => self.relabel(*bucket),
            Task::File(bucket) => self.file(*bucket)?,
            Task::Gather(lists) => self.rows.get().into_iter().for_each(|rows| lists.add(rows)),
            Task::Begin | Task::Count(_) | Task::Total(_) => {}
        }
        Ok(())
    }

    fn check_budget(&self, vertices: usize, edges: usize) -> Result<(), Error> {
        let marks = (vertices / 8 * self.counters) as u64;
        let bytes = BYTES_AN_EDGE * edges as u64 + BYTES_A_VERTEX * vertices as u64 + marks;
        if bytes > self.site.budget() { Err(self.site.full()) } else { Ok(()) }
    }

    fn settle(&mut self, bucket: usize) {
        let Some(edges) = self.share.bucket(bucket) else { return };
        drop_repeats(edges);
        edges.iter().flat_map(|&edge| unpack(edge)).for_each(|end| self.values[end] += 1);
    }

    fn relabel(&mut self, bucket: usize) {
        let Some(edges) = self.share.bucket(bucket) else { return };
        for edge in edges.iter_mut() {
            let [a, b] = unpack(*edge);
            *edge = pack(self.values[a], self.values[b]);
        }
        // A loop of its own, so that its cache misses do not wait for those above.
        edges.iter().for_each(|&edge| self.building.bounds[unpack(edge)[0]] += 1);
    }

    /// Rows fill from the back, so that each bound ends up at the start of its row.
    fn file(&mut self, bucket: usize) -> Result<(), Error> {
        if bucket == 0 {
            self.check_budget(self.values.len(), self.share.len())?;
            self.values = Vec::new();
            let mut end = 0;
            for bound in &mut self.building.bounds {
                end += *bound;
                *bound = end;
            }
            self.building.members = vec![0; end as usize];
        }
        let Lists { bounds, members, .. } = &mut self.building;
        for edge in self.share.bucket(bucket).map(mem::take).unwrap_or_default() {
            let [worse, better] = unpack(edge);
            bounds[worse] -= 1;
            members[bounds[worse] as usize] = better as u32;
        }
        if bucket == MOST_BUCKETS - 1 {
            self.rows.get_or_init(|| mem::take(&mut self.building));
        }
        Ok(())
    }
}
