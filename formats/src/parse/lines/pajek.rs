//! Pajek: labels, then sections of edges, lists or matrices, each under a line that starts with `*`.

use memchr::memchr;

use super::{Checked, LineContext, LineError, Lines, Outcome, Parsed};
use crate::ErrorKind::{Mismatch, Unsupported};
use crate::Side;
use crate::layout::Body;
use crate::syntax::{float, is_blank, is_row, lines, trim, words};

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub(super) enum Section {
    #[default]
    Vertices,
    Pairs,
    Lists,
    Matrix,
    /// A project file's partitions and vectors, which say nothing about edges.
    Attributes,
}

impl Section {
    /// The section that a `*` line opens after this one.
    fn then(self, line: &[u8]) -> Result<Self, LineError> {
        let keyword = trim(&line[1..]).split(|byte| !byte.is_ascii_alphabetic()).next();
        let refuse = |cause| Err(LineError::Fatal(Unsupported, cause));
        match &keyword.unwrap_or_default().to_ascii_lowercase()[..] {
            b"edges" | b"arcs" => Ok(Self::Pairs),
            b"edgeslist" | b"arcslist" => Ok(Self::Lists),
            b"matrix" => Ok(Self::Matrix),
            b"partition" | b"vector" | b"permutation" | b"cluster" | b"hierarchy" => {
                Ok(Self::Attributes)
            }
            b"vertices" if self == Self::Attributes => Ok(self),
            b"vertices" | b"network" => {
                refuse("starts a second network; give it a file of its own")
            }
            _ => refuse("is not a Pajek section that can be read"),
        }
    }
}

pub(super) fn advance(position: &mut LineContext, text: &[u8]) {
    if position.section != Section::Matrix && memchr(b'*', text).is_none() {
        return;
    }
    for line in lines(text).map(trim).filter(|line| is_row(line)) {
        if line[0] != b'*' {
            position.rows += 1;
        } else if let Ok(section) = position.section.then(line) {
            (position.section, position.rows) = (section, 0);
        }
    }
}

impl Lines<'_> {
    pub(super) fn pajek<'t>(&mut self, line: &'t [u8], out: &mut Parsed) -> Outcome<'t> {
        if line[0] == b'*' && self.lacks_pajek_rows() {
            return Err(LineError::Fatal(Mismatch, "comes before the matrix has all its rows"));
        } else if line[0] == b'*' {
            (self.position.section, self.position.rows) = (self.position.section.then(line)?, 0);
            return Ok(None);
        }
        self.position.rows += 1;
        match self.position.section {
            Section::Pairs => return self.arc(line, out),
            Section::Vertices => self.label(line, out)?,
            Section::Lists => out.all_or_nothing(|out| self.neighbours(line, out))?,
            Section::Matrix => out.all_or_nothing(|out| self.entries(line, out))?,
            Section::Attributes => {}
        }
        Ok(None)
    }

    fn first_mode(&self) -> Option<u64> {
        if let Body::Pajek { first_mode } = self.layout.body { first_mode } else { None }
    }

    pub(super) fn pajek_rows(&self) -> u64 {
        self.first_mode().unwrap_or(self.layout.declared[1])
    }

    fn side(&self, number: u64) -> Side {
        if self.first_mode().is_some_and(|last| number > last) { Side::Right } else { Side::Left }
    }

    /// Adds an edge. Between two sides, it goes from the first mode to the second.
    fn edge(&self, mut ends: [u64; 2], value: &[u8], out: &mut Parsed) -> Checked {
        if self.layout.report.bipartite {
            ends.sort_unstable();
            if self.side(ends[0]) == self.side(ends[1]) {
                return Err(LineError::Malformed("joins two vertices of one mode"));
            }
        }
        self.push(ends, Some(value), out)
    }

    pub(super) fn lacks_pajek_rows(&self) -> bool {
        self.position.section == Section::Matrix && self.position.rows < self.pajek_rows()
    }

    fn label(&self, line: &[u8], out: &mut Parsed) -> Checked {
        let (number, rest) =
            line.split_at(line.iter().position(|&byte| is_blank(byte)).unwrap_or(line.len()));
        let number = self.vertex(number, 1)?;
        let label = match trim(rest) {
            [b'"', quoted @ ..] => {
                // Labels have no escapes, so an inner quote is told by the text right after it.
                let closes = |&at: &usize| quoted.get(at + 1).is_none_or(|&byte| is_blank(byte));
                let close = memchr::memchr_iter(b'"', quoted).find(closes);
                let unclosed = LineError::Malformed("has a label without its closing quote");
                &quoted[..close.ok_or(unclosed)?]
            }
            bare => words(bare).next().unwrap_or_default(),
        };
        if !label.is_empty() {
            out.push_label(number, self.side(number), label);
        }
        Ok(())
    }

    fn arc<'t>(&self, line: &'t [u8], out: &mut Parsed) -> Outcome<'t> {
        // In a network of several relations, `2: 7 8` is an edge of the second.
        let mut words = words(line).peekable();
        let relation = words.next_if(|word| word.ends_with(b":"));
        let (source, target) = words.next().zip(words.next()).ok_or(LineError::NO_VERTEX)?;
        let ends = [self.vertex(source, 1)?, self.vertex(target, 1)?];
        // In Pajek an edge without a value has the value 1.
        self.edge(ends, words.next().unwrap_or(b"1"), out)?;
        Ok((relation.is_none() && !self.layout.report.bipartite).then_some([source, target]))
    }

    fn neighbours(&self, line: &[u8], out: &mut Parsed) -> Checked {
        // In a list, a minus sign is that of the edge's value, and no part of the number.
        let number = |word: &[u8]| self.vertex(word.strip_prefix(b"-").unwrap_or(word), 1);
        let mut words = words(line);
        let source = number(words.next().unwrap_or_default())?;
        words.try_for_each(|word| {
            self.edge([source, number(word)?], if word[0] == b'-' { b"-1" } else { b"1" }, out)
        })
    }

    fn entries(&self, line: &[u8], out: &mut Parsed) -> Checked {
        if self.position.rows > self.pajek_rows() {
            return Err(LineError::Fatal(Mismatch, "is a row beyond the end of the matrix"));
        }
        let mut column = self.first_mode().unwrap_or(0);
        for word in words(line) {
            column += 1;
            let no_number = LineError::Malformed("has a matrix entry that is not a number");
            if word != b"0" && float(word).ok_or(no_number)? != 0.0 {
                self.push([self.position.rows, column], Some(word), out)?;
            }
        }
        if column == self.layout.declared[1] { Ok(()) } else { Err(LineError::SHORT_MATRIX_ROW) }
    }
}
