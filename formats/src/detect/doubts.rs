//! Warnings about the guesses that the reading of a table rests on.

use super::first_column::{self, ShortHeader};
use super::header::is_figure;
use super::kinds::Values;
use super::sample::{self, Row};
use super::table::Reading;
use super::{Comments, Detection, lookalike};
use crate::syntax::{excerpt, is_digits, is_number};

/// The line and fields of a row that other files may start with too.
pub(super) type FirstRow = (u64, Vec<Vec<u8>>);

/// Returns the first row if it was taken as data but could be the header of a table. The `names` of
/// the columns may come from a comment.
pub(super) fn raise(
    detection: &mut Detection<'_, '_>,
    comments: &Comments,
    reading: &Reading<'_>,
    names: &[Vec<u8>],
) -> Option<FirstRow> {
    let options = detection.options;
    doubt_shortened_ids(detection, reading);
    if let Some(header) = reading.header {
        doubt_second_header(detection, reading);
        doubt_short_header(detection, header, reading);
        return None;
    }
    if names.len() < 3 {
        doubt_last_comment(detection, comments, reading);
    }
    let data = reading.data;
    if options.format.is_none() && options.columns.is_none() && reading.columns == [0, 1] {
        let first_column = || Some((data.first()?.line, first_column::doubt(data, names)?));
        if let Some((line, warning)) =
            first_column().or_else(|| lookalike::doubt_widths(data, reading.dialect.delimiter))
        {
            detection.warn(line, &warning);
        }
    }
    // A comment that names every column leaves no room for a header.
    (options.header.is_none() && names.len() < 3).then(|| doubt_first_row(detection, reading))?
}

/// A spreadsheet keeps 15 digits of a number, and a printed table the start of a long name.
fn doubt_shortened_ids(detection: &mut Detection<'_, '_>, reading: &Reading<'_>) {
    let Some(first) = reading.data.first() else { return };
    let is_rounded = |id: &[u8]| {
        id.len() > 16
            && is_digits(id)
            && id[15..].iter().all(|&it| it == b'0')
            && id[12..15] != *b"000"
    };
    let is_cut = |name: &[u8]| {
        detection.header_line.is_some()
            && (name.ends_with(b"...") || name.ends_with("…".as_bytes()))
    };
    let doubt = reading.columns.into_iter().find_map(|column| {
        let cut = reading.data.iter().find(|row| is_cut(row.field(column)));
        let are_rounded =
            reading.data.len() > 2 && Values::of(reading.data, column).all(is_rounded);
        let rounded =
            are_rounded.then_some((first, column, "rounded to 15 digits by a spreadsheet"));
        cut.map(|row| (row, column, "cut short for printing")).or(rounded)
    });
    if let Some((row, column, how)) = doubt {
        let id = excerpt(row.field(column));
        detection.warn(
            row.line,
            &format!("`{id}` looks {how}, so different vertices may have become one"),
        );
    }
}

fn doubt_last_comment(
    detection: &mut Detection<'_, '_>,
    comments: &Comments,
    reading: &Reading<'_>,
) {
    let Some((line, comment)) = comments.latest.back() else { return };
    let has_number = |row: &Row| is_number(row.field(1));
    if reading.dialect.resembles_row(comment)
        && (sample::has_names(reading.data)
            || sample::rows(comment, *line, reading.dialect).iter().any(has_number))
    {
        let shown = excerpt(comment);
        detection.warn(
            *line,
            &format!("skipped `{shown}` as a comment; if it is a row, quote its first name"),
        );
    }
}

fn doubt_second_header(detection: &mut Detection<'_, '_>, reading: &Reading<'_>) {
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
        detection.warn(first.line, &warning);
    }
}

/// A printed data frame has row names that its header does not name.
fn doubt_short_header(detection: &mut Detection<'_, '_>, header: &Row, reading: &Reading<'_>) {
    let [source, target] = reading.columns;
    let advice = match reading.short_header {
        Some(ShortHeader::OverRowNames) => {
            format!("took the first as a row name; if it is none, pass --columns {source},{target}")
        }
        Some(ShortHeader::Doubtful) => {
            format!("if the first is a row number, pass --columns {},{}", source + 2, target + 2)
        }
        _ => return,
    };
    detection.warn(header.line, &format!("the rows have one field more than the header; {advice}"));
}

fn doubt_first_row(detection: &mut Detection<'_, '_>, reading: &Reading<'_>) -> Option<FirstRow> {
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
    // Updates seldom have a header, so there only a row of words above others raises a doubt.
    let is_update =
        below.len() < 2 || is_linked(first) || first.fields.iter().any(|it| is_figure(it));
    if detection.options.is_live && is_update {
        return None;
    }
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
    detection.warn(first.line, &warning);
    Some((first.line, first.fields.clone()))
}
