//! Pajek: labels, then sections of edges, lists or matrices, each under a line that starts with `*`.

use memchr::memchr;

use super::{
    Grammar, LineError, Parsed, Position, Record, declared_edge, declared_vertex, edge_weight,
    one_line,
};
use crate::syntax::{is_blank, is_comment, lines, trim, words};
use crate::{Error, ErrorKind, Side};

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
        match &keyword.unwrap_or_default().to_ascii_lowercase()[..] {
            b"edges" | b"arcs" => Ok(Self::Pairs),
            b"edgeslist" | b"arcslist" => Ok(Self::Lists),
            b"matrix" => Ok(Self::Matrix),
            b"partition" | b"vector" | b"permutation" | b"cluster" | b"hierarchy" => {
                Ok(Self::Attributes)
            }
            b"vertices" if self == Self::Attributes => Ok(self),
            b"vertices" | b"network" => Err(LineError::Fatal(
                ErrorKind::Unsupported,
                "starts a second network; give it a file of its own",
            )),
            _ => Err(LineError::Fatal(
                ErrorKind::Unsupported,
                "is not a Pajek section that can be read",
            )),
        }
    }
}

pub(super) fn advance(position: &mut Position, text: &[u8]) {
    if position.section != Section::Matrix && memchr(b'*', text).is_none() {
        return;
    }
    for line in lines(text).map(trim).filter(|line| !line.is_empty() && !is_comment(line)) {
        if line[0] != b'*' {
            position.rows += 1;
        } else if let Ok(section) = position.section.then(line) {
            *position = Position { section, rows: 0 };
        }
    }
}

pub(super) struct Network {
    pub declared: u64,
    pub first_mode: Option<u64>,
    /// The two modes are two sides.
    pub is_bipartite: bool,
    pub position: Position,
    pub has_weights: bool,
}

impl Network {
    fn matrix_rows(&self) -> u64 {
        self.first_mode.unwrap_or(self.declared)
    }

    fn side(&self, number: u64) -> Side {
        if self.first_mode.is_some_and(|last| number > last) { Side::Right } else { Side::Left }
    }

    /// Adds an edge. Between two sides, it goes from the first mode to the second.
    fn edge(
        &self,
        mut ends: [u64; 2],
        weight: Option<f64>,
        out: &mut Parsed,
    ) -> Result<(), LineError> {
        if self.is_bipartite {
            ends.sort_unstable();
            if self.side(ends[0]) == self.side(ends[1]) {
                return Err(LineError::Malformed("joins two vertices of one mode"));
            }
        }
        out.push_weighted(ends, weight);
        Ok(())
    }

    fn lacks_matrix_rows(&self) -> bool {
        self.position.section == Section::Matrix && self.position.rows < self.matrix_rows()
    }

    fn vertex(&self, line: &[u8], out: &mut Parsed) -> Result<(), LineError> {
        let (number, rest) =
            line.split_at(line.iter().position(|&byte| is_blank(byte)).unwrap_or(line.len()));
        let number = declared_vertex(number, self.declared)?;
        let label = match trim(rest) {
            [b'"', quoted @ ..] => {
                // Labels have no escapes, so an inner quote is told by the text right after it.
                let closes = |&at: &usize| quoted.get(at + 1).is_none_or(|&byte| is_blank(byte));
                let close = memchr::memchr_iter(b'"', quoted).find(closes);
                &quoted[..close
                    .ok_or(LineError::Malformed("has a label without its closing quote"))?]
            }
            bare => words(bare).next().unwrap_or_default(),
        };
        if !label.is_empty() {
            out.push_label(number, self.side(number), label);
        }
        Ok(())
    }

    fn pair<'a>(
        &self,
        line: &'a [u8],
        out: &mut Parsed,
    ) -> Result<Option<[&'a [u8]; 2]>, LineError> {
        // In a network of several relations, `2: 7 8` is an edge of the second.
        let mut words = words(line).peekable();
        let relation = words.next_if(|word| word.ends_with(b":"));
        // In Pajek an edge without a value has the value 1.
        let lacks_value = self.has_weights && words.clone().count() == 2;
        let mut words = words.chain(lacks_value.then_some(&b"1"[..]));
        if self.is_bipartite {
            let mut vertex = || declared_vertex(words.next().unwrap_or_default(), self.declared);
            let ends = [vertex()?, vertex()?];
            return self
                .edge(ends, self.has_weights.then(|| edge_weight(words.next())).transpose()?, out)
                .map(|()| None);
        }
        let ends = declared_edge(&mut words, [self.declared; 2], self.has_weights, out)?;
        Ok(ends.filter(|_| relation.is_none()))
    }

    fn list(&self, line: &[u8], out: &mut Parsed) -> Result<(), LineError> {
        // In a list, a minus sign is that of the edge's value, and no part of the number.
        let mut vertices = words(line).map(|word| {
            let number = word.strip_prefix(b"-").unwrap_or(word);
            let value = if number.len() < word.len() { -1.0 } else { 1.0 };
            Ok((declared_vertex(number, self.declared)?, value))
        });
        let Some((source, _)) = vertices.next().transpose()? else { return Ok(()) };
        vertices.try_for_each(|target| {
            target.and_then(|(target, value)| {
                self.edge([source, target], self.has_weights.then_some(value), out)
            })
        })
    }

    fn matrix_row(&self, line: &[u8], out: &mut Parsed) -> Result<(), LineError> {
        if self.position.rows > self.matrix_rows() {
            return Err(LineError::Fatal(
                ErrorKind::Mismatch,
                "is a row beyond the end of the matrix",
            ));
        }
        let mut column = self.first_mode.unwrap_or(0);
        for word in words(line) {
            column += 1;
            let value = match word {
                b"0" => Some(0.0),
                _ => str::from_utf8(word).ok().and_then(|word| word.parse::<f64>().ok()),
            };
            if value.ok_or(LineError::Malformed("has a matrix entry that is not a number"))? != 0.0
            {
                let weight = self.has_weights.then(|| edge_weight(Some(word))).transpose()?;
                out.push_weighted([self.position.rows, column], weight);
            }
        }
        if column == self.declared {
            Ok(())
        } else {
            Err(LineError::Malformed("does not have one entry for each column of the matrix"))
        }
    }
}

impl Grammar for Network {
    fn record(&mut self, text: &[u8], at: usize, out: &mut Parsed) -> Record {
        one_line(text, at, |line| {
            let line = trim(line);
            if line.is_empty() || is_comment(line) {
                return Ok(None);
            }
            if line[0] == b'*' {
                if self.lacks_matrix_rows() {
                    return Err(LineError::Fatal(
                        ErrorKind::Mismatch,
                        "comes before the matrix has all its rows",
                    ));
                }
                self.position = Position { section: self.position.section.then(line)?, rows: 0 };
                return Ok(None);
            }
            self.position.rows += 1;
            match self.position.section {
                Section::Pairs => return self.pair(line, out),
                Section::Vertices => self.vertex(line, out)?,
                Section::Lists => out.all_or_nothing(|out| self.list(line, out))?,
                Section::Matrix => out.all_or_nothing(|out| self.matrix_row(line, out))?,
                Section::Attributes => {}
            }
            Ok(None)
        })
    }

    fn end(&self) -> Result<(), Error> {
        if self.lacks_matrix_rows() {
            let (rows, declared) = (self.position.rows, self.matrix_rows());
            let cause = format!("the file ends after {rows} of the matrix's {declared} rows");
            return Err(Error::new(ErrorKind::Mismatch, cause));
        }
        Ok(())
    }
}
