//! How a reader of updates gets from one state to the next.

use std::mem;
use std::sync::Arc;

use foldhash::HashSet;

use super::order::Disorder;
use super::top::{self, Progress, Top};
use super::{State, UpdateReader, batch};
use crate::layout::{Body, Layout};
use crate::stream::{Opened, Source, decode};
use crate::tally::Tally;
use crate::{Error, Format, Input, Reader};

impl<'a> UpdateReader<'a> {
    /// Adds what arrives next to the batch, and gives the state after it.
    pub(super) fn read(&mut self) -> Result<State<'a>, Error> {
        Ok(match mem::replace(&mut self.state, State::Ended) {
            State::File(input) => self.open(input)?,
            State::Stream(Opened { stream, .. }) => {
                let decoded =
                    decode(crate::Progress::new(None).watch(stream), self.options.encoding);
                let decoded = decoded.map_err(|error| Error::io(&error))?;
                State::Top(
                    Top::new(Source::new(decoded.text), decoded.was_encoded, &self.bookmark).into(),
                )
            }
            State::Top(mut top) => {
                let progress = top.read(
                    (&self.name, &self.options),
                    &mut self.bookmark,
                    &mut self.batch,
                    &mut self.tally,
                );
                match progress? {
                    Progress::Waiting(None) => State::Top(top),
                    Progress::Waiting(Some(doubt)) => {
                        self.bookmark.advise(&doubt);
                        let doubt = doubt.showing(String::new()).in_file(&self.name);
                        self.note(format!("waiting for more lines, since {doubt}"));
                        State::Top(top)
                    }
                    Progress::Settled => {
                        let layout = self
                            .tally
                            .as_ref()
                            .map(|it| Arc::clone(&it.layout))
                            .expect("it has parsed");
                        State::Rows(Reader::of_rest(top.source, layout, &self.options)?.into())
                    }
                    Progress::Ended => self.end()?,
                    Progress::NoRows => {
                        // Its text has been decoded.
                        self.options.encoding = None;
                        let state = self.open(top.into_input(&self.name))?;
                        let given = mem::take(&mut self.bookmark.given);
                        self.bookmark.top = Arc::default();
                        match (self.batch.skip(given.0), &self.tally) {
                            ((_, checksum), Some(tally)) if checksum != given.1 => {
                                return Err(top::misread(&tally.layout));
                            }
                            _ => state,
                        }
                    }
                }
            }
            State::Rows(mut reader) => match self.read_block(&mut reader)? {
                true => State::Rows(reader),
                false => self.end()?,
            },
            State::Ending | State::Ended => State::Ended,
        })
    }

    fn open(&mut self, input: Input<'a>) -> Result<State<'a>, Error> {
        let mut reader = Reader::new([input], &self.options)?;
        let (layout, plain) = reader.open()?;
        self.batch.add_reports(layout.reports_above);
        self.declared_vertices = self.declared_vertices.max(declared_vertices(&layout));
        let (is_markup, plain) = (
            matches!(layout.report.format, Format::Graphml | Format::Gml),
            plain.filter(|_| layout.has_rows()),
        );
        (self.tally, self.plain) = (Some(Tally::new(layout)), plain);
        if !is_markup {
            return Ok(State::Rows(reader.into()));
        }
        // Nodes may be declared anywhere, and count from the start.
        let mut nodes = HashSet::default();
        while self.read_block(&mut reader)? {
            nodes.extend(batch::labels(&self.block.0.parsed));
            self.ahead.push_back(mem::take(&mut self.batch));
        }
        self.declared_vertices = self.declared_vertices.max(nodes.len() as u64);
        Ok(State::Ending)
    }

    /// False at the end.
    fn read_block(&mut self, reader: &mut Reader<'_>) -> Result<bool, Error> {
        let has_block = reader.read(&mut self.block)?;
        self.block.parse();
        let (text, parsed) = (&self.block.0.text, &self.block.0.parsed);
        let has_rows = self.tally.as_ref().is_some_and(|it| it.layout.has_rows());
        if has_block && has_rows && !self.may_block && text.ends_file && !text.records.is_empty() {
            self.last_sure = Some(self.bookmark());
        }
        let (Some(tally), true) = (&mut self.tally, has_block) else { return Ok(false) };
        self.plain.iter_mut().for_each(|(_, offset)| *offset += text.records.len() as u64);
        self.bookmark.unread = mem::take(&mut reader.unread);
        self.batch.add(parsed, tally.lines);
        tally.add(&mut self.block.0.parsed).map(|()| true)
    }

    fn end(&mut self) -> Result<State<'a>, Error> {
        let shortage =
            self.tally.as_ref().map(Tally::end).transpose()?.and_then(|(_, error)| error);
        shortage.map_or(Ok(State::Ending), Err)
    }

    /// Takes from the batch what comes from bad lines, or after one that ends the reading.
    pub(super) fn check(&mut self, is_end: bool) -> Result<(), Error> {
        let are_exact = self.tally.as_ref().is_some_and(|it| it.layout.has_exact_names);
        let (lateness, mut first_late) =
            (self.options.lateness.as_nanos().try_into().unwrap_or(u64::MAX), None);
        let refuse = |Disorder { line, cause, can_be_skipped }| {
            if !(self.options.skip_bad_lines && can_be_skipped) {
                let advice =
                    if can_be_skipped { "; --skip-bad-lines goes on past such lines" } else { "" };
                return Err(Error::malformed(cause + advice).at_line(line));
            }
            self.late_lines += 1;
            if self.late_lines == 1 {
                first_late =
                    Some(format!("{}: line {line}: first skipped line: {cause}", self.name));
            }
            Ok(())
        };
        let in_order = match self.options.time_column {
            None => Ok(()),
            Some(_) if is_end => self.bookmark.order.end(&mut self.batch).map_or(Ok(()), refuse),
            Some(_) => self.bookmark.order.check(&mut self.batch, lateness, refuse),
        };
        let notes =
            self.tally.as_mut().map(|tally| mem::take(&mut tally.notes)).unwrap_or_default();
        notes.into_iter().chain(first_late).for_each(|note| self.note(note));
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
