//! Files that split into rows, but whose first two columns are not an edge.

use std::collections::HashSet;

use super::columns::known_pair;
use super::sample::{SampleRow, are_even};
use crate::Error;
use crate::layout::Metis;
use crate::parse::uneven;
use crate::syntax::{
    excerpt, float, integer, is_comment, is_digits, is_number, lines, loose_cells,
    opens_attributes, whole_float, words,
};

const ARROWS: [&str; 7] = ["->", "--", "-", "-->", "=>", "<->", "→"];

/// Refuses METIS that no name or option has announced. Where all its rows are as wide as its
/// header, only their symmetry tells it from an edge list.
pub(super) fn refuse_metis(sample: &[u8], is_whole: bool, line: u64) -> Result<(), Error> {
    if resembles_metis(sample, is_whole) != Some(true) {
        return Ok(());
    }
    let error = Error::ambiguous("this looks like a METIS header above rows of neighbours");
    Err(error
        .remedy("format=metis", "")
        .remedy("format=edges", "if every row is an edge")
        .at_line(line))
}

fn resembles_metis(sample: &[u8], is_whole: bool) -> Option<bool> {
    /// Enough edges that are listed from both ends to rule out chance.
    const MIRRORED: usize = 16;
    let mut rows = lines(sample).filter(|line| !is_comment(line));
    let counts: Vec<_> = words(rows.next()?).take(5).map(integer).collect::<Option<_>>()?;
    let (vertices, edges, metis) = Metis::from_header(&counts)?;
    let (mut arcs, mut last) = (Vec::new(), 0);
    for (row, vertex) in rows.zip(1..) {
        let neighbours = words(row).skip(usize::try_from(metis.leading).ok()?);
        for neighbour in neighbours.step_by(1 + usize::from(metis.edge_weights)) {
            let neighbour = integer(neighbour).filter(|&other| other != vertex && other > 0)?;
            (vertex.max(neighbour) <= vertices).then(|| arcs.push([vertex, neighbour]))?;
        }
        last = vertex;
    }
    arcs.sort_unstable();
    arcs.dedup();
    let mut inner = arcs.iter().filter(|arc| arc[1] <= last);
    let is_symmetric = inner.clone().all(|&[from, to]| arcs.binary_search(&[to, from]).is_ok());
    let is_complete = arcs.len() as u64 == edges.saturating_mul(2)
        && inner.clone().count() == arcs.len()
        && if edges > 0 { last + 1 >= vertices } else { last == vertices && last > 2 };
    Some(is_symmetric && if is_whole { is_complete } else { inner.nth(2 * MIRRORED).is_some() })
}

/// Refuses the rows of a file without a header if they are another way to write a graph. The advice
/// names a flag only where that gives the right graph.
pub(super) fn refuse_rows(rows: &[SampleRow], extension: &str) -> Result<(), Error> {
    let Some(first) = rows.first() else { return Ok(()) };
    let all = |test: fn(&SampleRow) -> bool| rows.iter().all(test);
    let lists = rows.iter().filter(|row| has_neighbour_list(row)).count();
    let goes_on = |field: &Vec<u8>| is_arrow(field) || field.ends_with(b";");
    let is_path = rows.iter().any(|row| row.fields.iter().skip(2).any(goes_on));
    let is_long = first.width() > 4 && rows.len() <= 2 && (rows.len() == 2 || first.width() > 32);
    let are_integers =
        |row: &SampleRow| row.fields.iter().all(|it| is_digits(it) || whole_float(it).is_some());
    // As in `INFO: ann bo`.
    let has_one_label = rows.len() > 1
        && first.field(0).first() > Some(&b'9')
        && first.width() > 2
        && rows.iter().all(|row| row.field(0) == first.field(0));
    let like = |what| looks_like(first, what);
    Err(if all(is_dimacs_edge) {
        like("DIMACS without its `p` line").remedy("columns=2,3", "")
    } else if is_dimacs(rows) {
        like("DIMACS without a good `p` line; add `p edge VERTICES EDGES`")
    } else if (all(has_arrow) && !is_path) || (extension == "nt" && first.width() > 2) {
        like("a relation between two vertices").remedy("columns=1,3", "")
    } else if all(has_arrow) {
        like("a path or a statement of DOT; write an edge a line")
    } else if (all(has_colon_after_vertex) && !has_one_label) || 2 * lists > rows.len() {
        like("a row of an adjacency list").remedy("format=adjlist", "")
    } else if let Some(row) = rows.iter().find(|row| words_before_attributes(row) > 2) {
        let error = looks_like(
            row,
            "an edge of NetworkX whose names hold blanks; write it with another delimiter",
        );
        let error = match all(|row| words_before_attributes(row) == 4) {
            true => error.remedy("columns=1+2,3+4", "if each name has two words"),
            false => error,
        };
        error.remedy("format=edges", "if only the first two words are vertices")
    } else if has_further_targets(rows) && all(|row| !row.is_misquoted) {
        let other = rows.iter().find(|row| row.width() != first.width()).unwrap_or(first);
        uneven(&other.text, false).at_line(first.line)
    } else if rows.iter().any(|row| opens_attributes(row.field(1))) {
        like(
            "the start of a multiline adjacency list, which no --format reads; write an edge a line",
        )
    } else if all(has_weight_in_target) {
        like("a row with two delimiters; use only one")
    } else if all(has_keys) {
        like("a row with keys beside its names")
            .remedy("columns=1,2", "if they are parts of the names")
    } else if all(ends_in_semicolon) {
        like("a row with a semicolon beside its names; remove those")
    } else if all(|row| opens_bracket(row.field(0))) {
        like("a tuple; remove the brackets")
    } else if is_matrix(rows) {
        like("a row of an adjacency matrix").remedy("format=matrix", "")
    } else if is_long && all(are_integers) {
        let what = "a row of sources above a row of targets; transpose the table, or if it has an edge a row";
        like(what).remedy("columns=1,2", "")
    } else {
        return Ok(());
    })
}

