//! From parsed edges to updates that own their names.

use std::path::Path;

use foldhash::HashSet;

use super::{Label, Update};
use crate::parse::{Mark, Parsed};
use crate::syntax::{NULL_WORDS, excerpt, is_rounded, null_warning, rounding_warning};
use crate::{Block, Error, ErrorKind, Input, Numbering, Options, Reader, Side};

/// What has been read and not taken yet, and the totals so far.
#[derive(Default)]
pub(super) struct Batch {
    pub updates: Vec<Update<Label>>,
    /// For each of those but the reports, if times are read.
    pub times: Vec<i64>,
    /// Likewise, if weights are read.
    pub weights: Vec<f64>,
    pub warnings: Vec<String>,
    pub skipped_lines: u64,
    pub declared_vertices: u64,
    /// The vertices of a list, which must then be all that there are.
    listed: Option<HashSet<Label>>,
    has_warned_of_null: bool,
    has_warned_of_rounding: bool,
}

impl Batch {
    /// Adds the updates of a block that has not been numbered. Unless it will be, names that deserve a
    /// warning must be found here.
    pub(super) fn add(&mut self, parsed: &Parsed, file: &str, checks_names: bool) {
        let (mut marks, mut labels) = (parsed.marks.iter().peekable(), labels(parsed));
        let target_side = if parsed.bipartite { Side::Right } else { Side::Left };
        self.updates.reserve(parsed.edges().len() + parsed.marks.len());
        for index in 0..=parsed.edges().len() {
            let mut update: Option<fn(Label, Label) -> Update<Label>> = Some(Update::Insert);
            while let Some((_, mark)) = marks.next_if(|(edge, _)| *edge == index) {
                match mark {
                    Mark::Report => self.updates.push(Update::Report),
                    Mark::Removal => update = Some(Update::Delete),
                    Mark::LoneVertex => update = None,
                }
            }
            if let (Some(a), Some(b), Some(update)) = (labels.next(), labels.next(), update) {
                if checks_names {
                    [&a, &b].into_iter().for_each(|label| self.check_name(label.as_bytes(), file));
                }
                self.updates.push(update(a, b.on_side(target_side)));
                self.times.extend(parsed.times.get(index));
                self.weights.extend(parsed.weights.get(index));
            }
        }
    }

    #[inline]
    fn check_name(&mut self, name: &[u8], file: &str) {
        if let [b'N' | b'n' | b'#' | b'<' | b'-' | b'(', ..] = name
            && !self.has_warned_of_null
            && let Some(word) = NULL_WORDS.iter().find(|word| word.as_bytes() == name)
        {
            self.has_warned_of_null = true;
            self.warnings.push(format!("{file}: {}", null_warning(word)));
        } else if is_rounded(name) && !self.has_warned_of_rounding {
            self.has_warned_of_rounding = true;
            self.warnings.push(format!("{file}: {}", rounding_warning(name)));
        }
    }

    /// Reads the list of vertices that the options name.
    pub(super) fn read_list(&mut self, path: &Path, options: &Options) -> Result<(), Error> {
        let options = options.clone().vertices(path);
        let (mut reader, mut numbering) =
            (Reader::new(None::<Input<'_>>, &options)?, Numbering::new(&options));
        let (mut block, mut listed) = (Block::default(), HashSet::default());
        while reader.read(&mut block)? {
            block.parse();
            listed.extend(labels(&block.0.parsed));
            numbering.number(&mut block)?;
        }
        self.warnings.extend(numbering.finish()?.1.warnings);
        (self.declared_vertices, self.listed) = (listed.len() as u64, Some(listed));
        Ok(())
    }

    /// Cuts the updates off at the first insert of a vertex that the list lacks.
    pub(super) fn check_listed(&mut self) -> Result<(), Error> {
        let Some(listed) = &self.listed else { return Ok(()) };
        let unlisted = self.updates.iter().enumerate().find_map(|(at, update)| match update {
            Update::Insert(a, b) => Some((at, [a, b].into_iter().find(|it| !listed.contains(it))?)),
            _ => None,
        });
        let Some((at, name)) = unlisted else { return Ok(()) };
        let cause = format!(
            "`{}` is not in the list of --vertices, which for updates must have every vertex",
            excerpt(name.as_bytes())
        );
        self.updates.truncate(at);
        Err(Error::new(ErrorKind::Mismatch, cause))
    }
}

/// The name of each end of each edge.
fn labels(parsed: &Parsed) -> impl Iterator<Item = Label> {
    let (mut keys, mut text) = (parsed.keys.iter().peekable(), Vec::new());
    parsed.edges().as_flattened().iter().enumerate().map(move |(end, &id)| {
        let Some(key) = keys.next_if(|key| key.end as usize == end) else {
            return itoa::Buffer::new().format(id >> u32::from(parsed.bipartite)).into();
        };
        text.clear();
        key.write_to(&parsed.long_texts, &mut text);
        text[..].into()
    })
}
