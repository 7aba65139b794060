//! The headers of Matrix Market, DIMACS, METIS and Pajek.

use super::format::{is_dimacs_comment, opens_pajek_attributes, starts_with_keyword};
use super::{Comments, Detection};
use crate::layout::{Body, Metis, StatedCount};
use crate::syntax::{excerpt, integer, is_comment, is_digits, trim, words};
use crate::{Error, ErrorKind, Format, MAX_VERTICES};

pub(super) fn read_header(
    detection: &mut Detection<'_, '_>,
    format: Format,
    comments: &Comments,
) -> Result<(), Error> {
    detection.layout.report.format = format;
    if detection.source.peek_line()?.is_none() && comments.banner.is_none() {
        return Ok(());
    }
    let header = find_header(detection, format)?;
    let line = detection.source.line_number();
    let fields: Vec<_> = words(&header).take(8).collect();
    let parsed = match format {
        Format::Mtx => matrix_market(detection, &fields, comments)?,
        Format::Dimacs => dimacs(&fields),
        Format::Metis => metis(&fields),
        _ => pajek(&fields),
    };
    let refuse = |kind, cause: &str| Err(Error::new(kind, cause).at_line(line));
    let Header { body, mut declared, entries } = match parsed {
        Ok(header) => header,
        Err(expected) => {
            let found = if header.is_empty() {
                "the file ends".into()
            } else {
                format!("found `{}`", excerpt(&header))
            };
            return refuse(
                ErrorKind::Malformed,
                &format!("expected {expected}, but {found}; see --format"),
            );
        }
    };
    let bipartite = detection.layout.report.bipartite;
    if declared[0].saturating_add(if bipartite { declared[1] } else { 0 }) > MAX_VERTICES {
        return refuse(
            ErrorKind::Limit,
            &format!("the header declares more than the limit of {MAX_VERTICES} vertices"),
        );
    }
    if let (true, Body::Pajek { first_mode: Some(last) }) = (bipartite, &body) {
        (declared[0], detection.layout.targets_after) = (*last, *last);
    } else if bipartite && format != Format::Mtx {
        return refuse(
            ErrorKind::Options,
            &format!("--bipartite does not apply to {format}, which has one set of vertices"),
        );
    }
    if detection.options.columns.is_some() {
        detection.warn(
            line,
            &format!("--columns does not apply to {format}, which says where its vertices are"),
        );
    }
    detection.source.skip_line();
    detection.layout.body = body;
    detection.layout.declared = declared;
    detection.layout.stated_count = entries.map(|entries| StatedCount { entries, line });
    Ok(())
}

struct Header {
    body: Body,
    declared: [u64; 2],
    entries: Option<u64>,
}

/// A header, or else what it should have looked like.
type Parsed = Result<Header, &'static str>;

/// Skips to the line with the counts, and returns it; empty if the file ends first.
fn find_header(detection: &mut Detection<'_, '_>, format: Format) -> Result<Vec<u8>, Error> {
    let mut is_in_attributes = false;
    while let Some(line) = detection.source.peek_line()?.map(trim) {
        is_in_attributes = opens_pajek_attributes(line)
            || (is_in_attributes && !starts_with_keyword(line, "*network"));
        match format {
            Format::Pajek if is_in_attributes => {}
            Format::Dimacs if is_dimacs_comment(line) => {}
            Format::Pajek
                if line.is_empty() || is_comment(line) || starts_with_keyword(line, "*network") => {
            }
            _ => return Ok(line.to_vec()),
        }
        detection.source.skip_line();
    }
    Ok(Vec::new())
}

/// Counts too large for 64 bits become the largest, which every limit refuses.
fn counts(fields: &[&[u8]]) -> Vec<u64> {
    let count = |field: &&[u8]| is_digits(field).then(|| integer(field).unwrap_or(u64::MAX));
    fields.iter().map(count).collect::<Option<_>>().unwrap_or_default()
}

