//! The top of a stream, whose lines must be answered before there is a whole sample.
//!
//! All that has arrived is detected and parsed again at each arrival, as a file would be. The updates that were
//! given before must come out the same, so a type may widen, but no row changes its meaning.

use std::io::{Cursor, Read};
use std::mem;
use std::sync::Arc;

use super::batch::UpdateBatch;
use super::bookmark::Bookmark;
use super::{State, UpdateReader};
use crate::detect::{Detector, MAX_ROWS, Origin, RECURRENCE_BYTES, SAMPLE_BYTES};
use crate::layout::{Body, Layout};
use crate::open::{Content, OpenFile};
use crate::parse::{self, Kernel, LineContext, Parsed};
use crate::stream::printed::Border;
use crate::stream::{Decoded, MAX_LINE_BYTES, Source, WholeRecords, too_long};
use crate::syntax::{Dialect, excerpt, is_row, last_line_end, line_at, lines, sign};
use crate::tally::Tally;
use crate::{Error, ErrorKind, Input, Options};

#[derive(Default)]
pub(super) struct Top<'a> {
    source: Source<'a>,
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

#[derive(Clone, Copy)]
enum Resumed {
    Unseen,
    Waiting {
        /// Of the saved lines, those above the data.
        above: u64,
        /// Whether they have a header or a row.
        has_begun: bool,
        dialect: Option<Dialect>,
    },
}

impl<'a> Top<'a> {
    pub(super) fn new(Decoded { text, was_encoded, .. }: Decoded<'a>, saved: &Bookmark) -> Self {
        let (source, mut text) = (Source::new(text), saved.top.to_vec());
        // A last CR would pass for half of a CRLF.
        text.extend(text.ends_with(b"\r").then_some(b'\n'));
        let (earlier_lines, answered) = (lines(&text).count() as u64, text.len());
        let resumed = (text.len() + saved.unread.len() > 0).then_some(Resumed::Unseen);
        Self { source, was_encoded, earlier_lines, answered, text, resumed, ..Self::default() }
    }