fn looks_like(row: &SampleRow, what: &str) -> Error {
    Error::ambiguous(format!("`{}` looks like {what}", excerpt(&row.text))).at_line(row.line)
}

/// Refuses LGL, whose lines such as `# ann` give the source of the lines below them.
pub(super) fn refuse_lgl(comment: &[u8], sample: &[u8], extension: &str) -> Result<(), Error> {
    let is_source = |line: &[u8]| line.starts_with(b"# ") && words(line).count() == 2;
    let is_target = |line: &[u8]| {
        words(line).count() <= 2
            && words(line).nth(1).is_none_or(|it| is_number(it) && !words(line).all(is_digits))
    };
    let fits = lines(sample).any(is_source)
        && lines(sample).all(|line| is_source(line) || is_target(line));
    if is_source(comment) && (fits || extension == "lgl") {
        let cause =
            "this is the lgl format, which cannot be read; write it as ncol, an edge a line";
        return Err(Error::unsupported(cause));
    }
    Ok(())
}

/// Refuses a matrix under a row of names, which would pass for a table with many columns.
pub(super) fn refuse_labelled_matrix(rows: &[SampleRow]) -> Result<(), Error> {
    let [header, below @ ..] = rows else { return Ok(()) };
    let width = below.iter().map(SampleRow::width).max().unwrap_or(0).max(header.width());
    let names = &header.fields[header.width().saturating_sub(width - 1)..];
    let entries = || below.iter().flat_map(|row| row.fields.iter().skip(1));
    let are_numbers = entries().all(|entry| entry.is_empty() || is_number(entry));
    if below.len() < 2 || !are_numbers || known_pair(&header.fields).is_some() {
        return Ok(());
    }
    let is_text = |name: &[u8]| !name.is_empty() && !is_number(name);
    let has_corner = header.field(0).is_empty();
    let is_labelled = has_corner || header.fields.iter().all(|name| is_text(name));
    let is_square = is_labelled
        && names.len() > 2
        && below.len() <= names.len()
        && below.iter().zip(names).all(|(row, name)| row.field(0) == name);
    let is_above_matrix = header.width() == width && is_matrix(below);
    let refusal =
        || looks_like(header, "the top of an adjacency matrix").remedy("format=matrix", "");
    if is_square || (is_labelled && is_above_matrix) {
        return Err(refusal());
    } else if is_above_matrix && HashSet::<&[u8]>::from_iter(header.cells()).len() == width {
        return Err(refusal().and("header"));
    }
    let is_binary = entries().all(|entry| matches!(&entry[..], b"" | b"0" | b"1"));
    if has_corner && names.len() > 2 && is_binary && below.iter().all(|row| is_text(row.field(0))) {
        let error = looks_like(header, "the top of a matrix of two sets of vertices");
        return Err(error.remedy("format=matrix", "").and("bipartite"));
    }
    Ok(())
}

/// Whether rows of varying width go on with names that other rows have as vertices.
fn has_further_targets(rows: &[SampleRow]) -> bool {
    let is_vertex = |name| rows.iter().any(|row| row.names(name));
    let is_name = |field: &&[u8]| !field.is_empty() && !is_number(field);
    let further = || rows.iter().flat_map(|row| row.further().filter(is_name).take(8));
    let vary = rows.iter().any(|row| row.width() > 1 && row.width() != rows[0].width());
    vary && 2 * further().filter(|name| is_vertex(name)).count() > further().count()
}

