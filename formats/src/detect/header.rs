//! Tells titles, a header and data apart among the first rows of a table.

use super::columns::{self, PairKind};
use super::sample::{SampleRow, is_missing};
use super::titles::MAX_TITLES;
use crate::Options;
use crate::syntax::{is_digits, is_number, simplify};

/// How many rows are titles, and whether a header follows them. `recurs` looks further down for a row's names.
pub(super) fn locate(
    rows: &[SampleRow],
    options: &Options,
    mut recurs: impl FnMut(&SampleRow, [usize; 2]) -> bool,
) -> (usize, bool) {
    // A row with a sign is neither a header nor a title, whatever it looks like.
    let unsigned = rows.iter().take_while(|row| row.sign.is_none()).count();
    // A header that is known by its names vouches for any text above it.
    let named = (0..unsigned.min(MAX_TITLES + 1))
        .find(|&at| has_column_names(&rows[at..], options, &mut recurs));
    if let Some(at) = named.filter(|_| options.header != Some(false)) {
        let is_set_off = |title: &SampleRow| {
            title.width() != rows[at].width()
                || title.width() < 2
                || rows[at - 1].next_line < rows[at].line
                || is_above_numbers(&rows[at..], options)
                || (at == 1 && are_strangers(rows.split_at(2)))
        };
        if rows[..at].iter().all(|row| may_be_title(row) && is_set_off(row)) {
            return (at, true);
        }
    }
    let titles =
        (0..MAX_TITLES.min(unsigned)).take_while(|&at| is_title(&rows[at..], options)).count();
    let is_shown =
        || is_above_numbers(&rows[titles..], options) || has_index_column(&rows[titles..]);
    (titles, titles < unsigned && options.header.unwrap_or_else(is_shown))
}

fn has_column_names(
    rows: &[SampleRow],
    options: &Options,
    mut recurs: impl FnMut(&SampleRow, [usize; 2]) -> bool,
) -> bool {
    let header = &rows[0].fields;
    let has = |column| columns::has_column(header, column);
    let mut ends = options.columns.iter().flatten().filter(|it| !it.is_positional()).peekable();
    if ends.peek().is_some() {
        return ends.all(has);
    } else if options.attribute_columns().any(has) {
        return true;
    }
    let Some(pair) = columns::known_pair(header) else { return false };
    // A lone update such as `user1 user2` must be answered.
    let is_numbered = |name: &Vec<u8>| name.last().is_some_and(u8::is_ascii_digit);
    let is_lone = rows.len() == 1 && !pair.noun().ends_with("id") && header.iter().all(is_numbered);
    let is_update = options.is_live && (is_lone || !rows[0].is_text());
    // `node1,node2` above `node2,node3` is an edge.
    let is_alike = |name| {
        let is_mark = |rest: &str| rest.len() == 1 || is_digits(rest.as_bytes());
        simplify(name).strip_prefix(pair.noun()).is_some_and(is_mark)
    };
    let below = rows[1..].iter().filter(|row| row.fields != *header);
    let mut ends = below.flat_map(|row| pair.columns.map(|column| row.field(column)));
    let source = &header[pair.columns[0]];
    match pair.kind {
        PairKind::Roles => true,
        PairKind::Marks => {
            !is_update && (source.eq_ignore_ascii_case(b"id_1") || !ends.any(is_alike))
        }
        // A state of format 1 has taken these for an edge.
        PairKind::Relatives if options.is_vouched_for || !rows[0].is_text() => false,
        PairKind::Relatives if source.len() == 1 => rows.len() > 1 && ends.all(|end| end.len() > 1),
        PairKind::Relatives => {
            (rows.len() > 1 && ends.all(is_digits)) || !recurs(&rows[0], pair.columns)
        }
    }
}

/// Whether there are rows below, and none of them names anything that the rows above do.
fn are_strangers((above, below): (&[SampleRow], &[SampleRow])) -> bool {
    let is_above = |name| above.iter().any(|row| row.fields.contains(name));
    !below.is_empty() && !below.iter().flat_map(|row| row.fields.iter().take(2)).any(is_above)
}

fn may_be_title(row: &SampleRow) -> bool {
    let has_letters = row.text.iter().any(|&byte| byte.is_ascii_alphabetic() || !byte.is_ascii());
    let is_rule = !row.text.iter().any(u8::is_ascii_digit);
    let is_count = !row.is_split && is_digits(row.field(0));
    is_count || ((has_letters || is_rule) && !row.starts_with_numbers())
}

