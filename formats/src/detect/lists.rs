//! Lays out an adjacency list or an adjacency matrix.

use super::values::Values;
use super::{Detection, SAMPLE_BYTES, sample};
use crate::layout::{Body, Lists, Matrix};
use crate::syntax::{is_comment, is_digits, is_number, lines};
use crate::{Error, ErrorKind, Format, Options};

pub(super) fn adjacency_list(detection: &mut Detection<'_, '_>) -> Result<(), Error> {
    detection.layout.report.format = Format::Adjlist;
    if detection.options.header == Some(true) && detection.source.peek_line()?.is_some() {
        detection.source.skip_line();
    }
    let Some(mut dialect) = detection.dialect()? else { return Ok(()) };
    (dialect.multiline, dialect.has_signs) = (false, false);
    let mut rows =
        lines(detection.source.peek_lines(SAMPLE_BYTES)?).filter(|line| !is_comment(line));
    let has_only_integers = detection.options.delimiter.is_none()
        && rows
            .all(|row| row.iter().all(|byte| byte.is_ascii_digit() || Lists::GAPS.contains(byte)));
    let has_relation = detection.extension == "sif";
    detection.layout.report.delimiter = Some(dialect.delimiter);
    detection.layout.body = Body::Lists(Lists { dialect, has_only_integers, has_relation });
    Ok(())
}

pub(super) fn matrix(detection: &mut Detection<'_, '_>) -> Result<(), Error> {
    detection.layout.report.format = Format::Matrix;
    let Some(mut dialect) = detection.dialect()? else { return Ok(()) };
    (dialect.multiline, dialect.has_signs) = (false, false);
    let first =
        detection.source.peek_line()?.map(|line| sample::fields(line, dialect)).unwrap_or_default();
    if matches!(&first[..], [count] if is_digits(count) && count != b"0" && count != b"1") {
        let cause = "this looks like a PHYLIP matrix, whose columns have no names; put those in place of its count";
        return Err(
            Error::new(ErrorKind::Unsupported, cause).at_line(detection.source.line_number())
        );
    }
    let is_text = |field: &Vec<u8>| !field.is_empty() && !is_number(field);
    let has_corner = first.first().is_some_and(Vec::is_empty);
    let has_header =
        detection.options.header.unwrap_or(has_corner || first.iter().skip(1).any(is_text));
    let (mut names, mut row) = (first.clone(), first);
    if has_header {
        detection.source.skip_line();
        row = detection
            .source
            .peek_line()?
            .map(|line| sample::fields(line, dialect))
            .unwrap_or_default();
    }
    let has_row_names =
        row.first().is_some_and(is_text) || (has_header && (has_corner || row.len() > names.len()));
    if !has_header {
        let numbers = 1..=row.len() - usize::from(has_row_names);
        names = numbers.map(|number| number.to_string().into_bytes()).collect();
    } else if has_row_names && names.len() >= row.len() {
        names.remove(0);
    }
    detection.layout.report.delimiter = Some(dialect.delimiter);
    let Options { decimal_mark, zeros_are_edges, absent_weight, is_vouched_for, .. } =
        *detection.options;
    let rows = sample::rows(detection.source.peek_lines(SAMPLE_BYTES)?, 1, dialect);
    let entries = Values(
        rows.into_iter()
            .flat_map(|row| row.fields.into_iter().skip(usize::from(has_row_names)))
            .collect(),
    );
    let mark = decimal_mark.unwrap_or_else(|| entries.mark(dialect.delimiter == b';'));
    let zeros_are_edges = zeros_are_edges.or(is_vouched_for.then_some(false));
    detection.layout.body = Body::Matrix(Matrix {
        dialect,
        names,
        has_row_names,
        mark,
        zeros_are_edges,
        absent_weight,
    });
    Ok(())
}
