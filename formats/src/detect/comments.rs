//! The comments and blank lines at the top of a file, and what they state.

use crate::Error;
use crate::layout::Claim;
use crate::stream::Source;
use crate::syntax::{integer, is_comment, trim, words};

#[derive(Debug, Default)]
pub(super) struct Comments {
    /// The line of a Matrix Market banner, and its words after the first, in lower case.
    pub banner: Option<(u64, Vec<u8>)>,
    /// KONECT's `% bip`.
    pub bipartite: bool,
    /// SNAP's `# Nodes: 7 Edges: 11`, or KONECT's `% 11 7 7`.
    pub claim: Option<Claim>,
    /// The last comment with its line, which may name the columns.
    pub last: Option<(u64, Vec<u8>)>,
}

impl Comments {
    pub(super) fn read(&mut self, source: &mut Source<'_>) -> Result<(), Error> {
        let mut after_konect_kind = false;
        loop {
            let number = source.line_number();
            match source.peek_line()?.map(trim) {
                Some([]) => {}
                Some(line) if is_comment(line) => {
                    after_konect_kind = self.note(number, line, after_konect_kind);
                    self.last = Some((number, line.to_vec()));
                }
                _ => return Ok(()),
            }
            source.skip_line();
        }
    }

    /// Whether they are those of SNAP or KONECT.
    pub(super) fn describe_edge_list(&self) -> bool {
        self.bipartite || self.claim.is_some()
    }

    /// Whether the line is a comment that changes how the rest is read.
    pub(super) fn announces_format(line: &[u8]) -> bool {
        let mut alone = Self::default();
        is_comment(line)
            && (alone.note(0, line, false) || alone.banner.is_some() || alone.claim.is_some())
    }

    /// Returns whether the comment is KONECT's first line.
    fn note(&mut self, line: u64, comment: &[u8], after_konect_kind: bool) -> bool {
        let signs = comment.iter().take_while(|&&byte| byte == b'%' || byte == b'#').count();
        let text = trim(&comment[signs..]).to_ascii_lowercase();
        let mut words = words(&text);
        let claim = |word: Option<&[u8]>| Some(Claim { entries: integer(word?)?, line });
        match (comment[0], words.next().unwrap_or_default()) {
            (b'%', b"matrixmarket")
                if self.banner.is_none()
                    && (signs > 1 || comment[1] != b' ' || words.next() == Some(b"matrix")) =>
            {
                self.banner = Some((line, text["matrixmarket".len()..].to_vec()));
            }
            (b'%', kind @ (b"bip" | b"sym" | b"asym")) => {
                self.bipartite |= kind == b"bip";
                return true;
            }
            (b'%', first) if after_konect_kind => self.claim = claim(Some(first)),
            (b'#', b"nodes:") => {
                self.claim = claim(words.skip_while(|&word| word != b"edges:").nth(1))
            }
            _ => {}
        }
        false
    }
}
