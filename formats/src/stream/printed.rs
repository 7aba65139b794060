//! Tables as they are printed for people: by a database shell, or inside a Markdown fence.
//!
//! Borders, rules and footers become blank lines, so that what is left is a plain table whose lines
//! keep their numbers.

use std::collections::VecDeque;
use std::io::{self, BufRead, Read};

use super::decode::{Stream, from_fn};
use super::source::{MAX_LINE_BYTES, too_long};
use crate::Error;
use crate::syntax::{
    excerpt, is_comment, lines, loose_cells, starts_with_numbers, stated_rows, words,
};

/// How many lines of prose or of a query may stand above the table.
const MOST_LINES_ABOVE: usize = 12;
const TYPE_NAMES: &[u8] =
    b"int uint bigint hugeint varchar double float decimal bool date time uuid str cat";

/// What the top of a file shows to be around its rows.
#[derive(Default)]
pub(crate) struct Border {
    /// The line that opens a Markdown fence.
    fence: Option<u64>,
    /// The line of the first rule with several columns.
    rule: Option<u64>,
    pub(crate) header_line: Option<u64>,
    /// If only blanks part the columns: after how many characters each ends.
    gaps: Vec<usize>,
    /// What the lines so far have shown: that the fence has closed, that a rule has come below the header, and
    /// how many rows have come below that.
    has_left_fence: bool,
    is_in_rows: bool,
    rows: u64,
}

impl Border {
    pub(crate) fn find(sample: &[u8]) -> Option<Self> {
        let (mut frame, mut above) = (Self::default(), Vec::<(u64, Vec<u8>)>::new());
        let lines = lines(sample).map(without_box).zip(1..);
        let lines = lines.filter(|(line, _)| !line.trim_ascii().is_empty() && !is_comment(line));
        let mut is_boxed = false;
        for (line, number) in lines.take(MOST_LINES_ABOVE) {
            let is_below_border = above.last().is_some_and(|(_, row)| row.starts_with(b"|"));
            if is_fence(&line) && frame.fence.is_none() {
                (frame.fence, above) = (Some(number), Vec::new());
            } else if is_rule(&line) && line.starts_with(b"+") && !is_boxed && !is_below_border {
                (frame.rule, is_boxed, above) = (Some(number), true, Vec::new());
            } else if is_boxed && (is_types(&line) || line.starts_with(b"| ---")) {
            } else if is_rule(&line) {
                let header = above.last().filter(|_| !is_boxed || above.len() == 1);
                let Some((header, text)) = header else { continue };
                let gaps = gaps(&line);
                let is_parted = |&gap: &usize| text.get(gap) == Some(&b' ');
                if text.contains(&b'|') || (!gaps.is_empty() && gaps.iter().all(is_parted)) {
                    let rule = frame.rule.or(Some(number));
                    return Some(Self { header_line: Some(*header), rule, gaps, ..frame });
                }
            } else if starts_with_numbers(&line) || opens_field(&line) {
                break;
            } else {
                above.push((number, line));
            }
        }
        (frame.fence.is_some() || frame.rule.is_some()).then_some(frame)
    }

