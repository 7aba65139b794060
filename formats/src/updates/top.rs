//! The top of a stream of updates, from which its layout is detected.
//!
//! A file is detected from the same sample as in a batch job. A stream may pause after its first
//! line, which must be answered, so it is detected from what has arrived. Its top is then kept until
//! the sample is full, and detected again to check that first reading.

use std::io::{BufReader, Cursor};
use std::mem;

use crate::detect::{Detector, SAMPLE_BYTES, Start};
use crate::layout::{Body, Layout};
use crate::stream::arrivals::Arrivals;
use crate::stream::printed::{Frame, Unframed};
use crate::stream::{MAX_LINE_BYTES, Source, too_long};
use crate::syntax::{BOM, is_comment, line_at, lines, sign, trim};
use crate::{Error, Format, Options};

const DELIMITERS: &[u8] = b",;|";

pub(super) struct StreamSample {
    name: String,
    pub(super) options: Options,
    /// Whole lines, each with a line feed.
    text: Vec<u8>,
    lines: u64,
    /// Where the first line starts that is no comment, no `?` and not blank.
    first_row: Option<usize>,
    /// So many lines are known to come without a wait.
    lines_at_hand: u64,
    frame: Option<Frame>,
    /// The `?` above the first edge that have not been passed on yet.
    pub(super) reports: usize,
}

pub(super) enum Detected {
    /// More lines must come.
    NotYet,
    Table(Box<Layout>),
    OtherFormat,
}

impl StreamSample {
    pub(super) fn new(name: &str, options: &Options) -> Self {
        let (name, options) = (name.to_owned(), options.clone());
        Self {
            name,
            options,
            text: Vec::new(),
            lines: 0,
            first_row: None,
            lines_at_hand: 0,
            frame: None,
            reports: 0,
        }
    }

    /// Takes the next lines to arrive, and detects what it can.
    pub(super) fn read(&mut self, arrivals: &mut Arrivals<'_>) -> Result<Detected, Error> {
        let (start, may_block) = (self.text.len(), arrivals.may_block);
        let arrived = arrivals.lines().map_err(|error| error.or_at_line(self.lines + 1))?;
        let has_ended = arrived.is_none();
        self.add(arrived.unwrap_or_default());
        if self.text.len() >= 2 * MAX_LINE_BYTES {
            return Err(too_long().at_line(self.lines));
        }
        let is_arriving = !has_ended && !self.is_full();
        if is_arriving && (!may_block || self.lines < self.lines_at_hand) {
            return Ok(Detected::NotYet);
        }
        if is_arriving
            && may_block
            && self.lines_at_hand == 0
            && !lines(&self.text[start..]).any(|line| self.is_row(line))
        {
            self.take_reports(start, u64::MAX);
            return Ok(Detected::NotYet);
        }
        if self.frame.is_none()
            && let Some(frame) = Frame::find(&self.text)
        {
            let text = BufReader::new(arrivals.take_text(mem::take(&mut self.text)));
            arrivals.replace_text(Box::new(Unframed::new(text, frame.clone())));
            (self.lines_at_hand, self.lines) = (self.lines, 0);
            (self.frame, self.first_row) = (Some(frame), None);
            return Ok(Detected::NotYet);
        }
        self.lines_at_hand = 0;
        let Some(layout) = self.detect(is_arriving)? else { return Ok(Detected::OtherFormat) };
        if has_ended || lines(self.below(&layout)).any(|line| self.is_row(line)) {
            self.take_reports(0, layout.lines_above);
            return Ok(Detected::Table(Box::new(layout)));
        }
        self.take_reports(0, u64::MAX);
        Ok(Detected::NotYet)
    }

    pub(super) fn add(&mut self, text: &[u8]) {
        for line in lines(text).map(|line| line.strip_prefix(BOM).unwrap_or(line)) {
            if self.first_row.is_none() && self.is_row(line) {
                self.first_row = Some(self.text.len());
            }
            self.text.extend_from_slice(line);
            self.text.push(b'\n');
            self.lines += 1;
        }
    }

    /// Whether more lines would not change the detection.
    pub(super) fn is_full(&self) -> bool {
        self.first_row.is_some_and(|first| self.text.len() - first > 2 * SAMPLE_BYTES)
    }

    pub(super) fn take_text(&mut self) -> Vec<u8> {
        mem::take(&mut self.text)
    }