    /// Takes the next lines, and gives their updates to the reader, whose tally is that of all the lines so far.
    pub(super) fn read(mut self: Box<Self>, to: &mut UpdateReader<'a>) -> Result<State<'a>, Error> {
        let was_unseen = matches!(self.resumed, Some(Resumed::Unseen));
        let has_ended = !was_unseen && self.arrive(&to.options, &mut to.bookmark)?;
        if self.tried > SAMPLE_BYTES && self.text.len() < 2 * self.tried && !has_ended {
            return Ok(State::Top(self));
        }
        let (was_encoded, is_arriving) = (self.was_encoded, !has_ended);
        let origin = Origin { was_encoded, is_arriving, ..Origin::new(&to.name, &to.options) };
        let layout = detect(&self.text, origin).map(Arc::new);
        let is_no_table = |it: &Arc<Layout>| !it.has_rows() && !matches!(it.body, Body::Empty);
        if Border::find(&self.text).is_some() || layout.as_ref().is_ok_and(is_no_table) {
            return self.read_as_file(to);
        } else if was_unseen {
            let (above, has_begun) =
                layout.as_ref().map_or((0, true), |it| (it.lines_above, it.has_rows()));
            let dialect = match layout.as_deref() {
                Ok(Layout { body: Body::Table(table), .. }) => Some(table.dialect),
                _ => None,
            };
            self.resumed = Some(Resumed::Waiting { above, has_begun, dialect });
        }
        let answered = self.answered;
        let parsed = layout.and_then(|layout| self.parse(&layout, has_ended, to).map(|()| layout));
        let was_skipped = was_unseen && parsed.as_ref().is_err_and(|error| self.blank(error));
        to.bookmark.top = self.text[..self.answered].into();
        let line = parsed.as_ref().err().and_then(Error::line);
        let was_answered =
            line.is_some_and(|it| !was_unseen && self.offset_after(it - 1) < answered);
        match parsed.map_err(|error| error.before_lines(self.earlier_lines)) {
            Err(_) if was_skipped => self.resumed = Some(Resumed::Unseen),
            Err(error) if has_ended || !self.may_pass(&error, was_answered) => return Err(error),
            Err(doubt) if was_answered || doubt.kind() == ErrorKind::Ambiguous => {
                self.tried = self.text.len();
                to.bookmark.advise(&doubt);
                let doubt = doubt.showing(String::new()).in_file(&to.name);
                to.note(format!("waiting for more lines, since {doubt}"));
            }
            Err(_) => self.tried = self.text.len(),
            Ok(_) if has_ended => return to.end(),
            Ok(layout) if layout.is_settled && layout.has_rows() && self.resumed.is_none() => {
                self.source.prepend(&self.text[self.answered..]);
                to.tally
                    .iter_mut()
                    .for_each(|it| it.counts.lines -= self.earlier_lines.min(it.counts.lines));
                return Ok(State::Rows(OpenFile::new(Content::Text(self.source), layout).into()));
            }
            Ok(_) => {}
        }
        Ok(State::Top(self))
    }

    /// Reads the whole stream again, less what was saved and what has been given.
    fn read_as_file(self, to: &mut UpdateReader<'a>) -> Result<State<'a>, Error> {
        let start = self.offset_after(self.earlier_lines);
        let stream = Cursor::new(self.text[start..].to_vec()).chain(self.source);
        // Its text has been decoded.
        to.options.encoding = None;
        let state = to.open(Input::reader(&to.name, stream))?;
        let (count, checksum) = mem::take(&mut to.bookmark.given);
        to.bookmark.top = Arc::default();
        let is_same = to.batch.skip(count).1 == checksum;
        to.tally.as_ref().filter(|_| !is_same).map_or(Ok(state), |it| Err(misread(&it.layout)))
    }

    /// Waits for more lines, and tells whether they are the last.
    fn arrive(&mut self, options: &Options, bookmark: &mut Bookmark) -> Result<bool, Error> {
        let mut arrived = WholeRecords::default();
        self.source.fill_eagerly(&mut arrived, true, last_line_end);
        let is_too_long = self.text.len() >= 2 * MAX_LINE_BYTES;
        if let Some(failure) = arrived.failure.take().or(is_too_long.then(too_long)) {
            bookmark.unread.extend([&self.text[self.answered..], self.source.unread()].concat());
            return Err(failure.at_line(lines(&self.text).count() as u64 + 1 - self.earlier_lines));
        }
        let mut new = arrived.records();
        while let (Some(Resumed::Waiting { above, has_begun, dialect }), false) =
            (self.resumed, new.is_empty())
        {
            let ((line, next), unread) = (line_at(new, 0), mem::take(&mut bookmark.unread));
            let may_be_header =
                has_begun && options.header != Some(false) && !options.is_vouched_for;
            // A writer that has started again repeats its titles and its header, and no longer ends its line.
            let is_saved =
                |line: &[u8]| lines(&self.text).take(above as usize).any(|it| it == line);
            if is_saved(line)
                && (unread.is_empty() || lines(new).find(|it| !it.is_empty()).is_some_and(is_saved))
            {
                (new, self.earlier_lines) = (&new[next..], self.earlier_lines.saturating_sub(1));
                continue;
            } else if unread.is_empty() && may_be_header && is_header(line, options) {
                let line = excerpt(line);
                let cause =
                    format!("`{line}` is a header, and not the one that the state began with");
                return Err(Error::mismatch(cause).at_line(1));
            }
            // One name, or a part of one, may well come twice in a row.
            let has_two = unread.iter().any(|byte| b" \t,;|".contains(byte));
            let is_sent_again = new.starts_with(&unread)
                && (has_two || is_header(line, options))
                && !dialect.is_some_and(|dialect| self.completes(&unread, line, dialect));
            if !is_sent_again {
                self.text.extend(unread);
            }
            self.resumed = None;
        }
        self.text.extend_from_slice(new);
        let is_open = self.text.last().is_some_and(|&last| last != b'\n');
        if is_open && (arrived.ends_file || self.source.is_after_cr) {
            self.text.push(b'\n');
        }
        Ok(arrived.ends_file)
    }

    /// Whether a line is as wide as the last saved row only with `start` before it, as `7 0.5` is after `7 `. A row with
    /// a sign may have any width, but its rest does not start like it.
    fn completes(&self, start: &[u8], line: &[u8], dialect: Dialect) -> bool {
        let width = |line: &[u8]| {
            let mut fields = 0;
            dialect.split(line.trim_ascii(), 0, |_| fields += 1);
            fields
        };
        let is_plain =
            |line: &&[u8]| is_row(line) && sign(line, |it| it == dialect.delimiter).is_none();
        let usual = lines(&self.text).filter(is_plain).last().map(width);
        is_plain(&start)
            && usual == Some(width(&[start, line].concat()))
            && usual != Some(width(line))
    }

    /// Blanks a bad line that an earlier run has skipped, and tells whether the error is about one.
    fn blank(&mut self, error: &Error) -> bool {
        let start = self.offset_after(error.line().map_or(self.earlier_lines, |line| line - 1));
        let text = line_at(&self.text, start).0;
        let is_bad = error.kind() == ErrorKind::Malformed && !text.trim_ascii().is_empty();
        let end = if is_bad { start + text.len() } else { start };
        self.text[start..end].fill(b' ');
        is_bad
    }

    fn offset_after(&self, lines: u64) -> usize {
        (0..lines).fold(0, |at, _| line_at(&self.text, at).1)
    }

    /// Whether more lines could take an error back.
    fn may_pass(&self, error: &Error, was_answered: bool) -> bool {
        let is_about_header = error.remedies().iter().any(|it| it.settings == ["no-header"]);
        let is_full =
            self.text.len() > 2 * SAMPLE_BYTES || lines(&self.text).count() > 2 * MAX_ROWS;
        match error.kind() {
            ErrorKind::Ambiguous => {
                !is_full || (is_about_header && self.text.len() < RECURRENCE_BYTES)
            }
            // The lines may all be titles, or an odd one may have swayed so small a sample.
            ErrorKind::Malformed | ErrorKind::Mismatch => {
                !is_full && (!self.has_edges || was_answered)
            }
            _ => false,
        }
    }

    fn parse(
        &mut self,
        layout: &Arc<Layout>,
        is_all: bool,
        to: &mut UpdateReader<'_>,
    ) -> Result<(), Error> {
        let UpdateReader { bookmark, batch, tally, .. } = to;
        let start = self.offset_after(layout.lines_above);
        let whole = start + layout.last_record_end(&self.text[start..]).unwrap_or(0);
        let end = if is_all { self.text.len() } else { whole };
        let text =
            WholeRecords { buffer: self.text.clone(), records: start..end, ..Default::default() };
        let mut parsed = Parsed::default();
        parse::parse(&text, layout, LineContext::default(), Some(Kernel::best()), &mut parsed);
        batch.add_reports(layout.reports_above);
        batch.add(&parsed, layout.lines_above);
        batch.lines.iter_mut().for_each(|line| *line = line.saturating_sub(self.earlier_lines));
        let (count, is_sound) = (batch.updates.len(), parsed.fault.is_none());
        let all = (count, batch.checksum(count));
        self.has_edges |= !parsed.edges().is_empty();
        if batch.skip(bookmark.given.0) == bookmark.given {
            let sound_lines = layout.lines_above + parsed.counts.lines;
            self.answered = if is_sound { end } else { self.offset_after(sound_lines) };
            bookmark.given = all;
        } else if is_sound || count >= bookmark.given.0 {
            *batch = UpdateBatch::default();
            return Err(misread(layout));
        }
        tally.insert(Tally::new(Arc::clone(layout))).add(&mut parsed)
    }
}

fn detect(text: &[u8], origin: Origin<'_>) -> Result<Layout, Error> {
    Detector::default().text(&mut Source::new(Box::new(text)), origin)
}

/// Whether a line alone has a known pair of names. Those that the options ask for could be any.
fn is_header(line: &[u8], options: &Options) -> bool {
    let options = Options { is_live: true, delimiter: options.delimiter, ..Options::default() };
    let layout = detect(line, Origin::new("", &options));
    layout.is_ok_and(|it| it.report.header.is_some() && it.lines_above > 0)
}

fn misread(layout: &Layout) -> Error {
    Error::ambiguous(format!(
        "the first lines came alone, and the later ones show that they were misread ({}); pass the reading flags, or a file",
        layout.report
    ))
}
