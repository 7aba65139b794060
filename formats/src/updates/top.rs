//! The top of a stream, whose lines must be answered before there is a whole sample.
//!
//! All that has arrived is detected and parsed again at each arrival, as a file would be. The updates that were
//! given before must come out the same, so a type may widen, but no row changes its meaning.

use std::io::{Cursor, Read};
use std::sync::Arc;

use super::batch::Batch;
use super::bookmark::Bookmark;
use crate::detect::{Detector, MAX_ROWS, Origin, RECURRENCE_BYTES, SAMPLE_BYTES};
use crate::layout::{Body, Layout};
use crate::parse::{self, Kernel, Parsed, Position};
use crate::stream::printed::Frame;
use crate::stream::{MAX_LINE_BYTES, Source, Text, too_long};
use crate::syntax::{excerpt, last_line_end, line_at, lines};
use crate::tally::Tally;
use crate::{Error, ErrorKind, Input, Options};

pub(super) struct Top<'a> {
    pub source: Source<'a>,
    was_encoded: bool,
    /// Whole lines, unless the stream has ended.
    text: Vec<u8>,
    /// The lines that came in earlier runs, which messages do not count.
    earlier_lines: u64,
    /// The saved text has yet to be looked at, or else the first lines after it have yet to come.
    resumed: Option<Resumed>,
    /// The length of the text when it was last found wanting.
    tried: usize,
    /// How much of it has given its updates.
    answered: usize,
    has_edges: bool,
}

#[derive(PartialEq)]
enum Resumed {
    Unseen,
    /// With so many saved lines above the data.
    Waiting(u64),
}

pub(super) enum Progress {
    /// With the reason, if the lines so far would be refused as a file.
    Waiting(Option<Error>),
    /// The rest of the source has rows of this layout.
    Settled,
    Ended,
    /// It must be read as a file is.
    NoRows,
}

impl<'a> Top<'a> {
    pub(super) fn new(source: Source<'a>, was_encoded: bool, saved: &Bookmark) -> Self {
        let (text, resumed) = (
            saved.top.to_vec(),
            (saved.top.len() + saved.unread.len() > 0).then_some(Resumed::Unseen),
        );
        Self {
            source,
            was_encoded,
            earlier_lines: lines(&text).count() as u64,
            answered: text.len(),
            text,
            resumed,
            tried: 0,
            has_edges: false,
        }
    }

