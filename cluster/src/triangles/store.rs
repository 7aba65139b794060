//! The filter that keeps a host's edges, and turns them into rows.

use std::mem;
use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle};

use dynpipe::Fault;
use dynpipe_algos::__cluster::RowShare;
use dynpipe_algos::{JobControl, Runner};

use super::share::Share;
use super::task::Task;
use crate::error::Error;
use crate::local::HostContext;

/// At the peak an edge is both in its bucket and in its row.
const BYTES_PER_EDGE: u64 = 8 + 4;
/// Where its row starts. Before the rows are built, its rank takes less.
const BYTES_PER_VERTEX: u64 = 8;

pub(super) struct EdgeStore {
    host: Arc<HostContext>,
    share: Share,
    ranks: Vec<u32>,
    builder: Option<(JoinHandle<Result<RowShare, dynpipe_algos::Error>>, JobControl)>,
    rows: Arc<OnceLock<RowShare>>,
}

impl EdgeStore {
    pub(super) fn new(host: Arc<HostContext>, rows: Arc<OnceLock<RowShare>>) -> Self {
        let most = usize::try_from(host.budget() / BYTES_PER_EDGE).unwrap_or(usize::MAX);
        let share = Share::new(&host.budgets, host.index(), most);
        Self { host, share, ranks: Vec::new(), builder: None, rows }
    }

    pub(super) fn work(&mut self, task: &mut Task) -> Result<(), Fault> {
        match task {
            Task::Edges(ends) => {
                let left = self.share.take(ends.as_chunks_mut().0);
                ends.truncate(2 * left);
            }
            Task::Size { vertices, edges } => self.check_budget(*vertices as u64, *edges as u64)?,
            Task::Ranks(ranks) => self.ranks.extend_from_slice(ranks),
            Task::BuildRows { rank_bound } => self.start_building(*rank_bound)?,
            Task::Gather(lists) => self.rows()?.add_to(lists),
            Task::Begin | Task::Count(_) | Task::Total(_) => {}
        }
        Ok(())
    }

    /// A host that overflows says so only here, when the size of the whole graph is known.
    fn check_budget(&mut self, vertices: u64, edges: u64) -> Result<(), Error> {
        // Each counter has a bit for each vertex.
        let counters = self.host.config.parallelism() as u64;
        let for_vertices = BYTES_PER_VERTEX * vertices + vertices / 8 * counters;
        let room = self.host.budget().checked_sub(for_vertices).map(|room| room / BYTES_PER_EDGE);
        if room.is_some_and(|most| self.share.fits(most.try_into().unwrap_or(usize::MAX))) {
            return Ok(());
        }
        // A quarter more covers the error of the estimate, and buckets that fill unevenly.
        let for_edges = BYTES_PER_EDGE * edges / 4 * 5;
        let each = for_vertices + for_edges.div_ceil(self.host.budgets.len() as u64);
        let (here, budget) = (&self.host.status.here, self.host.budget());
        Err(self.host.too_small(format!(
            "{here} is full at its memory budget of {budget} bytes. However many hosts there are, \
             each needs {for_vertices} bytes for the vertices. The edges take about {for_edges} more \
             in all, so these hosts need {each} each"
        )))
    }

    /// On a thread, so that the task moves on and all hosts build at the same time.
    fn start_building(&mut self, rank_bound: usize) -> Result<(), Fault> {
        let (edges, ranks) = (self.share.take_buckets(), mem::take(&mut self.ranks));
        let mut runner = Runner::default().config(self.host.config.clone());
        let control = runner.control();
        let build = move || RowShare::new(edges, ranks, rank_bound, &mut runner);
        self.builder = Some((thread::Builder::new().spawn(build)?, control));
        Ok(())
    }

    /// Waits until they are built.
    fn rows(&mut self) -> Result<&RowShare, Fault> {
        if let Some((thread, _)) = self.builder.take() {
            let rows = thread.join().or(Err("building the rows panicked"))??;
            return Ok(self.rows.get_or_init(|| rows));
        }
        Ok(self.rows.get().ok_or("lists arrived before the rows were built")?)
    }
}

impl Drop for EdgeStore {
    fn drop(&mut self) {
        self.builder.iter().for_each(|(_, control)| control.cancel());
    }
}
