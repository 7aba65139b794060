//! Finds the source and target columns among the names of a header.

use crate::Column;
use crate::syntax::{contains, decode, simplify};

/// Words for the two ends, alone or beside a noun. Earlier pairs win.
const ROLES: &str = "source/target src/dst from/to source/destination source/dest src/dest src/tgt src/trg \
    src/target origin/destination origin/dest sender/receiver sender/recipient follower/followee left/right orig/resp";

/// Words that mark the two ends only beside a noun.
const MARKS: &str = "l/r 1/2 a/b start/end 0/1 x/y";

/// Words that may as well be vertices, or be about something else. They name the ends only in the first two columns,
/// and any other pair wins.
const RELATIVES: &str = "caller/callee payer/payee parent/child citing/cited follower/followed employee/manager \
    user/friend head/tail u/v";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum PairKind {
    Roles,
    /// As in `node1` and `node2`, which could as well be two vertices.
    Marks,
    Relatives,
}

/// What a column of vertices is called. Without one, `valid_from` and `score1` would be ends too.
const NOUNS: &str = "id iid node vertex name label key user person author gene protein interactor account address \
    entity record ip host url page email airport station character";

/// Two columns whose names differ only in a word for the end.
pub(super) struct Twins {
    pub columns: [usize; 2],
    /// What their names share, before and after that word.
    shared: [String; 2],
    pub kind: PairKind,
    rank: usize,
}

impl Twins {
    pub(super) fn stem(&self) -> String {
        self.shared.concat()
    }

    /// What stands beside a word that is at one end of the name, or before `id`.
    pub(super) fn noun(&self) -> &str {
        &self.shared[usize::from(self.shared[0].is_empty())]
    }

    /// How surely they are the ends, if they may be, given the source's name. Lower is surer.
    fn doubt(&self, source: &[u8]) -> Option<u8> {
        let is_noun = |stem: &str| NOUNS.split(' ').any(|noun| noun == stem);
        // Unlike `valid`, the stems `nodeid` and `uniqueid` end in the word "id".
        let has_id = ["_id", "_ID", " id", " ID", "Id"].iter().any(|word| contains(source, word));
        let is_id = |noun: &str| noun.is_empty() || is_noun(noun) || has_id;
        let lower = source.to_ascii_lowercase();
        match self.shared.each_ref().map(String::as_str) {
            _ if self.kind == PairKind::Relatives => Some(4),
            ["", ""] if self.kind == PairKind::Roles => Some(0),
            ["", stem] | [stem, ""] if stem.strip_suffix("id").is_some_and(is_id) => Some(1),
            ["", stem] | [stem, "" | "id"] if is_noun(stem) => Some(2),
            ["", _] | [_, ""] if lower.ends_with(b"_l") || lower.ends_with(b"_left") => Some(3),
            _ => None,
        }
    }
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
    let has_parts = column.parts().is_some_and(|parts| parts.iter().all(has_part));
    by_name(header, name).is_some() || (has_parts && !column.is_positional())
}

pub(super) fn twins(header: &[Vec<u8>]) -> Vec<Twins> {
    let names = Vec::from_iter(header.iter().take(1024).map(|name| simplify(name)));
    let lists =
        [(ROLES, PairKind::Roles), (MARKS, PairKind::Marks), (RELATIVES, PairKind::Relatives)];
    let words = Vec::from_iter(lists.into_iter().flat_map(|(list, kind)| {
        list.split(' ').filter_map(move |pair| Some((pair.split_once('/')?, kind)))
    }));
    let (first_named, mut found) =
        (header.iter().take_while(|name| is_unnamed(name)).count(), Vec::new());
    for (source, name) in names.iter().enumerate() {
        for (rank, &((first, second), kind)) in words.iter().enumerate() {
            for (at, _) in name.match_indices(first) {
                let (before, after) = (&name[..at], &name[at + first.len()..]);
                let partner = format!("{before}{second}{after}");
                // A single letter marks an end only at the start or the end of a name, or before `id`.
                if (first.len() > 1 || at == 0 || matches!(after, "" | "id"))
                    && let Some(target) = names.iter().position(|name| *name == partner)
                {
                    let (mut columns, shared) = ([source, target], [before.into(), after.into()]);
                    if kind == PairKind::Relatives {
                        // Neither is more of a source, so they keep the order of the file.
                        columns.sort_unstable();
                        if columns != [first_named, first_named + 1]
                            || !matches!((before, after), ("", "" | "id"))
                        {
                            continue;
                        }
                    }
                    found.push(Twins { columns, shared, kind, rank });
                }
            }
        }
    }
    found
}

/// The pair of columns that the usual names point to, if there is exactly one best.
pub(super) fn known_pair(header: &[Vec<u8>]) -> Option<Twins> {
    let marked = |mark| header.iter().position(|name| contains(name, mark));
    if let Some(pair) = marked(":START_ID").zip(marked(":END_ID")).filter(|(a, b)| a != b) {
        let (columns, shared) = (pair.into(), Default::default());
        return Some(Twins { columns, shared, kind: PairKind::Roles, rank: 0 });
    }
    let order = |pair: &Twins| Some((pair.doubt(&header[pair.columns[0]])?, pair.rank));
    let all = twins(header);
    let least = all.iter().filter_map(order).min()?;
    let mut best = all.into_iter().filter(|pair| order(pair) == Some(least));
    best.next().filter(|pair| best.all(|rival| rival.columns == pair.columns))
}
