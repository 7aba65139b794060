//! JSON lines: an object on each line, whose keys are the columns.

use std::borrow::Cow;
use std::fmt;

use foldhash::HashMap;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::{Cursor, Grammar, Outcome, Parsed, RowMark};
use crate::layout::Records;
use crate::select::{Cell, LineError, Operations};
use crate::syntax::{is_report, unpad};

/// A string that is borrowed unless it has escapes.
#[derive(serde::Deserialize)]
struct JsonText<'a>(#[serde(borrow)] Cow<'a, str>);

struct Members<F>(F);

impl<'a, F: FnMut(&str, &'a str)> Visitor<'a> for Members<F> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut members: A) -> Result<(), A::Error> {
        while let Some((JsonText(key), value)) = members.next_entry::<_, &RawValue>()? {
            (self.0)(&key, value.get());
        }
        Ok(())
    }
}

/// Hands `take` each key of an object, with its value as it is written. False if the line is no object.
pub(crate) fn for_each_member<'a>(line: &'a [u8], take: impl FnMut(&str, &'a str)) -> bool {
    let Ok(line) = str::from_utf8(unpad(line)) else { return false };
    let mut json = serde_json::Deserializer::from_str(line);
    json.deserialize_map(Members(take)).and_then(|()| json.end()).is_ok()
}

/// What CSV would hold for a value. A number keeps its digits. Nothing for an array or an object.
pub(crate) fn cell_of(value: &str) -> Option<Cow<'_, str>> {
    match value.as_bytes() {
        [b'"', text @ .., _] if !text.contains(&b'\\') => Some(value[1..=text.len()].into()),
        [b'"', ..] => serde_json::from_str(value).ok().map(|JsonText(text)| text),
        [b'[' | b'{', ..] => None,
        b"null" => Some("".into()),
        _ => Some(value.into()),
    }
}

pub(super) struct Objects<'a> {
    records: &'a Records,
    /// The columns that are read, with their keys.
    wanted: Vec<(usize, &'a [u8])>,
    /// The keys that the sample lacked, and the operations that each may hold.
    others: HashMap<Box<str>, Option<Operations>>,
    scratch: [Vec<u8>; 2],
}

impl<'a> Objects<'a> {
    pub(super) fn new(records: &'a Records) -> Self {
        let key = |at: usize| Some((at, &records.names.get(at)?[..]));
        let wanted = records.selection.all_columns().filter_map(key);
        Self {
            records,
            wanted: wanted.collect(),
            others: HashMap::default(),
            scratch: Default::default(),
        }
    }

    fn row(&mut self, line: &[u8], out: &mut Parsed) -> Result<(), LineError> {
        let Self { records, wanted, others, scratch } = self;
        let (mut cells, mut is_nested) = (Vec::with_capacity(wanted.len()), false);
        let mut is_removal = false;
        let is_object = for_each_member(line, |key, value| {
            if let Some((column, _)) = wanted.iter().find(|it| it.1 == key.as_bytes()) {
                cell_of(value).map_or_else(|| is_nested = true, |cell| cells.push((*column, cell)));
            } else if !records.names.iter().any(|name| name == key.as_bytes()) {
                // Often only a delete has a key for its operation, so the sample may lack that.
                let by_name = || Operations::by_name(key.as_bytes());
                let known = others.get(key).copied();
                let kind =
                    known.unwrap_or_else(|| *others.entry(key.into()).or_insert_with(by_name));
                let found = kind.and_then(|kind| Some((kind, cell_of(value)?)));
                is_removal |= found.is_some_and(|(kind, cell)| kind.removes(cell.as_bytes()));
            }
        });
        let find = |column| cells.iter().rfind(|(at, _)| *at == column);
        let has_end = records.selection.columns().iter().any(|&column| find(column).is_some());
        if !is_object {
            return Err(LineError::Malformed("is not one JSON object"));
        } else if is_nested {
            return Err(LineError::Malformed("has a list or an object where a value is read"));
        } else if !has_end && records.selection.constants.is_empty() {
            return Err(LineError::Malformed("has neither key of the vertices"));
        }
        let cell =
            |column| find(column).map_or(Cell::Null, |(_, cell)| Cell::Text(cell.as_bytes()));
        out.push_row(&records.selection.read(is_removal, cell, scratch)?)
    }
}

impl Grammar for Objects<'_> {
    fn record<'t>(&mut self, from: &mut Cursor<'t>, out: &mut Parsed) -> Outcome<'t> {
        match from.line() {
            line if out.is_live && is_report(line) => out.mark(RowMark::Report),
            line if line.trim_ascii().is_empty() => {}
            line => self.row(line, out)?,
        }
        Ok(None)
    }
}
