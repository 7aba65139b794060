//! Step 3: all that needs the blocks in order.

mod claim;
mod dictionary;
mod ids;
mod name;
mod names;
mod store;
mod suspects;

use std::fmt;

pub use name::Name;
pub use names::Names;

use self::ids::Ids;
use self::names::Labels;
use crate::block::{Contents, Step};
use crate::layout::{Body, Layout};
use crate::parse::Parsed;
use crate::syntax::excerpt;
use crate::{Block, Error, ErrorKind, Format, MAX_VERTICES, Options, Report};

/// Step 3: gives names their ids, adds up line numbers, and checks what headers declared.
pub struct Numbering {
    ids: Ids,
    labels: Labels,
    bipartite: bool,
    declared: [u64; 2],
    /// Whether a file that is not Pajek has named a vertex.
    has_plain_names: bool,
    /// The file whose last block has not come yet.
    file: Option<FileTally>,
    /// The start of a record that the last block ended in.
    unfinished_record: Vec<u8>,
    report: Report,
    failure: Option<Error>,
}

#[derive(Default)]
struct FileTally {
    lines: u64,
    edges: u64,
    /// Rows that gave no edge: bad ones, and those with a missing value.
    other_rows: u64,
    /// The first of each kind, with its line.
    remarks: [Option<(u64, String)>; 3],
}

impl Numbering {
    /// Starts a numbering for the blocks of a [`Reader`](crate::Reader) with the same options.
    pub fn new(options: &Options) -> Self {
        Self {
            ids: Ids::default(),
            labels: Labels::default(),
            bipartite: options.bipartite,
            declared: [0; 2],
            has_plain_names: false,
            file: None,
            unfinished_record: Vec::new(),
            report: Report::default(),
            failure: None,
        }
    }

    /// Completes the block's [edges](Block::edges). Every block must come here, in the order in
    /// which they were read. One that has not been parsed is parsed first.
    ///
    /// # Errors
    ///
    /// The earliest fault in the input. Every later call repeats it.
    pub fn number(&mut self, block: &mut Block) -> Result<(), Error> {
        block.parse();
        if self.failure.is_none() {
            block.follow(&mut self.unfinished_record);
        }
        let Contents { text, origin, parsed, step, .. } = &mut *block.0;
        if let (None, Step::Parsed, Some((layout, _))) = (&self.failure, *step, origin) {
            match self.take(layout, parsed, text.ends_file) {
                Ok(()) => *step = Step::Numbered,
                Err(error) => self.failure = Some(error.in_file(&layout.report.name)),
            }
        }
        self.failure.clone().map_or(Ok(()), Err)
    }

    /// Every id so far is below this.
    pub fn id_bound(&self) -> usize {
        self.ids.bound()
    }

    /// Ends the numbering.
    ///
    /// # Errors
    ///
    /// If a block failed, or the last one of a file never came.
    pub fn finish(self) -> Result<(Names, Report), Error> {
        let Self { ids, labels, bipartite, declared, mut report, .. } = self;
        if let Some(failure) = self.failure {
            return Err(failure);
        }
        if self.file.is_some() {
            return Err(Error::new(ErrorKind::Io, "reading stopped before the end of the input"));
        }
        report.warnings.extend(suspects::warnings(&ids, bipartite));
        let (direct, store) = (ids.direct.into(), ids.dictionary.store);
        Ok((Names { direct, store, labels, bipartite, declared }, report))
    }

    fn take(&mut self, layout: &Layout, parsed: &mut Parsed, ends_file: bool) -> Result<(), Error> {
        let mut file = match self.file.take() {
            Some(file) => file,
            None => self.begin(layout)?,
        };
        self.take_labels(parsed).map_err(|error| error.after_lines(file.lines))?;
        if let Some(fault) = parsed.fault.take() {
            return Err(fault.after_lines(file.lines));
        }
        self.ids.assign(parsed, self.bipartite)?;

        let tally = parsed.tally;
        let edges = parsed.edges().len() as u64 - tally.lone_vertices;
        for (first, remark) in file.remarks.iter_mut().zip(&mut parsed.remarks) {
            if let (None, Some(remark)) = (&first, remark.take()) {
                *first = Some((file.lines + remark.line, remark.text));
            }
        }
        file.lines += tally.lines;
        file.edges += edges;
        file.other_rows += tally.skipped_lines + tally.lone_vertices;
        self.report.edges_read += edges;
        self.report.skipped_lines += tally.skipped_lines;
        if ends_file {
            self.end(layout, file)
        } else {
            self.file = Some(file);
            Ok(())
        }
    }

    fn begin(&mut self, layout: &Layout) -> Result<FileTally, Error> {
        if !layout.lists_vertices() {
            self.report.files.push(layout.report.clone());
        }
        self.report.warnings.extend_from_slice(&layout.warnings);
        if !matches!(layout.body, Body::Empty) {
            self.bipartite = layout.report.bipartite;
            self.has_plain_names |= layout.report.format != Format::Pajek;
            self.check_labels_stand_alone()?;
        }
        let sides = 1 + usize::from(self.bipartite);
        for (all, &own) in self.declared.iter_mut().zip(&layout.declared).take(sides) {
            *all = own.max(*all);
        }
        if self.declared[0] + self.declared[1] > MAX_VERTICES {
            return Err(Error::new(
                ErrorKind::Limit,
                format!("there are more than {MAX_VERTICES} vertices"),
            ));
        }
        Ok(FileTally { lines: layout.lines_above, ..FileTally::default() })
    }

    fn end(&mut self, layout: &Layout, mut file: FileTally) -> Result<(), Error> {
        file.remarks.sort();
        for (line, text) in file.remarks.into_iter().flatten() {
            self.report.warnings.push(format!("{}: line {line}: {text}", layout.report.name));
        }
        self.report.warnings.extend(claim::check(layout, file.edges, file.other_rows)?);
        self.report.warnings.extend(claim::doubt_counts(layout, file.edges));
        Ok(())
    }

    fn take_labels(&mut self, parsed: &Parsed) -> Result<(), Error> {
        for label in &parsed.labels {
            let text = &parsed.names[label.text.clone()];
            let first = self.labels.insert(label.number, text);
            if first != text {
                let (number, first, text) = (label.number, excerpt(first), excerpt(text));
                let cause =
                    format!("vertex {number} is labelled `{text}`, but was `{first}` before");
                return Err(Error::new(ErrorKind::Mismatch, cause).at_line(label.line));
            }
        }
        self.check_labels_stand_alone()
    }

    /// Beside labels, a name in another file could mean a label or a number.
    fn check_labels_stand_alone(&self) -> Result<(), Error> {
        if self.has_plain_names && !self.labels.is_empty() {
            let cause = "a Pajek file with labels cannot be one graph with files of another format";
            return Err(Error::new(ErrorKind::Mismatch, cause));
        }
        Ok(())
    }
}

impl fmt::Debug for Numbering {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Numbering")
            .field("id_bound", &self.id_bound())
            .field("report", &self.report)
            .finish_non_exhaustive()
    }
}
