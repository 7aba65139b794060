//! Lays out an adjacency list or an adjacency matrix.

use super::{Detection, SAMPLE_BYTES, sample};
use crate::layout::{Body, Lists, Matrix};
use crate::syntax::{is_comment, is_number, lines};
use crate::{Error, Format};

pub(super) fn adjacency_list(detection: &mut Detection<'_, '_>) -> Result<(), Error> {
    detection.layout.report.format = Format::Adjlist;
    if detection.options.header == Some(true) && detection.source.peek_line()?.is_some() {
        detection.source.skip_line();
    }
    let Some(mut dialect) = detection.dialect()? else { return Ok(()) };
    dialect.multiline = false;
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
    dialect.multiline = false;
    let first =
        detection.source.peek_line()?.map(|line| sample::fields(line, dialect)).unwrap_or_default();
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
    detection.layout.body = Body::Matrix(Matrix { dialect, names, has_row_names });
    Ok(())
}
