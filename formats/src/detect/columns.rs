//! Finds the source and target columns among the names of a header.

use super::sample::Row;
use crate::syntax::{decode, excerpt};
use crate::{Column, Error, ErrorKind, Options};

/// Words for the two ends, alone or beside a noun. Earlier pairs win.
const ROLES: [(&str, &str); 15] = [
    ("source", "target"),
    ("src", "dst"),
    ("from", "to"),
    ("source", "destination"),
    ("source", "dest"),
    ("src", "dest"),
    ("src", "tgt"),
    ("src", "trg"),
    ("src", "target"),
    ("origin", "destination"),
    ("origin", "dest"),
    ("sender", "receiver"),
    ("sender", "recipient"),
    ("follower", "followee"),
    ("left", "right"),
];

/// Words that mark the two ends only beside a noun.
const MARKS: [(&str, &str); 6] =
    [("l", "r"), ("1", "2"), ("a", "b"), ("start", "end"), ("0", "1"), ("x", "y")];

/// What a column of vertices is called. Without one, `valid_from` and `score1` would be ends too.
const NOUNS: [&str; 23] = [
    "id",
    "node",
    "vertex",
    "name",
    "label",
    "key",
    "user",
    "person",
    "author",
    "gene",
    "protein",
    "account",
    "address",
    "entity",
    "record",
    "ip",
    "host",
    "url",
    "page",
    "email",
    "airport",
    "station",
    "character",
];

#[derive(Debug)]
pub(super) struct Pair {
    pub columns: [usize; 2],
    /// For a pair such as `node1` and `node2`, which could as well be two vertices: what they share.
    pub stem: Option<String>,
}

/// The source and target columns, counted along the header if there is one.
pub(super) fn choose(
    header: Option<&Row>,
    data: &[Row],
    options: &Options,
) -> Result<[usize; 2], Error> {
    let first = header.or(data.first());
    let refuse =
        |kind, cause: String| Error::new(kind, cause).at_line(first.map_or(1, |row| row.line));
    let shown = excerpt(first.map_or(&[], |row| &row.text));
    if let Some([source, target]) = &options.columns {
        let find = |column: &Column| match column {
            Column::Number(number) => Ok(number - 1),
            Column::Name(name) => {
                let names = first.filter(|_| options.header != Some(false));
                names.and_then(|row| by_name(&row.fields, name)).ok_or_else(|| {
                    let cause = format!(
                        "--columns names `{name}`, but no header has it; the first row is `{shown}`"
                    );
                    refuse(ErrorKind::Mismatch, cause)
                })
            }
        };
        let columns = [find(source)?, find(target)?];
        if columns[0] == columns[1] {
            return Err(Error::new(ErrorKind::Options, "--columns names the same column twice"));
        }
        return Ok(columns);
    }
    let Some(header) = header else { return Ok([0, 1]) };
    if let Some(pair) = known_pair(&header.fields) {
        return Ok(pair.columns);
    }
    let named: Vec<_> = (0..header.width()).filter(|&at| !is_unnamed(header.field(at))).collect();
    match named[..] {
        [source, target] => Ok([source, target]),
        [] | [_] => Ok([0, 1]),
        _ => {
            let cause = format!(
                "the header `{shown}` does not say which two columns hold the vertices; pass \
                 --columns A,B"
            );
            Err(refuse(ErrorKind::Ambiguous, cause))
        }
    }
}

/// Lower case, with nothing but letters and digits.
pub(super) fn simplify(name: &[u8]) -> String {
    decode(name)
        .chars()
        .filter(|char| char.is_alphanumeric())
        .flat_map(char::to_lowercase)
        .collect()
}

/// The index column that pandas writes, and what pandas calls it after a round trip.
pub(super) fn is_unnamed(name: &[u8]) -> bool {
    name.is_empty() || name.starts_with(b"Unnamed: ")
}

pub(super) fn by_name(header: &[Vec<u8>], name: &str) -> Option<usize> {
    let names = || header.iter().map(|field| decode(field));
    (names().position(|field| field == name))
        .or_else(|| names().position(|field| field.to_lowercase() == name.to_lowercase()))
}

/// The pair of columns that the usual names point to, if there is exactly one best.
pub(super) fn known_pair(header: &[Vec<u8>]) -> Option<Pair> {
    let names: Vec<String> = header.iter().take(1024).map(|name| simplify(name)).collect();
    let mut found = Vec::new();
    for (rank, &(first, second)) in ROLES.iter().chain(&MARKS).enumerate() {
        let is_role = rank < ROLES.len();
        for (source, name) in names.iter().enumerate() {
            let before = name.strip_prefix(first).map(|stem| (stem, format!("{second}{stem}")));
            let after = name.strip_suffix(first).map(|stem| (stem, format!("{stem}{second}")));
            let inside = name.strip_suffix("id").and_then(|name| name.strip_suffix(first));
            let inside = inside
                .filter(|stem| NOUNS.contains(stem))
                .map(|stem| (stem, format!("{stem}{second}id")));
            for (stem, partner) in before.into_iter().chain(after).chain(inside) {
                let Some(target) = names.iter().position(|name| *name == partner) else { continue };
                let is_suffix =
                    |suffix: &[u8]| header[source].to_ascii_lowercase().ends_with(suffix);
                let quality = match stem {
                    "" if is_role => 0,
                    _ if is_id(stem, &header[source]) => 1,
                    _ if NOUNS.contains(&stem) => 2,
                    _ if is_suffix(b"_l") || is_suffix(b"_left") => 3,
                    _ => continue,
                };
                let stem = (!is_role).then(|| stem.to_owned());
                found.push(((quality, rank), Pair { columns: [source, target], stem }));
            }
        }
    }
    found.sort_by_key(|(order, _)| *order);
    let mut found = found.into_iter();
    let (order, pair) = found.next()?;
    found.all(|(other, rival)| other != order || rival.columns == pair.columns).then_some(pair)
}

/// Whether a stem such as `nodeid` or `uniqueid` ends in the word "id", unlike `valid`.
fn is_id(stem: &str, name: &[u8]) -> bool {
    let has = |word: &str| memchr::memmem::find(name, word.as_bytes()).is_some();
    stem.strip_suffix("id").is_some_and(|noun| {
        noun.is_empty()
            || NOUNS.contains(&noun)
            || ["_id", "_ID", " id", " ID", "Id"].into_iter().any(has)
    })
}
