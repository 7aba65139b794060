//! What the names of updates are held to: a list of all vertices, and one spelling for each.

use std::path::Path;

use foldhash::{HashMap, HashSet};

use super::Label;
use super::batch::{UpdateBatch, labels};
use crate::syntax::excerpt;
use crate::{Block, Error, Numbering, Options, Reader};

/// Names come and go for ever, so only those in so many bytes are remembered. After that, only whoever
/// holds the graph can compare them.
const WATCHED_BYTES: usize = 64 << 10;

#[derive(Default)]
pub(super) struct UpdateNames {
    /// The vertices of a list, which must then be all that there are.
    pub listed: Option<HashSet<Label>>,
    /// How each name was spelled, by its usual spelling.
    spellings: HashMap<Label, Label>,
    bytes: usize,
}

impl UpdateNames {
    /// Gives the notes.
    pub(super) fn read_list(&mut self, path: &Path, how: &Options) -> Result<Vec<String>, Error> {
        let options = Options { is_live: false, ..how.clone() }.vertices(path);
        let (mut reader, mut numbering) = (Reader::new([], &options)?, Numbering::new(&options));
        let (mut block, listed) = (Block::default(), self.listed.get_or_insert_default());
        while reader.read(&mut block)? {
            block.parse();
            let names = labels(&block.0.parsed).into_iter();
            listed.extend(names.filter(|name| !name.as_bytes().is_empty()));
            numbering.number(&mut block)?;
        }
        Ok(numbering.finish()?.1.warnings)
    }

    /// Of the list, in any order. It is part of a stored format.
    pub(super) fn checksum(&self) -> Option<u64> {
        let names = self.listed.as_ref()?.iter();
        Some(names.map(|name| u64::from(crc32fast::hash(name.as_bytes()))).sum())
    }

    /// Cuts the batch off at the first update that is refused.
    pub(super) fn check(&mut self, batch: &mut UpdateBatch, are_exact: bool) -> Result<(), Error> {
        for at in 0..batch.updates.len() {
            let Some((is_insert, ends)) = batch.updates[at].edge() else { continue };
            let checked = ends.into_iter().try_for_each(|name| {
                if is_insert && self.listed.as_ref().is_some_and(|it| !it.contains(name)) {
                    let name = excerpt(name.as_bytes());
                    let cause = "is not in the list of --vertices, which for updates must have every vertex";
                    return Err(Error::mismatch(format!("`{name}` {cause}")));
                }
                self.bytes += name.as_bytes().len();
                if are_exact || self.bytes > WATCHED_BYTES { Ok(()) } else { self.check_spelling(name) }
            });
            checked.inspect_err(|_| batch.updates.truncate(at))?;
        }
        Ok(())
    }

    fn check_spelling(&mut self, name: &Label) -> Result<(), Error> {
        let usual = name.usual_spelling().unwrap_or_else(|| name.clone());
        let first = self.spellings.entry(usual).or_insert_with(|| name.clone());
        if first == name { Ok(()) } else { Err(first.clash(name)) }
    }
}
