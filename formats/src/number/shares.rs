//! Merging the numberings of several shares of one input.
//!
//! The merged direct range is the widest of any share, so a direct id never changes. The other names
//! are numbered anew.

use std::mem;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::ids::{Ids, join};
use super::{Numbering, Resolver, check_vertices, stopped_early};
use crate::key::{Key, LongTexts, Stored};
use crate::tally::Tally;
use crate::{Error, Options, Side};

/// So many names are looked up at a time.
const BATCH: usize = 1 << 12;

/// What a numbering has learned from its share.
#[derive(Serialize, Deserialize)]
struct Exported<'a> {
    ids: Ids,
    /// By place.
    #[serde(borrow)]
    names: Vec<Option<(Stored<'a>, Side)>>,
}

/// From the ids of one share to those of the whole input.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Renumbering {
    direct: u32,
    /// For the ids from `direct` on.
    ids: Vec<u32>,
}

impl Renumbering {
    /// Whether no id changes.
    pub fn is_identity(&self) -> bool {
        self.ids.is_empty()
    }

    /// The id that a share's `id` has in the whole input.
    #[inline]
    pub fn apply(&self, id: u32) -> u32 {
        self.ids.get(id.wrapping_sub(self.direct) as usize).copied().unwrap_or(id)
    }
}

impl Numbering {
    /// Starts a numbering for the blocks of a [share](crate::Reader::share).
    ///
    /// Its errors do not know their lines, and it fails if the share ends within a quoted field. After
    /// any error, read the input whole.
    pub fn of_share(options: &Options) -> Self {
        Self { unchecked: Some(Vec::new()), ..Self::new(options) }
    }

    /// Ends the numbering of a share but the first, and gives what that one needs to [merge](Self::merge) it.
    ///
    /// # Errors
    ///
    /// As for [`finish`](Self::finish).
    pub fn export(mut self) -> Result<Vec<u8>, Error> {
        let files = Vec::from_iter(self.take_files()?.into_iter().map(|file| file.1.into_share()));
        self.take_names(postcard::to_stdvec(&files).map_err(garbled)?)
    }

    /// Merges the later shares, in order, into this numbering of the first. It can then
    /// [finish](Self::finish). Gives the renumbering of every share, this one included.
    ///
    /// # Errors
    ///
    /// If the shares are not of one input, or a file has other counts than it states.
    pub fn merge(&mut self, exported: &[Vec<u8>]) -> Result<Vec<Renumbering>, Error> {
        let (mut files, own) = (self.take_files()?, self.take_names(Vec::new())?);
        let mut shares = vec![&own[..]];
        for bytes in exported {
            let (more, names) = postcard::take_from_bytes::<Vec<_>>(bytes).map_err(garbled)?;
            if more.len() != files.len() {
                return Err(Error::mismatch("the shares have different files"));
            }
            files
                .iter_mut()
                .zip(more)
                .for_each(|(file, (counts, remarks))| file.1.append(counts, remarks));
            shares.push(names);
        }
        files.into_iter().try_for_each(|(number, tally)| self.check_file(number, tally))?;
        for share in &shares {
            self.ids.merge(&postcard::take_from_bytes(share).map_err(garbled)?.0);
        }
        let import = |share| self.import(postcard::from_bytes(share).map_err(garbled)?);
        shares.into_iter().map(import).collect()
    }

    fn take_files(&mut self) -> Result<Vec<(usize, Tally)>, Error> {
        let mut files = self.unchecked.take().ok_or_else(stopped_early)?;
        files.sort_by_key(|&(number, _)| number);
        Ok(files)
    }

    /// Adds the names to `bytes` as an [`Exported`], and forgets them.
    fn take_names(&mut self, bytes: Vec<u8>) -> Result<Vec<u8>, Error> {
        self.outcome()?;
        let resolver = mem::replace(&mut self.resolver, Resolver::new());
        let dictionary = resolver.finish(&mem::take(&mut self.table));
        let store = dictionary.filter(|_| self.open.is_empty()).ok_or_else(stopped_early)?.store;
        let names = (0..store.len()).map(|place| store.get(place)).collect();
        postcard::to_extend(&Exported { ids: mem::take(&mut self.ids), names }, bytes)
            .map_err(garbled)
    }

    fn import(&mut self, share: Exported<'_>) -> Result<Renumbering, Error> {
        let (direct, mut ids) = (self.ids.direct, vec![0; share.names.len()]);
        for (names, ids) in share.names.chunks(BATCH).zip(ids.chunks_mut(BATCH)) {
            let (mut keys, mut long) = (Vec::new(), LongTexts::default());
            for (at, name) in names.iter().enumerate() {
                let Some((name, side)) = *name else { continue };
                if let Stored::Integer(number) = name
                    && let Some(id) =
                        join(number, side, self.names.bipartite).filter(|&id| id < direct)
                {
                    self.ids.notice(&[id], direct);
                    ids[at] = id;
                } else {
                    keys.push(Key::of(at, side, name, &mut long));
                }
            }
            self.table = Arc::clone(self.table.newest());
            self.resolver.resolve_keys(&keys, &long, &self.table, direct, ids);
            check_vertices(self.id_bound() as u64)?;
        }
        Ok(Renumbering { direct: share.ids.direct, ids })
    }
}

fn garbled(error: postcard::Error) -> Error {
    Error::mismatch(format!("a share cannot be read: {error}"))
}
