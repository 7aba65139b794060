//! Scattering records into bins, which may be on other hosts or on a disk.
//!
//! A lane sorts one block's records by bin into a *sheet* for each host. A host then gathers each of
//! its bins from many sheets, so that a bin is written in large pieces.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::{Pod, cast_slice_mut, zeroed_vec};

use super::{Disk, Stored};
use crate::graph::SLAB_EDGES;
use crate::job::Job;
use crate::{Error, Phase};

/// A piece of a bin ends before it exceeds this, which is a slab of edges.
const PIECE_BYTES: usize = 8 * SLAB_EDGES;

/// Where each bin starts and the last one ends, in eight bytes each, and then the bins.
pub(crate) struct Sheet(Vec<u8>);

impl Sheet {
    /// `fill` adds the records of a bin, of about so many `bytes` in all.
    pub(crate) fn packet(
        bins: usize,
        bytes: usize,
        mut fill: impl FnMut(usize, &mut Vec<u8>),
    ) -> Vec<u8> {
        let mut sheet = Vec::with_capacity(8 * (bins + 1) + bytes);
        sheet.resize(8 * (bins + 1), 0);
        for bin in 0..=bins {
            let start = sheet.len() as u64;
            sheet[8 * bin..][..8].copy_from_slice(&start.to_le_bytes());
            if bin < bins {
                fill(bin, &mut sheet);
            }
        }
        sheet
    }

    fn bin(&self, bin: usize) -> &[u8] {
        let bound = |at: usize| u64::from_le_bytes(self.0.as_chunks().0[at]) as usize;
        &self.0[bound(bin)..bound(bin + 1)]
    }
}

/// Adds the records of some sheets to their bins, in order.
pub(crate) fn file_by_bin<'a, T: Pod + Send>(
    sheets: Vec<Vec<u8>>,
    bins: &mut [Vec<Stored<T>>],
    disk: Option<Arc<Disk>>,
    job: &mut Job<'_, 'a>,
) -> Result<(), Error> {
    let sheets = Arc::new(Vec::from_iter(sheets.into_iter().map(Sheet)));
    let pieces = Vec::from_iter((0..bins.len()).flat_map(|bin| pieces(&sheets, bin)));
    let gather = move |(bin, range, bytes): (usize, Range<usize>, usize)| {
        let mut items = zeroed_vec::<T>(bytes / size_of::<T>());
        let mut room = cast_slice_mut::<T, u8>(&mut items);
        for records in sheets[range].iter().map(|sheet| sheet.bin(bin)) {
            let place;
            (place, room) = room.split_at_mut(records.len());
            place.copy_from_slice(records);
        }
        Ok((bin, Stored::new(items, disk.as_ref())?))
    };
    job.try_map(Phase::Grouping, pieces, gather)?
        .into_iter()
        .for_each(|(bin, it)| bins[bin].push(it));
    Ok(())
}

/// Each piece of a bin, as the bin, some sheets and their bytes in it.
fn pieces(sheets: &[Sheet], bin: usize) -> Vec<(usize, Range<usize>, usize)> {
    let mut pieces = Vec::<(usize, Range<usize>, usize)>::new();
    for (at, sheet) in sheets.iter().enumerate() {
        match (pieces.last_mut(), sheet.bin(bin).len()) {
            (_, 0) => {}
            (Some((_, range, bytes)), more) if *bytes + more <= PIECE_BYTES => {
                (range.end, *bytes) = (at + 1, *bytes + more);
            }
            (_, bytes) => pieces.push((bin, at..at + 1, bytes)),
        }
    }
    pieces
}