    /// The whole stream again, less what was saved.
    pub(super) fn into_input(self, name: &str) -> Input<'a> {
        let start = self.offset_after(self.earlier_lines);
        Input::reader(name, Cursor::new(self.text[start..].to_vec()).chain(self.source))
    }

    /// Waits for more lines, and tells whether they are the last.
    fn arrive(&mut self, options: &Options, bookmark: &mut Bookmark) -> Result<bool, Error> {
        let mut arrived = Text::default();
        self.source.fill_eagerly(&mut arrived, true, last_line_end);
        let mut new = arrived.records();
        if let Some(failure) =
            arrived.failure.clone().or((self.text.len() >= 2 * MAX_LINE_BYTES).then(too_long))
        {
            bookmark.unread.extend([&self.text[self.answered..], self.source.unread()].concat());
            return Err(failure.at_line(lines(&self.text).count() as u64 + 1 - self.earlier_lines));
        }
        if let Some(Resumed::Waiting(above)) = self.resumed {
            // A writer that has started again repeats its titles and its header, and no longer ends its line.
            while !new.is_empty()
                && lines(&self.text).take(above as usize).any(|line| line == line_at(new, 0).0)
            {
                (new, self.earlier_lines) =
                    (&new[line_at(new, 0).1..], self.earlier_lines.saturating_sub(1));
                bookmark.unread.clear();
            }
            if !new.is_empty() {
                let unread = std::mem::take(&mut bookmark.unread);
                // One name, or a part of one, may well come twice in a row.
                let comes_again =
                    new.starts_with(&unread) && unread.iter().any(|byte| b" \t,;|".contains(byte));
                if unread.is_empty()
                    && options.header != Some(false)
                    && !options.is_vouched_for
                    && is_header(line_at(new, 0).0, options)
                {
                    let cause = format!(
                        "`{}` is a header, and not the one that the state began with",
                        excerpt(line_at(new, 0).0)
                    );
                    return Err(Error::mismatch(cause).at_line(1));
                }
                self.text.extend(if comes_again { Vec::new() } else { unread });
                self.resumed = None;
            }
        }
        self.text.extend_from_slice(new);
        if self
            .text
            .last()
            .is_some_and(|&last| last != b'\n' && (arrived.ends_file || self.source.is_after_cr))
        {
            self.text.push(b'\n');
        }
        Ok(arrived.ends_file)
    }

    /// Takes the next lines, and gives their updates to `batch`. `tally` is that of all the lines so far.
    pub(super) fn read(
        &mut self,
        (name, options): (&str, &Options),
        bookmark: &mut Bookmark,
        batch: &mut Batch,
        tally: &mut Option<Tally>,
    ) -> Result<Progress, Error> {
        let has_ended = self.resumed != Some(Resumed::Unseen) && self.arrive(options, bookmark)?;
        if self.tried > SAMPLE_BYTES && self.text.len() < 2 * self.tried && !has_ended {
            return Ok(Progress::Waiting(None));
        } else if Frame::find(&self.text).is_some() {
            return Ok(Progress::NoRows);
        }
        let layout = self.detect(name, options, !has_ended).map(Arc::new);
        if layout.as_ref().is_ok_and(|it| !it.has_rows() && !matches!(it.body, Body::Empty)) {
            return Ok(Progress::NoRows);
        }
        let was_unseen = self.resumed == Some(Resumed::Unseen);
        if was_unseen {
            self.resumed = Some(Resumed::Waiting(layout.as_ref().map_or(0, |it| it.lines_above)));
        }
        let parsed =
            layout.and_then(|layout| self.parse(&layout, has_ended, bookmark, batch, tally));
        let is_settled =
            tally.as_ref().is_some_and(|it| it.layout.is_settled && it.layout.has_rows())
                && self.resumed.is_none();
        let progress = match parsed {
            // An earlier run has skipped this line.
            Err(error)
                if was_unseen
                    && error.kind() == ErrorKind::Malformed
                    && self.blank(error.line()) =>
            {
                self.resumed = Some(Resumed::Unseen);
                Progress::Waiting(None)
            }
            Err(error) if has_ended || !self.may_pass(&error) => {
                bookmark.top = self.text[..self.answered].into();
                return Err(error.before_lines(self.earlier_lines));
            }
            Err(error) => {
                self.tried = self.text.len();
                Progress::Waiting(
                    Some(error.before_lines(self.earlier_lines))
                        .filter(|it| it.kind() == ErrorKind::Ambiguous),
                )
            }
            Ok(_) if has_ended => Progress::Ended,
            Ok(end) if is_settled => {
                self.source.prepend(&self.text.split_off(end));
                tally.iter_mut().for_each(|it| it.lines -= self.earlier_lines.min(it.lines));
                Progress::Settled
            }
            Ok(_) => Progress::Waiting(None),
        };
        bookmark.top = self.text[..self.answered].into();
        Ok(progress)
    }

    fn detect(&self, name: &str, options: &Options, is_arriving: bool) -> Result<Layout, Error> {
        let origin =
            Origin { name, was_encoded: self.was_encoded, is_arriving, ..Origin::default() };
        Detector::default().text(&mut Source::new(Box::new(&self.text[..])), options, origin)
    }

    /// Tells whether there was anything on that line.
    fn blank(&mut self, line: Option<u64>) -> bool {
        let start = self.offset_after(line.map_or(self.earlier_lines, |line| line - 1));
        let text = line_at(&self.text, start).0;
        let (end, had_text) = (start + text.len(), !text.trim_ascii().is_empty());
        self.text[start..end].fill(b' ');
        had_text
    }

    fn offset_after(&self, lines: u64) -> usize {
        (0..lines).fold(0, |at, _| line_at(&self.text, at).1)
    }

    /// Whether more lines could take an error back.
    fn may_pass(&self, error: &Error) -> bool {
        let is_about_header = error.remedies().iter().any(|it| it.settings == ["no-header"]);
        let is_full =
            self.text.len() > 2 * SAMPLE_BYTES || lines(&self.text).count() > 2 * MAX_ROWS;
        match error.kind() {
            ErrorKind::Ambiguous => {
                !is_full || (is_about_header && self.text.len() < RECURRENCE_BYTES)
            }
            // The lines may all be titles.
            ErrorKind::Malformed | ErrorKind::Mismatch => !is_full && !self.has_edges,
            _ => false,
        }
    }

    /// Gives where the whole records end.
    fn parse(
        &mut self,
        layout: &Arc<Layout>,
        has_ended: bool,
        bookmark: &mut Bookmark,
        batch: &mut Batch,
        tally: &mut Option<Tally>,
    ) -> Result<usize, Error> {
        let start = self.offset_after(layout.lines_above);
        let end = if has_ended {
            self.text.len()
        } else {
            start + layout.last_record_end(&self.text[start..]).unwrap_or(0)
        };
        let (text, mut parsed) = (
            Text { buffer: self.text.clone(), records: start..end, ..Text::default() },
            Parsed::default(),
        );
        parse::parse(&text, layout, Position::default(), Some(Kernel::best()), &mut parsed);
        batch.add_reports(layout.reports_above);
        batch.add(&parsed, layout.lines_above);
        batch.lines.iter_mut().for_each(|line| *line = line.saturating_sub(self.earlier_lines));
        let (all, is_sound) =
            ((batch.updates.len(), batch.checksum(batch.updates.len())), parsed.fault.is_none());
        self.has_edges |= !parsed.edges().is_empty();
        let counted = tally.insert(Tally::new(Arc::clone(layout)));
        if batch.skip(bookmark.given.0) == bookmark.given {
            bookmark.given = all;
            self.answered = if is_sound {
                end
            } else {
                self.offset_after(layout.lines_above + parsed.counts.lines)
            };
        } else if is_sound || all.0 >= bookmark.given.0 {
            *batch = Batch::default();
            return Err(misread(layout));
        }
        counted.add(&mut parsed).map(|()| end)
    }
}

/// Whether a line alone has a known pair of names. Those that the options ask for could be any.
fn is_header(line: &[u8], options: &Options) -> bool {
    let options = Options { is_live: true, delimiter: options.delimiter, ..Options::default() };
    let source = &mut Source::new(Box::new(line));
    let layout = Detector::default().text(source, &options, Origin::default());
    layout.is_ok_and(|it| it.report.header.is_some() && it.lines_above > 0)
}

pub(super) fn misread(layout: &Layout) -> Error {
    let cause = format!(
        "the first lines came alone, and the later ones show that they were misread ({}); pass the reading flags, or a file",
        layout.report
    );
    Error::mismatch(cause)
}
