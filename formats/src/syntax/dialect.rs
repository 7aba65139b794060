//! Records and their fields.
//!
//! This is RFC 4180 with two differences that general CSV parsers do not offer: blanks around a
//! field, quoted or not, mean nothing, and broken quoting is reported instead of repaired.

use std::ops::Range;

use memchr::{memchr, memchr2, memrchr, memrchr2};

use super::lines::{is_blank, last_line_end, line_at, past_line_end};
use super::swar;

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Dialect {
    /// A space stands for any run of blanks.
    pub delimiter: u8,
    pub escape: Option<u8>,
    /// Whether a quoted field may hold a line end.
    pub multiline: bool,
    /// Whether the delimiter comes twice, as in `1::2`.
    pub is_doubled: bool,
    /// Whether a record may have a `+` or a `-` before it, or be a `?`.
    pub has_signs: bool,
}

/// A field, less its quotes and the blanks around it.
#[derive(Debug, Clone, Default)]
pub(crate) struct Field {
    pub span: Range<usize>,
    pub quoted: bool,
    /// Whether the span holds doubled quotes or escapes.
    pub escaped: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Record {
    /// Where the next record starts.
    pub next: usize,
    /// The first fault, and how many fields come before it.
    pub fault: Option<(QuoteFault, usize)>,
    fields: usize,
    /// Whether there may be a line end inside a field.
    pub spans_lines: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum QuoteFault {
    Unclosed,
    TextAfter,
}

fn is_line_end(byte: u8) -> bool {
    byte == b'\n' || byte == b'\r'
}

impl Dialect {
    /// Hands each field of the record at `at` to `visit`.
    #[inline(always)]
    pub(crate) fn split(&self, text: &[u8], mut at: usize, mut visit: impl FnMut(Field)) -> Record {
        let mut record = Record::default();
        loop {
            at = self.skip_padding(text, at);
            let (field, end) = if text.get(at) == Some(&b'"') {
                self.quoted_field(text, at, &mut record)
            } else {
                self.bare_field(text, at, &mut record)
            };
            visit(field);
            record.fields += 1;
            if text.get(end).is_none_or(|&byte| is_line_end(byte)) {
                record.next = past_line_end(text, end);
                return record;
            }
            let is_doubled = self.is_doubled && text.get(end + 1) == Some(&self.delimiter);
            at = end + 1 + usize::from(is_doubled);
        }
    }

    /// Appends the text of a field, with its escapes resolved.
    pub(crate) fn unescape(&self, text: &[u8], field: &Field, out: &mut Vec<u8>) {
        let raw = &text[field.span.clone()];
        let (escape, mut bytes) = (self.escape.filter(|_| raw != b"\\N"), raw.iter().copied());
        let mut len = out.len();
        out.extend_from_slice(raw);
        let room = &mut out[..];
        while let Some(byte) = bytes.next() {
            let escapes = Some(byte) == escape || (field.quoted && byte == b'"');
            (room[len], len) = (if escapes { bytes.next().unwrap_or(byte) } else { byte }, len + 1);
        }
        out.truncate(len);
    }

    /// The length of the records that are sure to be whole, whatever follows the text.
    pub(crate) fn last_record_end(&self, text: &[u8]) -> Option<usize> {
        let text = &text[..last_line_end(text)?];
        let is_whole = !self.multiline || (self.escape.is_none() && self.closes_last_quote(text));
        let open = if is_whole { None } else { self.open_record(text) };
        Some(open.unwrap_or(text.len())).filter(|&end| end > 0)
    }

    /// Whether the last line with a quote ends a record, both if it starts one and if it starts inside a quoted
    /// field. Most do, and then the lines above need no look.
    fn closes_last_quote(&self, text: &[u8]) -> bool {
        let Some(quote) = memrchr(b'"', text) else { return true };
        let start = memrchr2(b'\n', b'\r', &text[..quote]).map_or(0, |end| end + 1);
        let line = &text[start..line_at(text, quote).1];
        self.open_record(line).is_none() && self.open_record(&[b"\"\n", line].concat()).is_none()
    }

    /// The start of a record that goes on past the last line.
    fn open_record(&self, text: &[u8]) -> Option<usize> {
        let mut at = 0;
        loop {
            // Only a quote or an escape can hide a line end, so only records with one need splitting.
            let before = &text[at..at + memchr2(b'"', self.escape.unwrap_or(b'"'), &text[at..])?];
            let start =
                at + before.iter().rposition(|&it| is_line_end(it)).map_or(0, |end| end + 1);
            let mut end = start;
            at = self.split(text, start, |field| end = field.span.end).next;
            if end == text.len() {
                return Some(start);
            }
        }
    }

    #[inline(always)]
    fn is_padding(&self, byte: u8) -> bool {
        byte == b' ' || (byte == b'\t' && self.delimiter != b'\t')
    }

    #[inline(always)]
    fn skip_padding(&self, text: &[u8], mut at: usize) -> usize {
        while text.get(at).is_some_and(|&byte| self.is_padding(byte)) {
            at += 1;
        }
        at
    }

    #[inline(always)]
    fn ends_field(&self, byte: u8) -> bool {
        byte == self.delimiter || is_line_end(byte) || (self.delimiter == b' ' && is_blank(byte))
    }

    /// A field without quotes, and the position of the byte that ends it.
    #[inline(always)]
    fn bare_field(&self, text: &[u8], start: usize, record: &mut Record) -> (Field, usize) {
        let (mut at, mut escaped) = (start, false);
        // Blanks at the end are dropped, but not an escaped one.
        let mut kept = start;
        loop {
            while let (None, Some(word)) = (self.escape, swar::load(text, at)) {
                let len = swar::find(word, b'\r' + 1, self.delimiter);
                if len < 8 {
                    at += len;
                    break;
                }
                at += 8;
            }
            match text.get(at) {
                Some(&byte) if self.ends_field(byte) => break,
                Some(&byte) if Some(byte) == self.escape => {
                    at = self.past_escape(text, at, record);
                    (kept, escaped) = (at, true);
                }
                Some(_) => at += 1,
                None => break,
            }
        }
        let mut end = at;
        while end > kept && is_blank(text[end - 1]) {
            end -= 1;
        }
        (Field { span: start..end, quoted: false, escaped }, at)
    }

    fn past_escape(&self, text: &[u8], at: usize, record: &mut Record) -> usize {
        match text.get(at + 1) {
            Some(&byte) if !is_line_end(byte) => at + 2,
            Some(_) if self.multiline => {
                record.spans_lines = true;
                past_line_end(text, at + 1)
            }
            _ => at + 1,
        }
    }

    /// The field whose opening quote is at `open`, and the position of the byte that ends it.
    #[inline(always)]
    fn quoted_field(&self, text: &[u8], open: usize, record: &mut Record) -> (Field, usize) {
        let (mut at, mut escaped, mut spans_lines) = (open + 1, false, false);
        loop {
            if let (None, Some(word)) = (self.escape, swar::load(text, at)) {
                let len = swar::find(word, b'\r' + 1, b'"');
                at += len;
                if len == 8 {
                    continue;
                }
            }
            match text.get(at) {
                Some(b'"') if text.get(at + 1) == Some(&b'"') => (at, escaped) = (at + 2, true),
                Some(b'"') => break,
                Some(&byte) if Some(byte) == self.escape => {
                    (at, escaped) = (self.past_escape(text, at, record), true);
                }
                Some(&byte) if !is_line_end(byte) => at += 1,
                Some(_) if self.multiline => (at, spans_lines) = (at + 1, true),
                _ => {
                    record.spans_lines |= spans_lines;
                    record.fault.get_or_insert((QuoteFault::Unclosed, record.fields));
                    return (Field { span: open..at, ..Field::default() }, at);
                }
            }
        }
        record.spans_lines |= spans_lines;
        let field = Field { span: open + 1..at, quoted: true, escaped };
        let end = if self.delimiter == b' ' { at + 1 } else { self.skip_padding(text, at + 1) };
        if text.get(end).is_none_or(|&byte| self.ends_field(byte)) {
            return (field, end);
        }
        // Most TSV knows no quoting, and there `"Weird Al" Yankovic` is just a name.
        let literal = self.delimiter == b'\t' && !spans_lines;
        if literal && memchr(b'\t', &text[field.span]).is_none() {
            return self.bare_field(text, open, record);
        }
        record.fault.get_or_insert((QuoteFault::TextAfter, record.fields));
        self.bare_field(text, end, record)
    }
}

#[test]
fn the_last_quote_tells_what_all_the_records_would() {
    let (random, mut told) = (&mut fastrand::Rng::with_seed(1), 0);
    for delimiter in b",\t ".repeat(10_000) {
        let bytes = (0..random.usize(..24)).map(|_| b"\"\"\"aa,,\t \n\r"[random.usize(..11)]);
        let text = Vec::from_iter(bytes.chain([b'\n']));
        let dialect = Dialect { delimiter, multiline: true, ..Dialect::default() };
        if dialect.closes_last_quote(&text) {
            assert_eq!(dialect.open_record(&text), None, "{}", text.escape_ascii());
            told += 1;
        }
    }
    assert!(told > 5000, "{told}");
}
