//! Warnings about the guesses that the reading of a table rests on.

use super::sample::{self, Row};
use super::table::Reading;
use super::{Comments, Top, lookalike};
use crate::syntax::{excerpt, is_number};

/// The line and fields of a row that other files may start with too.
pub(super) type FirstRow = (u64, Vec<Vec<u8>>);

/// Returns the first row if it was taken as data but could be the header of a table.
pub(super) fn raise(
    top: &mut Top<'_, '_>,
    comments: &Comments,
    reading: &Reading<'_>,
) -> Option<FirstRow> {
    let options = top.options;
    if let Some(header) = reading.header {
        doubt_second_header(top, reading);
        doubt_row_numbers(top, header, reading);
        return None;
    }
    doubt_last_comment(top, comments, reading);
    if options.format.is_none()
        && options.columns.is_none()
        && let Some((line, warning)) =
            lookalike::doubt_rows(reading.data, reading.dialect.delimiter)
    {
        top.warn(line, &warning);
    }
    options.header.is_none().then(|| doubt_first_row(top, reading))?
}

fn doubt_last_comment(top: &mut Top<'_, '_>, comments: &Comments, reading: &Reading<'_>) {
    let Some((line, comment)) = &comments.last else { return };
    let has_number = |row: &Row| is_number(row.field(1));
    if reading.dialect.resembles_row(comment)
        && (sample::has_names(reading.data)
            || sample::rows(comment, *line, reading.dialect).iter().any(has_number))
    {
        let shown = excerpt(comment);
        top.warn(
            *line,
            &format!("skipped `{shown}` as a comment; if it is a row, quote its first name"),
        );
    }
}

fn doubt_second_header(top: &mut Top<'_, '_>, reading: &Reading<'_>) {
    let has_numbers = |row: &Row| reading.columns.map(|column| is_number(row.field(column)));
    if let [first, below @ ..] = reading.data
        && has_numbers(first) == [false; 2]
        && below.len() > 1
        && below.iter().all(|row| has_numbers(row) == [true; 2])
    {
        let warning = format!(
            "took `{}` as a row, though it is text above numbers; remove it if it belongs to the \
             header",
            excerpt(&first.text)
        );
        top.warn(first.line, &warning);
    }
}

/// A printed data frame has row numbers that its header does not name.
fn doubt_row_numbers(top: &mut Top<'_, '_>, header: &Row, reading: &Reading<'_>) {
    let Reading { data, columns, .. } = *reading;
    if top.options.columns.is_none()
        && columns.contains(&0)
        && data.len() > 1
        && data.iter().all(|row| row.width() == header.width() + 1)
        && (lookalike::is_numbered(data, 0) || lookalike::is_numbered(data, 1))
    {
        let [source, target] = columns.map(|column| column + 2);
        let warning = format!(
            "the rows have one field more than the header; if the first is a row number, pass \
             --columns {source},{target}"
        );
        top.warn(header.line, &warning);
    }
}

fn doubt_first_row(top: &mut Top<'_, '_>, reading: &Reading<'_>) -> Option<FirstRow> {
    let Reading { dialect, data, columns, .. } = *reading;
    let (first, below) = data.split_first()?;
    if columns
        .iter()
        .any(|&column| first.field(column).is_empty() || is_number(first.field(column)))
    {
        return None;
    }
    let is_linked = |row: &Row| {
        let ends = columns.map(|column| row.field(column));
        let mut others = data.iter().filter(|other| other.line != row.line);
        others.any(|other| columns.iter().any(|&column| ends.contains(&other.field(column))))
    };
    let is_table = dialect.multiline || dialect.delimiter == b',';
    // An edge list has no header by custom, so its first row must stand out to raise a doubt.
    let stands_out = below.first().is_some_and(|second| {
        !is_linked(first)
            && (dialect.delimiter != b' '
                || first.next_line < second.line
                || (below.len() > 2 && below.iter().all(is_linked)))
    });
    if !is_table && !stands_out {
        return None;
    }
    let warning = format!(
        "took `{}` as an edge; pass --header if it names the columns, or --no-header if not",
        excerpt(&first.text)
    );
    top.warn(first.line, &warning);
    Some((first.line, first.fields.clone()))
}
