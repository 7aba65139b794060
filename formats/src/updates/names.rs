//! What the names of updates are held to: a list of all vertices, and one spelling for each.

use std::path::Path;

use foldhash::{HashMap, HashSet};

use super::Label;
use super::batch::{Batch, Update, labels};
use crate::number::two_spellings;
use crate::syntax::{excerpt, is_hexadecimal, plain_integer, usual_spelling};
use crate::{Block, Error, Numbering, Options, Reader};

/// Names come and go for ever, so only those of so many updates are all remembered, and so many unusual ones.
const WATCHED_UPDATES: usize = 1 << 16;
const MOST_REMEMBERED: usize = 1 << 18;
const LONGEST_REMEMBERED: usize = 255;

#[derive(Default)]
pub(super) struct Names {
    /// The vertices of a list, which must then be all that there are.
    pub listed: Option<HashSet<Label>>,
    /// How each name was spelled, by its usual spelling.
    spellings: HashMap<Label, Label>,
    has_unusual: bool,
    updates: usize,
}

impl Names {
    /// Gives the notes.
    pub(super) fn read_list(
        &mut self,
        path: &Path,
        options: &Options,
    ) -> Result<Vec<String>, Error> {
        let options = Options { is_live: false, ..options.clone() }.vertices(path);
        let (mut reader, mut numbering) = (Reader::new([], &options)?, Numbering::new(&options));
        let (mut block, listed) = (Block::default(), self.listed.get_or_insert_default());
        while reader.read(&mut block)? {
            block.parse();
            listed
                .extend(labels(&block.0.parsed).into_iter().filter(|it| !it.as_bytes().is_empty()));
            numbering.number(&mut block)?;
        }
        Ok(numbering.finish()?.1.warnings)
    }

    /// Of the list, in any order. It is part of a stored format.
    pub(super) fn checksum(&self) -> Option<u64> {
        Some(
            self.listed
                .as_ref()?
                .iter()
                .map(|name| u64::from(crc32fast::hash(name.as_bytes())))
                .sum(),
        )
    }

    /// Cuts the batch off at the first update that is refused.
    pub(super) fn check(&mut self, batch: &mut Batch, are_exact: bool) -> Result<(), Error> {
        for (at, update) in batch.updates.iter().enumerate() {
            let (Update::Insert(a, b) | Update::Delete(a, b)) = update else { continue };
            self.updates += 1;
            let checked = [a, b].into_iter().try_for_each(|name| {
                if matches!(update, Update::Insert(..)) && self.listed.as_ref().is_some_and(|it| !it.contains(name)) {
                    let cause = format!("`{}` is not in the list of --vertices, which for updates must have every vertex", excerpt(name.as_bytes()));
                    return Err(Error::mismatch(cause));
                }
                if are_exact { Ok(()) } else { self.check_spelling(name) }
            });
            if checked.is_err() {
                batch.updates.truncate(at);
                return checked;
            }
        }
        Ok(())
    }

    #[inline]
    fn check_spelling(&mut self, name: &Label) -> Result<(), Error> {
        let text = name.as_bytes();
        if text.len() > LONGEST_REMEMBERED {
            return Ok(());
        }
        let usual = usual_spelling(text).map(|usual| Label::from(&usual[..]).on_side(name.side()));
        let is_watched = self.updates < WATCHED_UPDATES;
        let may_have_twin = || {
            plain_integer(text.strip_prefix(b"-").unwrap_or(text)).is_some()
                || is_hexadecimal(text)
                || !text.is_ascii()
        };
        self.has_unusual |= usual.is_some();
        if usual.is_none() && !((is_watched || self.has_unusual) && may_have_twin()) {
            return Ok(());
        }
        match self.spellings.get(usual.as_ref().unwrap_or(name)) {
            Some(other) if other != name => return Err(two_spellings(other.as_bytes(), text)),
            None if (is_watched || usual.is_some()) && self.spellings.len() < MOST_REMEMBERED => {
                self.spellings.insert(usual.unwrap_or_else(|| name.clone()), name.clone());
            }
            _ => {}
        }
        Ok(())
    }
}
