//! The comments and blank lines at the top of a file, and what they state.

use std::collections::VecDeque;

use super::sample::{self, SampleRow};
use crate::layout::StatedCount;
use crate::stream::Source;
use crate::syntax::{Dialect, integer, is_comment, is_report, loose_cells, trim, words};
use crate::{Error, Format, Options};

const MOST_KEPT: usize = 64;
/// The words with which a comment announces the names of the columns.
const HEADER_WORDS: [&str; 4] = ["fields", "columns", "header", "format"];

#[derive(Debug, Default)]
pub(super) struct HeadComments {
    /// The line of a Matrix Market banner, and its words after the first, in lower case.
    pub banner: Option<(u64, Vec<u8>)>,
    /// KONECT's `% bip`.
    pub bipartite: bool,
    /// SNAP's `# Nodes: 7 Edges: 11`, or KONECT's `% 11 7 7`.
    pub stated_count: Option<StatedCount>,
    /// KONECT's `dynamic`: the third column adds or removes the edge.
    pub is_dynamic: bool,
    /// The last few comments with their lines. One of them may name the columns.
    pub latest: VecDeque<(u64, Vec<u8>)>,
}

impl HeadComments {
    pub(super) fn read(&mut self, source: &mut Source<'_>, options: &Options) -> Result<(), Error> {
        let mut after_konect_kind = false;
        // This is how the caller says that a first row such as `#tag,b` is one.
        let has_tags = options.header == Some(false) && options.format == Some(Format::Csv);
        loop {
            let number = source.line_number();
            match source.peek_line()?.map(trim) {
                Some([]) => {}
                Some(line) if options.is_live && is_report(line) => {}
                Some([_, b'0'..=b'z', ..]) if has_tags => return Ok(()),
                Some(line) if is_comment(line) => {
                    after_konect_kind = self.note(number, line, after_konect_kind);
                    self.latest.push_back((number, line[..line.len().min(1 << 16)].to_vec()));
                    self.latest.drain(..self.latest.len().saturating_sub(MOST_KEPT));
                }
                _ => return Ok(()),
            }
            source.skip_line();
        }
    }

    /// Whether they are those of SNAP or KONECT.
    pub(super) fn describe_edge_list(&self) -> bool {
        self.bipartite || self.is_dynamic || self.stated_count.is_some()
    }

    /// The comment that has a name for each column of the rows, if there is one.
    ///
    /// Any sentence splits at blanks, so there it must be the last comment, or have a known pair.
    pub(super) fn header(&self, dialect: Dialect, data: &[SampleRow]) -> Option<SampleRow> {
        let width = data.first()?.width();
        let candidate = |(age, (line, comment)): (usize, &(u64, Vec<u8>))| {
            let text = without_signs(comment);
            let word = text.split(|byte| !byte.is_ascii_alphabetic()).next()?;
            let is_announced =
                HEADER_WORDS.iter().any(|it| it.as_bytes().eq_ignore_ascii_case(word))
                    && matches!(text.get(word.len()), Some(b':' | b' ' | b'\t'));
            let names = if is_announced { trim(&text[word.len() + 1..]) } else { text };
            let row =
                sample::rows(names, *line, dialect).pop().filter(|row| row.width() == width)?;
            let has_pair = super::columns::known_pair(&row.fields).is_some();
            let is_plausible = is_announced || has_pair || age == 0 || dialect.delimiter != b' ';
            (is_plausible && row.is_text()).then_some(((!is_announced, !has_pair, age), row))
        };
        let candidates = self.latest.iter().rev().enumerate().filter_map(candidate);
        candidates.min_by_key(|(rank, _)| *rank).map(|(_, row)| row)
    }

    /// The last comment, if all of them could be rows that start with a tag, as `#rust #go` does.
    pub(super) fn last_if_all_are_rows(&self) -> Option<&(u64, Vec<u8>)> {
        let last @ (_, text) = self.latest.back()?;
        let width = |text: &[u8]| loose_cells(text).take_while(|cell| cell[0] != b'{').count();
        let is_row =
            |row: &[u8]| matches!(row, [_, b'0'..=b'z' | 0x80.., ..]) && width(row) == width(text);
        let has_two_tags = loose_cells(text).nth(1)?[0] == text[0];
        let are_rows = self.latest.iter().all(|(_, row)| is_row(row));
        (are_rows && (has_two_tags || self.latest.len() > 3)).then_some(last)
    }

    /// Whether the line is a comment that changes how the rest is read.
    pub(super) fn announces_format(line: &[u8]) -> bool {
        let mut alone = Self::default();
        let is_konect = is_comment(line) && alone.note(0, line, false);
        is_konect || alone.banner.is_some() || alone.stated_count.is_some()
    }

    /// Returns whether the comment is KONECT's first line.
    fn note(&mut self, line: u64, comment: &[u8], after_konect_kind: bool) -> bool {
        let text = without_signs(comment).to_ascii_lowercase();
        let mut words = words(&text);
        let stated_count =
            |word: Option<&[u8]>| Some(StatedCount { entries: integer(word?)?, line });
        match (comment[0], words.next().unwrap_or_default()) {
            (b'%', b"matrixmarket")
                if self.banner.is_none()
                    && (comment[1] != b' ' || words.next() == Some(b"matrix")) =>
            {
                self.banner = Some((line, text["matrixmarket".len()..].to_vec()));
            }
            (b'%', kind @ (b"bip" | b"sym" | b"asym")) => {
                self.bipartite |= kind == b"bip";
                self.is_dynamic |= words.next() == Some(b"dynamic");
                return true;
            }
            (b'%', first) if after_konect_kind => self.stated_count = stated_count(Some(first)),
            (b'#', b"nodes:") => {
                self.stated_count = stated_count(words.skip_while(|&word| word != b"edges:").nth(1))
            }
            _ => {}
        }
        false
    }
}

fn without_signs(comment: &[u8]) -> &[u8] {
    trim(&comment[comment.iter().take_while(|byte| b"%#".contains(byte)).count()..])
}
