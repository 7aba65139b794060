//! The keys and states of one stage in a checkpoint, which its shards may still be saving.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use crate::error::Error;

/// Some of a shard's keys with their states.
#[derive(Default)]
pub(crate) struct Page {
    pub(crate) bytes: Vec<u8>,
    /// The birth of each key, and where its bytes end.
    pub(crate) entries: Vec<(u64, usize)>,
}

impl Page {
    fn each(&self) -> impl Iterator<Item = (u64, &[u8])> {
        let starts = [0].into_iter().chain(self.entries.iter().map(|&(_, end)| end));
        starts.zip(&self.entries).map(|(start, &(birth, end))| (birth, &self.bytes[start..end]))
    }
}

/// A shard sets it once it has saved every key, and at the latest when it is dropped.
pub(crate) type Promise = OnceLock<Result<Vec<Page>, Error>>;

#[derive(Clone)]
pub(crate) enum SavedKeys {
    #[cfg_attr(not(feature = "checkpoint"), expect(dead_code, reason = "only a file has it"))]
    Whole(Vec<u8>),
    /// One for each shard.
    Promised(Vec<Arc<Promise>>),
}

impl SavedKeys {
    pub(crate) fn wait(&self) -> Result<(), Error> {
        let Self::Promised(shards) = self else { return Ok(()) };
        shards.iter().try_for_each(|shard| shard.wait().as_ref().map(drop).map_err(Error::clone))
    }

    /// Each key followed by its state, oldest first, and so the same for any number of shards.
    pub(crate) fn bytes(&self) -> Result<Cow<'_, [u8]>, Error> {
        self.wait()?;
        let shards = match self {
            Self::Whole(bytes) => return Ok(bytes.into()),
            Self::Promised(shards) => shards,
        };
        let pages = shards.iter().filter_map(|shard| shard.get()?.as_ref().ok()).flatten();
        let mut entries = Vec::with_capacity(pages.clone().map(|page| page.entries.len()).sum());
        let mut bytes = Vec::with_capacity(pages.clone().map(|page| page.bytes.len()).sum());
        entries.extend(pages.flat_map(Page::each));
        // They are a few long runs, which the stable sort merges.
        entries.sort_by_key(|&(birth, _)| birth);
        entries.into_iter().for_each(|(_, entry)| bytes.extend_from_slice(entry));
        Ok(bytes.into())
    }
}

impl PartialEq for SavedKeys {
    fn eq(&self, other: &Self) -> bool {
        self.bytes().ok() == other.bytes().ok()
    }
}

impl Eq for SavedKeys {}
