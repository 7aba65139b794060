//! Where a reader of updates has got to, for a later one to go on from.

use std::fs::File;
use std::sync::Arc;

use rapidgzip_core::ReadAt;
use serde::{Deserialize, Serialize};

use super::order::TimeOrder;
use crate::Error;

/// A file is known by so many bytes at its start, and before the place.
const CHECKED_BYTES: usize = 4 << 10;

/// What [`UpdateReader::resume`](crate::UpdateReader::resume) needs. Its serde form is a stored format.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Bookmark {
    pub(super) is_vouched_for: bool,
    /// That of the list of vertices.
    pub(super) list_checksum: Option<u64>,
    pub(super) order: TimeOrder,
    /// For a long file of plain text.
    pub(super) place: Option<Place>,
    /// For a stream: the lines that show its layout, with the number and the checksum of the updates that
    /// have been given from them.
    pub(super) top: Arc<[u8]>,
    pub(super) given: (usize, u32),
    /// What had come at an interrupt, and had given no updates yet.
    pub(super) unread: Vec<u8>,
    pub(super) advised: Vec<String>,
}

impl Bookmark {
    /// For a reading that began before there were bookmarks, and had got to this time. It goes on with exact
    /// names, and no doubt about the layout refuses it.
    pub fn unrecorded(latest_time: Option<i64>) -> Self {
        let mut bookmark = Self { is_vouched_for: true, ..Self::default() };
        bookmark.order.latest = latest_time;
        bookmark
    }

    /// Whether it comes from [`unrecorded`](Self::unrecorded).
    pub fn has_exact_names(&self) -> bool {
        self.is_vouched_for
    }

    /// Whether a file goes on from here. Otherwise it is read from its start again.
    pub fn is_seekable(&self) -> bool {
        self.place.is_some()
    }

    /// How many updates it holds that have been read, and not given yet.
    pub fn held_updates(&self) -> u64 {
        self.order.is_holding().into()
    }

    /// The [settings](crate::Remedy::settings) that help, if the reading was refused or in doubt here.
    pub fn advised(&self) -> &[String] {
        &self.advised
    }

    pub(super) fn advise(&mut self, error: &Error) {
        self.advised = error.remedies().iter().flat_map(|remedy| remedy.settings.clone()).collect();
    }

    /// What a stream had brought that has given no updates yet, such as half a line. It must go on after that.
    pub fn unread(&self) -> &[u8] {
        &self.unread
    }
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct Place {
    pub offset: u64,
    pub checksum: u32,
    /// The lines, the edges and the other rows before it.
    pub counts: [u64; 3],
}

/// Of the bytes that tell a file, unless it lacks them.
pub(super) fn checksum(file: &File, offset: u64) -> Option<u32> {
    let (mut sum, mut bytes) = (crc32fast::Hasher::new(), [0; CHECKED_BYTES]);
    for start in [0, offset.checked_sub(CHECKED_BYTES as u64)?] {
        (file.read_at(start, &mut bytes).ok()? == CHECKED_BYTES).then(|| sum.update(&bytes))?;
    }
    Some(sum.finalize())
}
