//! Finds the source and target columns among the names of a header.

use crate::Column;
use crate::syntax::decode;

/// Words for the two ends, alone or beside a noun. Earlier pairs win.
const ROLES: [(&str, &str); 16] = [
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
    ("orig", "resp"),
];

/// Words that mark the two ends only beside a noun.
const MARKS: [(&str, &str); 6] =
    [("l", "r"), ("1", "2"), ("a", "b"), ("start", "end"), ("0", "1"), ("x", "y")];

/// What a column of vertices is called. Without one, `valid_from` and `score1` would be ends too.
const NOUNS: [&str; 24] = [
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
    "interactor",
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
    name.is_empty() || name.starts_with(b"Unnamed: ") || name.starts_with(b"__index_level_")
}

pub(super) fn by_name(header: &[Vec<u8>], name: &str) -> Option<usize> {
    let names = || header.iter().map(|field| decode(field));
    (names().position(|field| field == name))
        .or_else(|| names().position(|field| field.to_lowercase() == name.to_lowercase()))
}

/// Whether the header has a column of this name, or the named ones among its parts.
pub(super) fn has_column(header: &[Vec<u8>], column: &Column) -> bool {
    let Column::Name(name) = column else { return false };
    let has_part = |part: &Column| part.is_positional() || has_column(header, part);
    by_name(header, name).is_some()
        || (!column.is_positional()
            && column.parts().is_some_and(|parts| parts.iter().all(has_part)))
}

/// The pairs of columns whose names differ only in a word for the end, each with what they share.
pub(super) fn twins(header: &[Vec<u8>]) -> impl Iterator<Item = ([usize; 2], String)> {
    let names: Vec<String> = header.iter().take(256).map(|name| simplify(name)).collect();
    let mut found = Vec::new();
    for (source, name) in names.iter().enumerate() {
        for &(first, second) in ROLES.iter().chain(&MARKS) {
            // A single letter marks an end only at the start or the end of a name, or before `id`.
            let is_mark = |&(at, _): &(usize, &str)| {
                first.len() > 1 || at == 0 || matches!(&name[at + first.len()..], "" | "id")
            };
            for (at, _) in name.match_indices(first).filter(is_mark) {
                let (before, after) = (&name[..at], &name[at + first.len()..]);
                let partner = format!("{before}{second}{after}");
                let target = names.iter().position(|name| *name == partner);
                found.extend(target.map(|target| ([source, target], format!("{before}{after}"))));
            }
        }
    }
    found.into_iter()
}

/// The pair of columns that the usual names point to, if there is exactly one best.
pub(super) fn known_pair(header: &[Vec<u8>]) -> Option<Pair> {
    let marked = |mark: &str| header.iter().position(|name| decode(name).contains(mark));
    if let Some((source, target)) =
        marked(":START_ID").zip(marked(":END_ID")).filter(|(a, b)| a != b)
    {
        return Some(Pair { columns: [source, target], stem: None });
    }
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