fn matrix_market(
    detection: &mut Detection<'_, '_>,
    fields: &[&[u8]],
    comments: &Comments,
) -> Result<Parsed, Error> {
    let (banner_line, banner) = comments.banner.clone().unwrap_or_default();
    let says = |word: &str| words(&banner).any(|other| other == word.as_bytes());
    let refuse = |kind, cause| Err(Error::new(kind, cause).at_line(banner_line));
    if says("array") || says("vector") {
        return refuse(
            ErrorKind::Unsupported,
            "only a matrix in coordinate form can be read, not an array or a vector",
        );
    }
    let [rows, columns, entries] = counts(fields)[..] else {
        return Ok(Err("the Matrix Market size line `ROWS COLUMNS ENTRIES`"));
    };
    let is_half = says("symmetric") || says("skew-symmetric") || says("hermitian");
    if is_half && rows != columns {
        return refuse(
            ErrorKind::Mismatch,
            "the banner says that the matrix is symmetric, but it is not square",
        );
    }
    if says("skew-symmetric")
        && (detection.options.weighted || !detection.options.conditions.is_empty())
    {
        return refuse(
            ErrorKind::Unsupported,
            "in a skew-symmetric matrix each edge has two opposite weights; save it as a general one",
        );
    }
    if is_half && detection.options.bipartite {
        return refuse(
            ErrorKind::Options,
            "--bipartite does not apply to a symmetric matrix, which stores half its entries",
        );
    }
    detection.layout.report.bipartite |= rows != columns;
    let values = if says("complex") {
        2
    } else {
        usize::from(says("real") || says("integer") || says("double"))
    };
    Ok(Ok(Header {
        body: Body::MatrixMarket { values },
        declared: [rows, columns],
        entries: Some(entries),
    }))
}

fn dimacs(fields: &[&[u8]]) -> Parsed {
    const EXPECTED: &str = "the DIMACS problem line of a graph, `p edge VERTICES EDGES`";
    let numbers = match fields {
        [b"p", b"cnf" | b"wcnf" | b"sat" | b"hs", ..] => return Err(EXPECTED),
        // PACE numbers the second layer of a crossing problem after the first.
        [b"p", b"ocr", first, second, edges, ..] => match counts(&[first, second, edges])[..] {
            [first, second, edges] => vec![first.saturating_add(second), edges],
            _ => return Err(EXPECTED),
        },
        [b"p", _, vertices, edges, ..] | [b"p", vertices, edges] => counts(&[vertices, edges]),
        _ => return Err(EXPECTED),
    };
    let [vertices, edges] = numbers[..] else { return Err(EXPECTED) };
    // An arc of a minimum-cost flow has two bounds before its cost.
    let bounds = if fields[1] == b"min" { 2 } else { 0 };
    Ok(Header { body: Body::Dimacs { bounds }, declared: [vertices; 2], entries: Some(edges) })
}

fn metis(fields: &[&[u8]]) -> Parsed {
    const EXPECTED: &str = "the METIS header `VERTICES EDGES [FMT [NCON]]`";
    let (vertices, edges, metis) = Metis::from_header(&counts(fields)).ok_or(EXPECTED)?;
    Ok(Header { body: Body::Metis(metis), declared: [vertices; 2], entries: Some(edges) })
}

fn pajek(fields: &[&[u8]]) -> Parsed {
    const EXPECTED: &str = "the Pajek line `*Vertices COUNT`";
    let Some((keyword, numbers)) = fields.split_first() else { return Err(EXPECTED) };
    let (vertices, first_mode) = match counts(numbers)[..] {
        _ if !starts_with_keyword(keyword, "*vertices") => return Err(EXPECTED),
        [vertices] | [vertices, 0] => (vertices, None),
        [vertices, first_mode] if first_mode <= vertices => (vertices, Some(first_mode)),
        _ => return Err(EXPECTED),
    };
    Ok(Header { body: Body::Pajek { first_mode }, declared: [vertices; 2], entries: None })
}
