//! Finds the source and target columns among the names of a header.

use crate::syntax::decode;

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
const NOUNS: [&str; 15] = [
    "id", "node", "vertex", "name", "label", "key", "user", "person", "author", "gene", "protein",
    "account", "address", "entity", "record",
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
