//! Tells the formats that have a header from plain tables: by content first, then by name.

use super::{Detection, HeadComments, SAMPLE_BYTES, foreign};
use crate::parse::{cell_of, for_each_member};
use crate::syntax::{
    contains, integer, is_comment, is_digits, is_row, line_at, lines, sign, trim, words,
};
use crate::{Error, Format};

/// How far to look for a DIMACS problem line through what could be its comments.
const MAX_DIMACS_COMMENT_BYTES: usize = 4 << 20;

pub(super) fn extension(name: &str) -> String {
    let name = name.rsplit(['/', '\\']).next().unwrap_or(name).to_ascii_lowercase();
    let is_archive = |part: &&str| matches!(*part, "gz" | "gzip" | "zst" | "zstd" | "bz2");
    let Some((_, extensions)) = name.split_once('.') else { return String::new() };
    extensions.rsplit('.').find(|part| !is_archive(part)).unwrap_or_default().to_owned()
}

impl Detection<'_, '_> {
    /// None for a table.
    pub(super) fn format(&mut self, comments: &HeadComments) -> Result<Option<Format>, Error> {
        let Self { source, options, extension, .. } = self;
        match options.format {
            Some(Format::Edges | Format::Csv | Format::Tsv) => return Ok(None),
            Some(Format::Parquet) => return Err(foreign::parquet_needs_file()),
            Some(Format::Columns) => {
                return Err(Error::options("`columns` is no format of a file"));
            }
            Some(format) => return Ok(Some(format)),
            None if comments.banner.is_some() => return Ok(Some(Format::Mtx)),
            None => {}
        }
        let mut len = SAMPLE_BYTES;
        while len < MAX_DIMACS_COMMENT_BYTES
            && lines(source.peek_lines(len)?).all(is_dimacs_comment)
            && source.peek(len)?.len() == len
        {
            len *= 4;
        }
        let sample = source.peek_lines(len)?;
        let first = trim(line_at(sample, 0).0);
        let has_sign = options.is_live && sign(first, |byte| b",;|".contains(&byte)).is_some();
        if sample.is_empty() || has_sign {
            return Ok(None);
        } else if let Some(format) = by_content(first, sample, extension) {
            return Ok(Some(format));
        }
        foreign::refuse_markup(sample, extension)?;
        let counts = if words(first).all(is_digits) { words(first).count() } else { 0 };
        // Edge lists go by these names too, so the content must fit.
        Ok(match (extension.as_str(), counts) {
            ("mtx" | "mm", 3) => Some(Format::Mtx),
            ("adjlist" | "sif", _) if options.columns.is_none() => Some(Format::Adjlist),
            (name, 2..=4) if is_metis_name(name) && !comments.describe_edge_list() => {
                (!outgrows_first_row(sample)).then_some(Format::Metis)
            }
            _ => None,
        })
    }
}

/// GraphML and GML may be told by their name instead.
fn by_content(first: &[u8], sample: &[u8], extension: &str) -> Option<Format> {
    let word = lines(sample).flat_map(words).next().unwrap_or_default().to_ascii_lowercase();
    let is_graphml = || contains(sample, "<graphml") || contains(sample, ":graphml");
    let is_gml = || contains(&foreign::without_blanks(sample), "graph[");
    match (&word[..], extension) {
        _ if opens_dimacs(lines(sample)) => Some(Format::Dimacs),
        _ if opens_pajek(first) => Some(Format::Pajek),
        _ if is_json_row(first) => Some(Format::Jsonl),
        ([b'<', ..], _) if is_graphml() => Some(Format::Graphml),
        (b"graph" | b"graph[" | b"creator" | b"version", _) if is_gml() => Some(Format::Gml),
        ([b'<', ..], "gml") => None,
        (_, "graphml") => Some(Format::Graphml),
        (_, "gml") => Some(Format::Gml),
        _ => None,
    }
}

/// A whole graph on one line, as NetworkX writes it, has its edges in a list.
pub(super) fn is_json_row(line: &[u8]) -> bool {
    let (mut values, mut is_graph) = (0, false);
    let is_object = for_each_member(line, |key, value| match cell_of(value) {
        Some(_) => values += 1,
        None => is_graph |= ["nodes", "links", "edges"].contains(&key),
    });
    is_object && values > 0 && !is_graph
}

pub(super) fn is_metis_name(extension: &str) -> bool {
    matches!(extension, "graph" | "metis" | "chaco")
}

/// Whether the rows are all as wide as the first, and too many and too high for it to count them.
fn outgrows_first_row(sample: &[u8]) -> bool {
    let mut rows = lines(sample).filter(|line| is_row(line));
    let first = rows.next().unwrap_or_default();
    let width = words(first).count();
    let vertices = words(first).next().and_then(integer).unwrap_or(u64::MAX);
    let is_beyond = |word| integer(word).is_some_and(|number| number > vertices);
    rows.clone().count() as u64 > vertices
        && rows.clone().all(|row| words(row).count() == width)
        && rows.any(|row| words(row).take(2).any(is_beyond))
}

pub(super) fn opens_pajek(line: &[u8]) -> bool {
    ["*vertices", "*network"].iter().any(|it| starts_with_keyword(line, it))
        || opens_pajek_attributes(line)
}

/// A project may give a partition or the like before its network.
pub(super) fn opens_pajek_attributes(line: &[u8]) -> bool {
    let keywords = ["*partition", "*vector", "*permutation", "*cluster", "*hierarchy"];
    keywords.iter().any(|keyword| starts_with_keyword(line, keyword))
}

pub(super) fn starts_with_keyword(line: &[u8], keyword: &str) -> bool {
    words(line).next().is_some_and(|word| word.eq_ignore_ascii_case(keyword.as_bytes()))
}

pub(super) fn is_dimacs_comment(line: &[u8]) -> bool {
    matches!(trim(line), [] | [b'c', ..]) || is_comment(line)
}

/// Whether a problem line follows any comments. `p q 1 2` could also be an edge with two weights, so
/// either the problem or the next line must be a known one. PACE has a new problem each year, and
/// edges without a tag.
pub(super) fn opens_dimacs<'a>(lines: impl Iterator<Item = &'a [u8]>) -> bool {
    const PROBLEMS: [&[u8]; 14] = [
        b"edge", b"edges", b"col", b"sp", b"max", b"min", b"cnf", b"tw", b"td", b"tdp", b"cep",
        b"tww", b"ds", b"ocr",
    ];
    let mut lines = lines.filter(|line| !is_dimacs_comment(line));
    let mut next = || words(lines.next().unwrap_or_default()).take(4).collect::<Vec<_>>();
    let [b"p", problem, vertices, edges] = next()[..] else { return false };
    let has_edge = match next()[..] {
        [b"e" | b"a" | b"n", vertex, ..] => is_digits(vertex),
        [source, target] => is_digits(source) && is_digits(target),
        _ => false,
    };
    [problem, vertices, edges].map(is_digits) == [false, true, true]
        && (PROBLEMS.contains(&problem) || has_edge)
}
