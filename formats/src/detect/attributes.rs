//! Finds the columns of an edge's weight and time.

use super::columns::{by_name, simplify};
use super::table::Reading;
use crate::layout::{Body, Layout};
use crate::syntax::excerpt;
use crate::{Column, Error, ErrorKind, Options};

const WEIGHT_NAMES: [&str; 5] = ["weight", "weights", "edgeweight", "wt", "w"];

/// The columns of the weight and the time, from 0, as far as the options ask for them. Each row has
/// `shift` fields more at its start than the header.
pub(super) fn choose(
    reading: &Reading<'_>,
    shift: usize,
    options: &Options,
) -> Result<[Option<usize>; 2], Error> {
    let Some(first) = reading.header.or(reading.data.first()) else { return Ok([None; 2]) };
    let names = reading.header.map_or(&[][..], |header| &header.fields);
    let refuse = |kind, cause: String| {
        let cause = format!("{cause}; the first row is `{}`", excerpt(&first.text));
        Error::new(kind, cause).at_line(first.line)
    };
    let find = |what: &str, column: &Column| {
        let found = match column {
            Column::Number(number) => Some(number - 1),
            Column::Name(name) => by_name(names, name).map(|at| at + shift),
        };
        found.filter(|at| !reading.columns.contains(at)).ok_or_else(|| {
            let cause =
                format!("there is no column `{column}` for the {what}, beside the vertices");
            refuse(ErrorKind::Mismatch, cause)
        })
    };
    let time = options.time_column.as_ref().map(|column| find("time", column)).transpose()?;
    let guess_weight = || {
        let named = names.iter().position(|name| WEIGHT_NAMES.contains(&simplify(name).as_str()));
        let third = (reading.data.first().unwrap_or(first).width() == 3).then_some(2);
        let is_free = |at: &usize| !reading.columns.contains(at) && Some(*at) != time;
        named.map(|at| at + shift).or(third).filter(is_free).ok_or_else(|| {
            refuse(ErrorKind::Ambiguous, "the column of the weights must be named".into())
        })
    };
    let weight = match &options.weight_column {
        _ if !options.weighted => None,
        Some(column) => Some(find("weight", column)?),
        None => Some(guess_weight()?),
    };
    Ok([weight, time])
}

/// Only a table has columns to choose from.
pub(super) fn check_format(layout: &Layout, options: &Options) -> Result<(), Error> {
    let names_a_column = options.weight_column.is_some() || options.time_column.is_some();
    if names_a_column && !matches!(layout.body, Body::Table(_) | Body::Empty) {
        let format = layout.report.format;
        let cause = format!("a {format} file has no columns to take a weight or a time from");
        return Err(Error::new(ErrorKind::Mismatch, cause));
    }
    Ok(())
}
