//! The headers of Matrix Market, DIMACS, METIS and Pajek.

use super::format::{is_dimacs_comment, opens_pajek_attributes, starts_with_keyword};
use super::{Detection, HeadComments};
use crate::layout::{Body, Metis, StatedCount};
use crate::syntax::{excerpt, integer, is_digits, is_row, trim, words};
use crate::{Error, ErrorKind, Format, MAX_VERTICES};

struct Header {
    body: Body,
    declared: [u64; 2],
    entries: Option<u64>,
}

impl Detection<'_, '_> {
    pub(super) fn declared(
        &mut self,
        format: Format,
        comments: &HeadComments,
    ) -> Result<(), Error> {
        if self.source.peek_line()?.is_none() && comments.banner.is_none() {
            return Ok(());
        }
        let (text, line) = (self.find_header(format)?, self.source.line_number());
        let fields: Vec<_> = words(&text).take(8).collect();
        let (header, expected) = match format {
            Format::Mtx => {
                let (line, banner) = comments.banner.clone().unwrap_or_default();
                let header = self.matrix_market(&fields, &banner).map_err(|it| it.at_line(line))?;
                (header, "Matrix Market size line `ROWS COLUMNS ENTRIES`")
            }
            Format::Dimacs => {
                (dimacs(&fields), "DIMACS problem line of a graph, `p edge VERTICES EDGES`")
            }
            Format::Metis => (metis(&fields), "METIS header `VERTICES EDGES [FMT [NCON]]`"),
            _ => (pajek(&fields), "Pajek line `*Vertices COUNT`"),
        };
        let Some(Header { body, mut declared, entries }) = header else {
            let found = format!("found `{}`", excerpt(&text));
            let found = if text.is_empty() { "the file ends" } else { &found };
            let cause = format!("expected the {expected}, but {found}; see --format");
            return Err(Error::malformed(cause).at_line(line));
        };
        let bipartite = self.layout.report.bipartite;
        if declared[0].saturating_add(if bipartite { declared[1] } else { 0 }) > MAX_VERTICES {
            let cause =
                format!("the header declares more than the limit of {MAX_VERTICES} vertices");
            return Err(Error::new(ErrorKind::Limit, cause).at_line(line));
        }
        let has_sides =
            matches!(body, Body::MatrixMarket { .. } | Body::Pajek { first_mode: Some(_) });
        self.own_ends(has_sides).map_err(|error| error.at_line(line))?;
        if let (true, Body::Pajek { first_mode: Some(last) }) = (bipartite, &body) {
            (declared[0], self.layout.targets_after) = (*last, *last);
        }
        self.source.skip_line();
        (self.layout.body, self.layout.declared) = (body, declared);
        self.layout.stated_count = entries.map(|entries| StatedCount { entries, line });
        Ok(())
    }

    /// For a format that says where its vertices are, and whether they may be of two sides.
    pub(super) fn own_ends(&mut self, has_sides: bool) -> Result<(), Error> {
        let format = self.layout.report.format;
        if self.layout.report.bipartite && !has_sides {
            let cause =
                format!("--bipartite does not apply to {format}, which has one set of vertices");
            return Err(Error::options(cause));
        } else if self.options.columns.is_some() {
            let note =
                format!("--columns does not apply to {format}, which says where its vertices are");
            self.warn(self.source.line_number(), &note);
        }
        Ok(())
    }

    /// Skips to the line with the counts, and returns it; empty if the file ends first.
    fn find_header(&mut self, format: Format) -> Result<Vec<u8>, Error> {
        let mut is_in_attributes = false;
        while let Some(line) = self.source.peek_line()?.map(trim) {
            let is_network = starts_with_keyword(line, "*network");
            is_in_attributes = opens_pajek_attributes(line) || (is_in_attributes && !is_network);
            match format {
                Format::Pajek if is_in_attributes || is_network || !is_row(line) => {}
                Format::Dimacs if is_dimacs_comment(line) => {}
                _ => return Ok(line.to_vec()),
            }
            self.source.skip_line();
        }
        Ok(Vec::new())
    }

    fn matrix_market(&mut self, fields: &[&[u8]], banner: &[u8]) -> Result<Option<Header>, Error> {
        let says =
            |any: &[&str]| words(banner).any(|word| any.iter().any(|it| it.as_bytes() == word));
        if says(&["array", "vector"]) {
            let cause = "only a matrix in coordinate form can be read, not an array or a vector";
            return Err(Error::unsupported(cause));
        }
        let [rows, columns, entries] = counts(fields)[..] else { return Ok(None) };
        let is_half = says(&["symmetric", "skew-symmetric", "hermitian"]);
        let reads_weights = self.options.weighted || !self.options.conditions.is_empty();
        if is_half && rows != columns {
            let cause = "the banner says that the matrix is symmetric, but it is not square";
            return Err(Error::mismatch(cause));
        } else if says(&["skew-symmetric"]) && reads_weights {
            let cause = "in a skew-symmetric matrix each edge has two opposite weights; save it as a general one";
            return Err(Error::unsupported(cause));
        } else if is_half && self.options.bipartite {
            let cause =
                "--bipartite does not apply to a symmetric matrix, which stores half its entries";
            return Err(Error::options(cause));
        }
        self.layout.report.bipartite |= rows != columns;
        let values =
            if says(&["complex"]) { 2 } else { says(&["real", "integer", "double"]).into() };
        let body = Body::MatrixMarket { values };
        Ok(Some(Header { body, declared: [rows, columns], entries: Some(entries) }))
    }
}

/// Counts too large for 64 bits become the largest, which every limit refuses.
fn counts(fields: &[&[u8]]) -> Vec<u64> {
    let count = |field: &&[u8]| is_digits(field).then(|| integer(field).unwrap_or(u64::MAX));
    fields.iter().map(count).collect::<Option<_>>().unwrap_or_default()
}

fn dimacs(fields: &[&[u8]]) -> Option<Header> {
    let numbers = match fields {
        [b"p", b"cnf" | b"wcnf" | b"sat" | b"hs", ..] => return None,
        // PACE numbers the second layer of a crossing problem after the first.
        [b"p", b"ocr", first, second, edges, ..] => counts(&[first, second, edges]),
        [b"p", _, vertices, edges, ..] | [b"p", vertices, edges] => counts(&[vertices, edges]),
        _ => return None,
    };
    let (&edges, layers) = numbers.split_last()?;
    let vertices = layers.iter().copied().fold(0, u64::saturating_add);
    // An arc of a minimum-cost flow has two bounds before its cost.
    let bounds = if fields[1] == b"min" { 2 } else { 0 };
    Some(Header { body: Body::Dimacs { bounds }, declared: [vertices; 2], entries: Some(edges) })
}

fn metis(fields: &[&[u8]]) -> Option<Header> {
    let (vertices, edges, metis) = Metis::from_header(&counts(fields))?;
    Some(Header { body: Body::Metis(metis), declared: [vertices; 2], entries: Some(edges) })
}

fn pajek(fields: &[&[u8]]) -> Option<Header> {
    let (_, numbers) = fields.split_first().filter(|it| starts_with_keyword(it.0, "*vertices"))?;
    let (vertices, first_mode) = match counts(numbers)[..] {
        [vertices] | [vertices, 0] => (vertices, None),
        [vertices, first_mode] if first_mode <= vertices => (vertices, Some(first_mode)),
        _ => return None,
    };
    Some(Header { body: Body::Pajek { first_mode }, declared: [vertices; 2], entries: None })
}
