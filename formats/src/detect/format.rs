//! Tells the formats that have a header from plain tables: by content first, then by name.

use super::{Comments, SAMPLE_BYTES, Top, foreign};
use crate::{
    Error, Format,
    syntax::{is_comment, is_digits, lines, trim, words},
};

/// How far to look for a DIMACS problem line through what could be its comments.
const MAX_DIMACS_COMMENT_BYTES: usize = 4 << 20;

pub(super) fn extension(name: &str) -> String {
    let name = name.rsplit(['/', '\\']).next().unwrap_or(name).to_ascii_lowercase();
    let is_archive = |part: &&str| matches!(*part, "gz" | "gzip" | "zst" | "zstd" | "bz2");
    let Some((_, extensions)) = name.split_once('.') else { return String::new() };
    extensions.rsplit('.').find(|part| !is_archive(part)).unwrap_or_default().to_owned()
}

/// The format, if it is one whose header declares the vertices.
pub(super) fn with_header(
    top: &mut Top<'_, '_>,
    comments: &Comments,
) -> Result<Option<Format>, Error> {
    match top.options.format {
        Some(Format::Edges | Format::Csv | Format::Tsv) => return Ok(None),
        Some(format) => return Ok(Some(format)),
        None if comments.banner.is_some() => return Ok(Some(Format::Mtx)),
        None => {}
    }
    let mut len = SAMPLE_BYTES;
    while len < MAX_DIMACS_COMMENT_BYTES && first_dimacs_line(top.source.peek_lines(len)?).is_none()
    {
        if top.source.peek(len)?.len() < len {
            break;
        }
        len *= 4;
    }
    let sample = top.source.peek_lines(len)?;
    let Some(first) = lines(sample).next().map(trim) else { return Ok(None) };
    if first_dimacs_line(sample).is_some_and(is_problem_line) {
        return Ok(Some(Format::Dimacs));
    }
    if lines(sample).take(8).any(|line| starts_with_keyword(line, "*vertices"))
        || starts_with_keyword(first, "*network")
    {
        return Ok(Some(Format::Pajek));
    }
    foreign::refuse_markup(sample, &top.extension)?;
    let counts = if words(first).all(is_digits) { words(first).count() } else { 0 };
    Ok(match (top.extension.as_str(), counts) {
        // Edge lists go by these names too, so the first line must fit.
        ("graph" | "metis" | "chaco", 2..=4) if comments.claim.is_none() => Some(Format::Metis),
        ("mtx" | "mm", 3) => Some(Format::Mtx),
        _ => None,
    })
}

pub(super) fn starts_with_keyword(line: &[u8], keyword: &str) -> bool {
    words(line).next().is_some_and(|word| word.eq_ignore_ascii_case(keyword.as_bytes()))
}

pub(super) fn is_dimacs_comment(line: &[u8]) -> bool {
    matches!(trim(line), [] | [b'c', ..]) || is_comment(line)
}

fn first_dimacs_line(sample: &[u8]) -> Option<&[u8]> {
    lines(sample).find(|line| !is_dimacs_comment(line))
}

fn is_problem_line(line: &[u8]) -> bool {
    let words: Vec<_> = words(line).take(5).collect();
    matches!(words[..], [b"p", kind, vertices, edges, ..] if !is_digits(kind) && is_digits(vertices) && is_digits(edges))
}
