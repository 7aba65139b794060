//! How a reader of updates gets from one state to the next.

use std::mem;
use std::sync::Arc;

use foldhash::HashSet;

use super::order::Disorder;
use super::top::Top;
use super::{State, UpdateReader, batch};
use crate::layout::{Body, Layout};
use crate::open::{Content, OpenFile, Opener};
use crate::select::SKIP_ADVICE;
use crate::stream::{Progress, decode};
use crate::tally::Tally;
use crate::{Error, Format, Input};

impl<'a> UpdateReader<'a> {
    /// Adds what arrives next to the batch, and gives the state after it.
    pub(super) fn read(&mut self) -> Result<State<'a>, Error> {
        Ok(match mem::take(&mut self.state) {
            State::File(input) => self.open(input)?,
            State::Stream(stream) => {
                let stream = Progress::new(None).watch(stream);
                let decoded = decode(stream, self.options.encoding).map_err(Error::io)?;
                State::Top(Top::new(decoded, &self.bookmark).into())
            }
            State::Top(top) => top.read(self)?,
            State::Rows(mut file) => match self.read_block(&mut file)? {
                true => State::Rows(file),
                false => self.end()?,
            },
            State::Ending if let Some(batch) = self.ahead.pop_front() => {
                self.batch = batch;
                State::Ending
            }
            State::Ending | State::Ended => {
                if self.bookmark.order.is_holding() {
                    self.last_sure = Some(self.bookmark());
                }
                State::Ended
            }
        })
    }

    pub(super) fn open(&mut self, input: Input<'a>) -> Result<State<'a>, Error> {
        let mut file = Opener::new(&self.options, Progress::new(None)).open(input, false, 0)?;
        let (layout, offset) = (Arc::clone(&file.layout), file.plain.take().map(|held| held.start));
        self.batch.add_reports(layout.reports_above);
        self.declared_vertices = self.declared_vertices.max(declared_vertices(&layout));
        let is_markup = matches!(layout.report.format, Format::Graphml | Format::Gml);
        self.plain = file.file.take().zip(offset).filter(|_| layout.has_rows());
        self.tally = Some(Tally::new(layout));
        if !is_markup {
            return Ok(State::Rows(file.into()));
        }
        // Nodes may be declared anywhere, and count from the start.
        let (mut nodes, mut has_more) = (HashSet::default(), true);
        while has_more {
            has_more = self.read_block(&mut file)?;
            nodes.extend(batch::labels(&self.block.0.parsed));
            self.ahead.push_back(mem::take(&mut self.batch));
        }
        self.declared_vertices = self.declared_vertices.max(nodes.len() as u64);
        Ok(State::Ending)
    }

    /// False for the last. Rows come as soon as they have arrived.
    fn read_block(&mut self, file: &mut OpenFile<'_>) -> Result<bool, Error> {
        let (block, layout) = (&mut *self.block.0, &file.layout);
        if let (Content::Text(source), true) = (&mut file.content, layout.has_rows()) {
            block.begin(layout, file.position);
            source
                .fill_eagerly(&mut block.text, self.may_block, |text| layout.last_record_end(text));
            let (len, is_last) = (block.text.records.len() as u64, block.text.ends_file);
            if is_last && len > 0 && !self.may_block {
                self.last_sure = Some(self.bookmark());
            }
            self.plain.iter_mut().for_each(|(_, offset)| *offset += len);
            self.bookmark.unread = if is_last { source.unread().into() } else { Vec::new() };
        } else {
            file.read(block, self.options.bytes_per_block(), &Progress::new(None));
        }
        self.block.parse();
        let (block, tally) = (&mut *self.block.0, self.tally.as_mut().expect("the file is open"));
        self.batch.add(&block.parsed, tally.counts.lines);
        tally.add(&mut block.parsed).map(|()| !block.text.ends_file)
    }

    pub(super) fn end(&mut self) -> Result<State<'a>, Error> {
        let (_, shortage) = self.tally.as_ref().map_or(Ok((0, None)), Tally::end)?;
        shortage.map_or(Ok(State::Ending), Err)
    }

    /// Takes from the batch what comes from bad lines, or after one that ends the reading.
    pub(super) fn check(&mut self, is_end: bool) -> Result<(), Error> {
        let are_exact = self.allows_two_spellings();
        let lateness = self.options.lateness.as_nanos().try_into().unwrap_or(u64::MAX);
        let mut notes = Vec::from_iter(self.tally.iter().flat_map(Tally::notes));
        let refuse = |Disorder { line, cause, can_be_skipped }| {
            let advice = if can_be_skipped { SKIP_ADVICE } else { "" };
            if !(self.options.skip_bad_lines && can_be_skipped) {
                return Err(Error::malformed(cause + advice).at_line(line));
            } else if self.late_lines == 0 {
                notes.push(format!("{}: line {line}: first skipped line: {cause}", self.name));
            }
            self.late_lines += 1;
            Ok(())
        };
        let in_order = match self.options.time_column {
            None => Ok(()),
            Some(_) if is_end => self.bookmark.order.end(&mut self.batch).map_or(Ok(()), refuse),
            Some(_) => self.bookmark.order.check(&mut self.batch, lateness, refuse),
        };
        notes.into_iter().for_each(|note| self.note(note));
        self.names.check(&mut self.batch, are_exact).and(in_order)
    }
}

fn declared_vertices(layout: &Layout) -> u64 {
    match (&layout.body, layout.declared) {
        (Body::Matrix(matrix), _) if !layout.report.bipartite => matrix.names.len() as u64,
        (_, [sources, targets]) if layout.report.bipartite => {
            sources + targets - layout.targets_after
        }
        (_, [vertices, _]) => vertices,
    }
}
