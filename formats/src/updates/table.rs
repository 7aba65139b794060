//! The rows of a table of updates, parsed as they arrive.

use super::Batch;
use super::top::StreamSample;
use crate::Error;
use crate::layout::Layout;
use crate::parse::{self, Kernel, Parsed, Position, REMARK_KINDS};
use crate::stream::{MAX_LINE_BYTES, Text, too_long};

pub(super) struct Rows {
    layout: Layout,
    /// Kept while the layout rests on fewer lines than a file's would.
    top: Option<StreamSample>,
    /// After its records comes the start of one whose quoted field has not ended yet.
    text: Text,
    parsed: Parsed,
    lines: u64,
    /// The kinds of remark that have been made.
    has_remarked: [bool; REMARK_KINDS],
}

impl Rows {
    /// Parses the rows that the top already holds.
    pub(super) fn start(
        layout: Layout,
        top: StreamSample,
        batch: &mut Batch,
    ) -> Result<Self, Error> {
        batch.warnings.extend_from_slice(&layout.warnings);
        let text = Text { buffer: top.below(&layout).to_vec(), ..Text::default() };
        let (top, lines) = (Some(top).filter(|top| !top.is_full()), layout.lines_above);
        let mut rows = Self {
            layout,
            top,
            text,
            parsed: Parsed::default(),
            lines,
            has_remarked: Default::default(),
        };
        rows.take(Some(b""), batch)?;
        Ok(rows)
    }

    pub(super) fn next_line(&self) -> u64 {
        self.lines + 1
    }

    /// Parses more lines, or what is left at the end.
    pub(super) fn take(&mut self, lines: Option<&[u8]>, batch: &mut Batch) -> Result<(), Error> {
        let Self { layout, text, parsed, .. } = self;
        let (held, new) = (text.buffer.len(), lines.unwrap_or_default());
        if let Some(top) = &mut self.top {
            top.add(new);
        }
        if let Some(top) = self.top.take_if(|top| lines.is_none() || top.is_full()) {
            batch.warnings.extend(top.check(layout, lines.is_none()));
        }
        text.buffer.extend_from_slice(new);
        text.records = 0..text.buffer.len();
        if lines.is_some() && layout.has_multiline_records() {
            // A line that has arrived is whole, even if its CR may yet get an LF.
            if let Some(last @ b'\r') = text.buffer.last_mut() {
                *last = b'\n';
            }
            let may_end = held == 0
                || new.is_empty()
                || new.contains(&b'"')
                || !text.buffer[..held].contains(&b'"');
            text.records.end =
                may_end.then(|| layout.last_record_end(&text.buffer)).flatten().unwrap_or(0);
            text.failure = (text.buffer.len() - text.records.end >= MAX_LINE_BYTES).then(too_long);
        }
        parse::parse(text, layout, Position::default(), Some(Kernel::best()), parsed);
        text.buffer.drain(..text.records.end);
        text.buffer.shrink_to(4 * text.buffer.len().max(64 << 10));

        batch.add(parsed, &layout.report.name, true);
        for (remark, has_remarked) in parsed.remarks.iter().zip(&mut self.has_remarked) {
            if let (Some(remark), false) = (remark, *has_remarked) {
                batch.warnings.push(format!(
                    "{}: line {}: {}",
                    layout.report.name,
                    self.lines + remark.line,
                    remark.text
                ));
                *has_remarked = true;
            }
        }
        batch.skipped_lines += parsed.counts.skipped_lines;
        let outcome =
            parsed.fault.take().map_or(Ok(()), |fault| Err(fault.after_lines(self.lines)));
        self.lines += parsed.counts.lines;
        outcome
    }
}