    /// The lines that a layout leaves to its parser.
    pub(super) fn below(&self, layout: &Layout) -> &[u8] {
        &self.text[(0..layout.lines_above).fold(0, |at, _| line_at(&self.text, at).1)..]
    }

    /// The warnings that more lines have added to a first reading.
    pub(super) fn check(&self, first: &Layout, has_ended: bool) -> Vec<String> {
        let summary = |layout: &Layout| match &layout.body {
            Body::Table(table) => Some((
                table.dialect.delimiter,
                table.selection.ends.clone(),
                table.selection.operation,
                layout.lines_above,
            )),
            _ => None,
        };
        let doubt = match self.detect(!has_ended && !self.is_full()) {
            Ok(Some(layout)) if summary(&layout) == summary(first) => {
                return layout
                    .warnings
                    .into_iter()
                    .filter(|it| !first.warnings.contains(it))
                    .collect();
            }
            Ok(Some(layout)) => format!("they read as {}", layout.report),
            Ok(None) => "they are no table".into(),
            Err(error) => error.to_string(),
        };
        vec![format!(
            "{}: the first lines came alone, and the later ones suggest that they were misread: {doubt}; pass the reading flags, or a file",
            self.name
        )]
    }

    /// Detects the rows without their signs. Nothing if they are no table.
    fn detect(&self, is_arriving: bool) -> Result<Option<Layout>, Error> {
        let (mut text, mut options) = (Vec::with_capacity(self.text.len()), self.options.clone());
        for line in lines(&self.text) {
            let sign = self.sign(line);
            if sign.is_some() {
                // Signs are found in no other format, so nothing else needs to be ruled out.
                options.format.get_or_insert(Format::Edges);
            }
            text.extend_from_slice(match sign {
                _ if self.is_report(line) => b"",
                // After a sign, `#` starts a name and no comment.
                Some((_, len)) if is_comment(&line[len..]) => &trim(&line[len..])[1..],
                Some((_, len)) => &line[len..],
                None => line,
            });
            text.push(b'\n');
        }
        let first_row = self.first_row.map(|at| line_at(&self.text, at).0);
        let detect = |options: &Options| {
            let source = &mut Source::new(Box::new(Cursor::new(&text)));
            let header_line = self.frame.as_ref().and_then(|frame| frame.header_line);
            Detector::updates(Start { name: &self.name, source, options, header_line }, is_arriving)
        };
        let layout = detect(&options)?;
        // A row with a sign is neither a header nor a title, whatever it looks like.
        let is_signed = |line: &[u8]| self.sign(line).is_some() && !self.is_report(line);
        let has_skipped_one =
            |layout: &Layout| lines(&self.text).take(layout.lines_above as usize).any(is_signed);
        let is_doubted =
            |layout: &Layout| !layout.warnings.is_empty() && first_row.is_some_and(is_signed);
        if layout.as_ref().is_some_and(|layout| has_skipped_one(layout) || is_doubted(layout)) {
            return detect(&Options { has_no_titles: true, ..options.header(false) });
        }
        Ok(layout)
    }

    fn is_delimiter(&self, byte: u8) -> bool {
        self.options.delimiter.map_or(DELIMITERS.contains(&byte), |delimiter| byte == delimiter)
    }

    fn sign(&self, line: &[u8]) -> Option<(u8, usize)> {
        let is_null = |sign: u8| self.options.nulls.iter().any(|null| *null == [sign]);
        sign(line, |byte| self.is_delimiter(byte))
            .filter(|&(sign, _)| sign == b'?' || !is_null(sign))
    }

    fn is_blank(&self, row: &[u8]) -> bool {
        row.iter().all(|&byte| byte.is_ascii_whitespace() || self.is_delimiter(byte))
    }

    fn is_report(&self, line: &[u8]) -> bool {
        matches!(self.sign(line), Some((b'?', len)) if self.is_blank(&line[len..]))
    }

    fn is_row(&self, line: &[u8]) -> bool {
        !is_comment(line) && !self.is_blank(line) && !self.is_report(line)
    }

    /// Counts and blanks the `?` among so many lines from `at` on.
    fn take_reports(&mut self, mut at: usize, lines: u64) {
        for _ in 0..lines.min(self.lines) {
            let (line, next) = line_at(&self.text, at);
            if self.is_report(line) {
                self.reports += 1;
                self.text[at..next - 1].fill(b' ');
            } else if next == at {
                break;
            }
            at = next;
        }
    }
}