    /// The text of a file with its frame taken off.
    pub(crate) fn take_off<'a>(mut self, mut source: impl BufRead + Send + 'a) -> Stream<'a> {
        self.is_in_rows = self.header_line.is_none();
        let (mut ready, mut numbers) = (VecDeque::new(), 1..);
        from_fn(move |buffer| {
            if !ready.is_empty() {
                return ready.read(buffer);
            }
            let (mut text, mut source) = (Vec::new(), source.by_ref().take(MAX_LINE_BYTES as u64));
            if source.read_until(b'\n', &mut text)? == MAX_LINE_BYTES {
                return Err(io::Error::other(too_long()));
            }
            for (line, number) in lines(&text).zip(&mut numbers) {
                ready.extend(self.strip(line, number).map_err(io::Error::other)?);
                ready.push_back(b'\n');
            }
            ready.read(buffer)
        })
    }

    /// What is left of the next line.
    fn strip(&mut self, line: &[u8], number: u64) -> Result<Vec<u8>, Error> {
        let refuse = |cause: &str| {
            Err(Error::mismatch(format!("`{}` {cause}", excerpt(line))).at_line(number))
        };
        match self.fence {
            Some(fence) if number <= fence => return Ok(Vec::new()),
            Some(_) if is_fence(line) && self.has_left_fence => {
                return refuse("opens a second fence; give each table a file of its own");
            }
            Some(_) if is_fence(line) || self.has_left_fence => {
                self.has_left_fence = true;
                return Ok(Vec::new());
            }
            _ => {}
        }
        let Some(rule) = self.rule else { return Ok(line.to_vec()) };
        let mut line = without_box(line);
        let first = self.header_line.unwrap_or(rule).min(rule);
        let text = trim_border(&line);
        if number < first || text.is_empty() || text.starts_with(b"Time: ") {
            return Ok(Vec::new());
        } else if is_rule(&line) {
            self.is_in_rows |= self.header_line < Some(number) && !line.starts_with(b"| ---");
            return Ok(Vec::new());
        } else if !self.is_in_rows && is_types(&line) {
            return Ok(Vec::new());
        } else if is_cut_short(text) {
            return refuse(
                "shows that rows were left out of this table; export all of them as CSV",
            );
        } else if let Some(stated) = stated_rows(text) {
            if self.rows != stated {
                return refuse(&format!("ends a table of {} rows, so it is not whole", self.rows));
            }
            (self.rows, self.is_in_rows) = (0, false);
            return Ok(Vec::new());
        }
        self.rows += u64::from(self.is_in_rows && !is_comment(&line));
        let starts = (0..line.len()).filter(|&at| line[at] & 0xc0 != 0x80).collect::<Vec<_>>();
        for &at in self.gaps.iter().filter_map(|&gap| starts.get(gap)) {
            line[at] = if line[at] == b' ' { b'\t' } else { line[at] };
        }
        Ok(line)
    }
}

/// Whether a quoted field starts on the line and goes on in the next, which is then no rule.
fn opens_field(line: &[u8]) -> bool {
    let starts_field = line.starts_with(b"\"")
        || line.windows(2).any(|it| b",;\t|".contains(&it[0]) && it[1] == b'"');
    starts_field && memchr::memchr_iter(b'"', line).count() % 2 == 1
}

/// The line with ASCII in place of the characters that draw boxes.
fn without_box(line: &[u8]) -> Vec<u8> {
    let Ok(text) = str::from_utf8(line) else { return line.to_vec() };
    let ascii = |char| match char {
        '─' | '═' | '━' | '╌' => '-',
        '│' | '║' | '┃' | '┆' => '|',
        '\u{2500}'..='\u{257f}' => '+',
        other => other,
    };
    text.chars().map(ascii).collect::<String>().into_bytes()
}

fn is_fence(line: &[u8]) -> bool {
    let line = line.trim_ascii();
    let marks = line.iter().take_while(|&&byte| byte == b'`' || byte == b'~').count();
    marks >= 3 && line[marks..].trim_ascii().iter().all(u8::is_ascii_alphanumeric)
}

fn is_rule(line: &[u8]) -> bool {
    line.iter().all(|byte| b"-=+:| ".contains(byte))
        && line.windows(3).any(|bytes| matches!(bytes, b"---" | b"===" | b"-+-" | b"-|-"))
}

/// Where each run of dashes but the last ends, unless the rule has borders.
fn gaps(rule: &[u8]) -> Vec<usize> {
    let rule =
        if rule.iter().any(|byte| b"+|".contains(byte)) { &[] } else { rule.trim_ascii_end() };
    (1..rule.len()).filter(|&at| rule[at] == b' ' && rule[at - 1] != b' ').collect()
}

/// Whether it is the row of types that DuckDB and Polars print under the names.
fn is_types(line: &[u8]) -> bool {
    let is_type = |cell: &[u8]| {
        matches!(cell, [b'i' | b'u' | b'f', bits @ ..] if matches!(bits, b"8" | b"16" | b"32" | b"64"))
            || words(TYPE_NAMES).any(|name| cell.starts_with(name))
    };
    let mut cells = trim_border(line).split(|&byte| byte == b'|');
    line.starts_with(b"|") && cells.all(|cell| is_type(cell.trim_ascii()))
}

fn trim_border(line: &[u8]) -> &[u8] {
    let line = line.trim_ascii();
    let line = line.strip_prefix(b"|").unwrap_or(line);
    line.strip_suffix(b"|").unwrap_or(line).trim_ascii()
}

fn is_cut_short(text: &[u8]) -> bool {
    let is_ellipsis = |cell: &[u8]| ["…", "·", "..."].iter().any(|dots| cell == dots.as_bytes());
    text.starts_with(b"only showing top") || loose_cells(text).all(is_ellipsis)
}
