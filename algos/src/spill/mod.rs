//! What a job may hold in memory, and the disk for the rest.

mod disk;
mod sheet;

use std::env;
use std::path::PathBuf;
use std::sync::Arc;

pub(crate) use disk::{Disk, Stored};
pub(crate) use sheet::{Sheet, file_by_bin};

use crate::job::{SMALL_BYTES, bytes_for_workers};
use crate::{JobControl, Runner, free_memory};

/// The blocks that one worker has under way take about this much.
const WORKER_BYTES: usize = 2 << 20;
/// Unless the workers were chosen, their blocks take at most this fraction of the budget.
const WORKERS_FRACTION: usize = 4;
/// The program and the blocks of its first workers, which a budget does not count.
const BASE_BYTES: u64 = 32 << 20;
/// A tiny budget would take so many passes that the job seemed to hang. So a job may always hold this
/// fraction of its data, within two bounds.
const LEAST_FRACTION: u64 = 32;
const LEAST_ROOM: [u64; 2] = [1 << 10, 12 << 20];

/// A round is held two or three times over.
const ROUND_FRACTION: usize = 16;
const ROUND_BYTES_PER_WORKER: usize = 2 << 20;

#[derive(Clone)]
pub(crate) struct Budget {
    bytes: usize,
    /// What is left of it for data.
    room: usize,
    folder: Option<PathBuf>,
    control: JobControl,
}

impl Runner {
    /// The budget of a job that does so much work, and the work for which it should start workers.
    pub(crate) fn budget(&self, work: Option<u64>) -> (Budget, Option<u64>) {
        // Asking the system would be a good part of a small job.
        let is_small = work.is_some_and(|work| work < SMALL_BYTES);
        let free = || free_memory().map(|free| free.saturating_sub(BASE_BYTES) / 5 * 4);
        let bytes = self.memory.or_else(|| if is_small { None } else { free() });
        let bytes = bytes.and_then(|bytes| bytes.try_into().ok()).unwrap_or(usize::MAX);
        let most = (bytes / WORKERS_FRACTION / WORKER_BYTES).max(2);
        let work = match self.workers_for(work) {
            Some(workers) if workers > most => Some(bytes_for_workers(most)),
            _ => work,
        };
        let workers = self.workers_for(work).unwrap_or(0).saturating_sub(2);
        let room = bytes - (workers * WORKER_BYTES).min(bytes / 2);
        (Budget { bytes, room, folder: self.temp_dir.clone(), control: self.control() }, work)
    }
}

impl Budget {
    /// What a job may hold of so many bytes of data.
    pub(crate) fn room(&self, data_bytes: u64) -> usize {
        self.room_beside(0, data_bytes)
    }

    /// The same beside what cannot go to disk. That may take all but a quarter, and then exceeds the budget.
    pub(crate) fn room_beside(&self, fixed_bytes: usize, data_bytes: u64) -> usize {
        let least = (data_bytes / LEAST_FRACTION).clamp(LEAST_ROOM[0], LEAST_ROOM[1]) as usize;
        self.room.saturating_sub(fixed_bytes).max(self.bytes / 4).max(least)
    }

    /// New temporary files, which are opened once they are written.
    pub(crate) fn disk(&self) -> Arc<Disk> {
        Disk::new(self.folder.clone().unwrap_or_else(default_folder), self.control.clone())
    }
}

/// How much data the workers scatter or stream between two exchanges.
pub(crate) fn round_bytes(room: usize, workers: usize) -> usize {
    (room / ROUND_FRACTION).min(workers * ROUND_BYTES_PER_WORKER)
}

/// A folder in memory would free none.
fn default_folder() -> PathBuf {
    let folders = [env::temp_dir(), "/var/tmp".into()];
    folders.into_iter().find(disk::is_on_disk).unwrap_or_else(env::temp_dir)
}
