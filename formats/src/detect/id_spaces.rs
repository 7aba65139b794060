//! Headers which say that the same id may mean two different vertices.

use std::collections::HashMap;

use super::columns::{simplify, twins};
use super::kinds::Values;
use super::sample::Row;
use crate::syntax::{decode, excerpt, is_digits};

/// A pair of columns that ends in one of these tells which table each id comes from.
const TABLE_WORDS: [&str; 6] = ["dataset", "table", "database", "db", "namespace", "source"];
/// These may as well describe a vertex, so it takes an id with two of them to raise a doubt.
const KIND_WORDS: [&str; 3] = ["type", "kind", "system"];
/// An id with one of these in its name points back into the other column's table.
const RELATIONS: [&str; 38] = [
    "friend",
    "follow",
    "parent",
    "child",
    "manager",
    "boss",
    "supervisor",
    "neighbo",
    "other",
    "peer",
    "partner",
    "contact",
    "match",
    "dup",
    "related",
    "similar",
    "linked",
    "cited",
    "citing",
    "ref",
    "reply",
    "mention",
    "next",
    "prev",
    "old",
    "new",
    "send",
    "rec",
    "call",
    "pay",
    "buyer",
    "seller",
    "head",
    "tail",
    "sub",
    "super",
    "first",
    "second",
];

/// The id space that Neo4j's `:START_ID(User)` names. It is empty for the global one.
pub(super) fn of_neo4j(name: &[u8]) -> Option<String> {
    let name = decode(name);
    let (_, rest) = name.split_once(":START_ID").or_else(|| name.split_once(":END_ID"))?;
    let space = rest.strip_prefix('(').and_then(|rest| rest.split_once(')'));
    Some(space.map_or("", |(space, _)| space).to_owned())
}

/// The columns of the ends, with their header.
pub(super) struct Ends<'a> {
    pub names: &'a [Vec<u8>],
    pub columns: [usize; 2],
    pub data: &'a [Row],
    /// Whether there are no rows beyond `data`.
    pub is_whole: bool,
}

impl Ends<'_> {
    /// A warning, if the header suggests that ids of two tables are being merged.
    pub(super) fn doubt(&self) -> Option<String> {
        self.columns.iter().all(|&column| column < self.names.len()).then_some(())?;
        self.doubt_table_columns().or_else(|| self.doubt_nouns())
    }

    fn name(&self, column: usize) -> String {
        excerpt(&self.names[column])
    }

    /// Tables number their rows alike, so integers may clash further down.
    fn may_clash_later(&self) -> bool {
        !self.is_whole && self.columns.iter().all(|&at| Values::of(self.data, at).all(is_digits))
    }

    /// As for `source_dataset_l` beside `unique_id_l`.
    fn doubt_table_columns(&self) -> Option<String> {
        let (tables, _) = twins(self.names).find(|(tables, stem)| {
            let is = |words: &[&str]| words.iter().any(|word| stem.ends_with(word));
            let is_table = is(&TABLE_WORDS);
            !tables.iter().any(|table| self.columns.contains(table))
                && (is_table && self.may_clash_later()
                    || (is_table || is(&KIND_WORDS)) && self.has_id_in_two(*tables))
        })?;
        let [source, target] = [0, 1]
            .map(|end| format!("{}+{}", self.name(tables[end]), self.name(self.columns[end])));
        let quote = if (source.clone() + &target).contains(' ') { "'" } else { "" };
        Some(format!(
            "equal ids are one vertex, whatever `{}` says; if ids are unique only within that, pass \
             --columns {quote}{source},{target}{quote}",
            self.name(tables[0])
        ))
    }

    fn has_id_in_two(&self, tables: [usize; 2]) -> bool {
        let mut table_of = HashMap::new();
        let mut ends = self.data.iter().flat_map(|row| {
            [0, 1].map(|end| (row.field(self.columns[end]), row.field(tables[end])))
        });
        ends.any(|(id, table)| *table_of.entry(id).or_insert(table) != table)
    }

    /// As for `user_id` and `movie_id`, or `ltable_id` and `rtable_id`.
    fn doubt_nouns(&self) -> Option<String> {
        let [source, target] = self.columns.map(|column| noun_of_id(&self.names[column]));
        let (source, target) = (source?, target?);
        let are_tables = [&source, &target].iter().all(|noun| noun.contains("table"));
        let is_relation = |noun: &str| RELATIONS.iter().any(|word| noun.starts_with(word));
        let are_one_kind = twins(self.names).any(|(pair, _)| pair == self.columns)
            || source.contains(&target)
            || target.contains(&source)
            || is_relation(&source)
            || is_relation(&target);
        let [sources, targets] = self.columns.map(|column| Values::of(self.data, column));
        let may_clash = sources.shared_with(targets) > 0 || self.may_clash_later();
        (may_clash && (are_tables || !are_one_kind)).then(|| {
            let ([a, b], [source, target]) = (self.columns, self.columns.map(|at| self.name(at)));
            format!(
                "equal ids in `{source}` and `{target}` are one vertex; pass --bipartite if they \
                 come from two tables, or --columns {},{} if from one",
                a + 1,
                b + 1
            )
        })
    }
}

/// `user` for `user_id`, `userId` or `id_user`.
fn noun_of_id(name: &[u8]) -> Option<String> {
    let (text, plain) = (decode(name), simplify(name));
    let ends_so =
        ["_id", "_ID", " id", " ID", "-id", "Id", "ID"].iter().any(|id| text.ends_with(id));
    let starts_so =
        text.strip_prefix("id").is_some_and(|rest| rest.starts_with(|c: char| !c.is_lowercase()));
    let noun = plain
        .strip_suffix("id")
        .filter(|_| ends_so)
        .or(plain.strip_prefix("id").filter(|_| starts_so));
    noun.filter(|noun| noun.len() > 2).map(str::to_owned)
}