fn is_title(rows: &[SampleRow], options: &Options) -> bool {
    let [row, below @ ..] = rows else { return false };
    let Some(start) = below.iter().take(MAX_TITLES).position(|row| row.width() > 1) else {
        return false;
    };
    let below = &below[start..];
    let is_vertex = |word: &Vec<u8>| below.iter().any(|other| other.names(word));
    if !may_be_title(row) || !row.is_split {
        return may_be_title(row);
    }
    let data = &below
        [below.iter().take(MAX_TITLES).position(SampleRow::starts_with_numbers).unwrap_or(0)..];
    let are_numbers = mostly(data, |row| row.width() < 2 || row.starts_with_numbers());
    if row.width() == 1 {
        // A spreadsheet pads its title with delimiters, but `a,` above `b,c` lacks an endpoint.
        let is_prose = row.field(0).contains(&b' ') && !is_vertex(&row.fields[0]);
        let may_be_null = options.nulls.iter().any(Vec::is_empty);
        return options.header == Some(true)
            || is_above_numbers(below, options)
            || (!may_be_null && (are_numbers || is_prose));
    }
    let has_own_width = below.iter().all(|other| other.width() != row.width());
    if options.header == Some(true) || options.columns.is_some() {
        return has_own_width && is_above_numbers(below, options);
    }
    if are_numbers {
        // `x 1 0.5` is an edge, and one name short of the width is a header over row names.
        let is_edge = row.width() <= 3
            && !row.field(0).ends_with(b":")
            && row.fields[..2].iter().any(|field| is_number(field))
            && data.iter().flat_map(|other| &other.fields).any(|field| row.names(field));
        let is_header = row.width() < data[0].width()
            && is_above_numbers(rows, options)
            && data.len() == below.len();
        let is_caption = row.text.ends_with(b":") || row.field(0).ends_with(b":");
        return !is_edge && !is_header && (has_own_width || is_caption);
    }
    // Above names it could be a row whose names were split, unless it stands apart or ends like a sentence.
    let is_set_off =
        row.next_line < below[0].line || matches!(row.text.trim_ascii_end(), [.., b':' | b'!']);
    has_own_width
        && (is_set_off || options.is_vouched_for)
        && !row.fields.iter().take(2).any(is_vertex)
}

/// Whether the first row is all text, and some column has numbers below it.
fn is_above_numbers(rows: &[SampleRow], options: &Options) -> bool {
    let [row, below @ ..] = rows else { return false };
    let is_null =
        |field: &[u8]| is_missing(field) || options.nulls.iter().any(|null| null == field);
    let others = || below.iter().filter(|other| other.fields != row.fields);
    let recurs = |name: &Vec<u8>| !name.is_empty() && others().any(|other| other.names(name));
    // A date in the first row may belong to a title, so it takes true numbers below to tell.
    let is_value =
        if row.fields.iter().any(|field| is_figure(field)) { is_number } else { is_figure };
    let has_numbers = |column: usize| {
        let fits =
            |other: &SampleRow| is_value(other.field(column)) || is_null(other.field(column));
        !is_null(row.field(column))
            && below.iter().any(|other| is_value(other.field(column)))
            && mostly(below, |other| fits(other) || other.is_rule() || other.fields == row.fields)
    };
    row.width() > 1
        && row.is_text()
        && !row.fields.iter().take(2).any(recurs)
        && (0..row.width().min(64)).any(has_numbers)
}

/// Whether the field is a number, or digits with punctuation: a date, a time or an IP address.
fn is_figure(field: &[u8]) -> bool {
    is_number(field)
        || (field.first().is_some_and(u8::is_ascii_digit)
            && field.iter().any(|byte| b"-/:.".contains(byte))
            && field.iter().all(|byte| byte.is_ascii_digit() || b"-/:.+ TZ".contains(byte)))
}

/// Whether the first row leaves a column of row numbers unnamed, as pandas and R do.
fn has_index_column(rows: &[SampleRow]) -> bool {
    let [row, below @ ..] = rows else { return false };
    let is_default = (1..row.width()).all(|at| row.field(at) == (at - 1).to_string().as_bytes());
    row.width() > 2
        && columns::is_unnamed(row.field(0))
        && (row.is_text() || is_default)
        && below.iter().all(|row| is_digits(row.field(0)))
}

/// Whether nine rows in ten pass, so that one bad line does not change the reading of the rest.
fn mostly(rows: &[SampleRow], test: impl Fn(&SampleRow) -> bool) -> bool {
    10 * rows.iter().filter(|row| test(row)).count() >= 9 * rows.len()
}