/// The edges that the first row counts, if it could be `VERTICES EDGES` or a matrix's size.
pub(super) fn counted_edges(rows: &[SampleRow]) -> Option<u64> {
    let (first, below) = rows.split_first().filter(|_| rows.len() > 2)?;
    let counts: Vec<_> = first.fields.iter().map(|field| integer(field)).collect::<Option<_>>()?;
    let (limits, edges) = match counts[..] {
        [vertices, edges] => ([vertices; 2], edges),
        [sources, targets, edges] => ([sources, targets], edges),
        _ => return None,
    };
    let fits =
        |row: &SampleRow, end: usize| integer(row.field(end)).is_some_and(|id| id <= limits[end]);
    let is_edge = |row: &SampleRow| fits(row, 0) && fits(row, 1) && row.fields != first.fields;
    // `3 2` above two rows is more often a triangle.
    (limits[0] > 3 && below.iter().all(is_edge)).then_some(edges)
}

fn is_dimacs_edge(row: &SampleRow) -> bool {
    matches!(row.field(0), b"e" | b"a" | b"E") && is_digits(row.field(1)) && is_digits(row.field(2))
}

fn is_dimacs(rows: &[SampleRow]) -> bool {
    let is_other = |row: &&SampleRow| matches!(row.field(0), b"c" | b"p" | b"C" | b"P");
    let mut edges = rows.iter().filter(|row| !is_other(row)).peekable();
    edges.peek().is_some() && edges.all(is_dimacs_edge)
}

fn is_arrow(field: &[u8]) -> bool {
    ARROWS.iter().any(|arrow| arrow.as_bytes() == field)
}

fn has_arrow(row: &SampleRow) -> bool {
    row.width() > 2 && is_arrow(row.field(1))
}

/// It is 3 for `New York Oslo {}`, and 0 for any row but one of words with attributes. A number there is a key.
fn words_before_attributes(row: &SampleRow) -> usize {
    let is_spaced = row.text.get(row.field(0).len()) == Some(&b' ');
    let has_words = is_spaced
        && !is_number(row.field(2))
        && !row.starts_with_numbers()
        && !opens_bracket(row.field(0));
    row.cells().position(opens_attributes).filter(|_| has_words).unwrap_or(0)
}

/// As in `7: 8 9` and `ann : bo cy`.
fn has_colon_after_vertex(row: &SampleRow) -> bool {
    matches!(row.field(0), [.., last, b':'] if *last != b':' && !row.field(1).ends_with(b":"))
        || row.field(1) == b":"
}

/// As in `src=7 dst=8`.
fn has_keys(row: &SampleRow) -> bool {
    let key = |at| {
        let field = row.field(at);
        let len =
            field.iter().take_while(|it| it.is_ascii_alphabetic() || b"_.".contains(it)).count();
        matches!(field[len..], [b'=', value, ..] if value != b'=').then(|| &field[..len])
    };
    key(0).zip(key(1)).is_some_and(|(source, target)| source != target)
}

/// As in `7 8;` and `7,8;`.
fn ends_in_semicolon(row: &SampleRow) -> bool {
    let is_unsplit = row.width() == 1 && loose_cells(row.field(0)).count() > 1;
    row.text.ends_with(b";") && (is_unsplit || row.field(1).ends_with(b";"))
}

/// As in `7<TAB>8,9,12`, where the commas do not set off thousands.
fn has_neighbour_list(row: &SampleRow) -> bool {
    let items = || row.field(1).split(|byte| b", ;".contains(byte)).filter(|item| !item.is_empty());
    is_digits(row.field(0)) && items().all(is_digits) && items().skip(1).any(|item| item.len() != 3)
}

/// As in `7,8 0.5`.
fn has_weight_in_target(row: &SampleRow) -> bool {
    let words: Vec<_> = words(row.field(1)).take(3).collect();
    is_digits(row.field(0))
        && matches!(words[..], [target, weight] if is_digits(target) && is_number(weight) && !is_digits(weight))
}

pub(super) fn opens_bracket(field: &[u8]) -> bool {
    matches!(field, [b'(' | b'[', rest @ ..] if !rest.iter().any(|byte| b")]".contains(byte)))
}

/// Whether the rows are the top of a square of numbers, with only 0 and 1 or with a zero diagonal.
fn is_matrix(rows: &[SampleRow]) -> bool {
    /// No edge list has this many columns, so the sample need not reach the last row.
    const WIDE: usize = 32;
    let width = rows[0].width();
    let entries = || rows.iter().flat_map(|row| &row.fields);
    let is_square = rows.len() == width || (width >= WIDE && rows.len() < width);
    let is_binary = || entries().all(|entry| matches!(float(entry), Some(0.0 | 1.0)));
    let has_no_loops = rows.iter().enumerate().all(|(at, row)| float(row.field(at)) == Some(0.0));
    let has_numbers = || are_even(rows) && entries().all(|entry| is_number(entry));
    is_square && width > 2 && has_numbers() && (is_binary() || (width > 3 && has_no_loops))
}
