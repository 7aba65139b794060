//! Headers which say that the same id may mean two different vertices.

use std::collections::HashMap;

use super::Detection;
use super::candidates::Candidates;
use super::columns::{known_pair, twins};
use crate::select::ValueKind;
use crate::syntax::{decode, excerpt, simplify};
use crate::{Error, Options};

/// A pair of columns that ends in one of these tells which table each id comes from.
const TABLE_WORDS: [&str; 2] = ["dataset", "table"];
/// These may as well describe a vertex, so it takes an id with two of them to raise the question.
const KIND_WORDS: [&str; 8] =
    ["fid", "database", "db", "namespace", "source", "type", "kind", "system"];
/// An id with one of these in its name points back into the other column's table.
const RELATIONS: &str = "friend follow parent child manager boss supervisor neighbo other peer partner contact match \
    duplicate related similar linked cited citing referr reference reply mention next prev";
/// Two ids that both have one of these are two parts in one act.
const ROLES: &str = "old new send receiv recip call pay buyer seller head tail sub super first second start end in out \
    row col ego alter win los home away who pred succ begin node vert";

impl Detection<'_, '_> {
    /// Obeys or refuses what the header says of the ends' id spaces. Gives the columns that name the table of each,
    /// if its ids need them.
    pub(super) fn id_spaces(
        &mut self,
        columns: &Candidates<'_>,
        ends: [usize; 2],
    ) -> Result<Option<[usize; 2]>, Error> {
        let Options { is_one_set, is_vouched_for, .. } = *self.options;
        if let [Some(source), Some(target)] = ends.map(|end| of_neo4j(columns.name(end)?)) {
            self.layout.report.bipartite |= source != target && !is_one_set;
            self.spaces = Some([source, target]);
            return Ok(None);
        }
        let is_said = self.layout.report.bipartite || is_one_set || is_vouched_for;
        if is_said || self.options.numbers_its_columns() {
            return Ok(None);
        }
        let tables = tables_of(columns, ends)?;
        if tables.is_none() { check_nouns(columns, ends).map(|()| None) } else { Ok(tables) }
    }
}

/// Whether two of these columns are an id and one that points back to it, as `id` and `manager_id` are.
pub(super) fn has_reference(names: &[Vec<u8>]) -> bool {
    let is_id = |name: &&Vec<u8>| {
        simplify(name) == "id"
            || [&b"_id"[..], b" id", b"Id", b"ID"].iter().any(|end| name.ends_with(end))
    };
    let ids = Vec::from_iter(names.iter().filter(is_id).map(|name| simplify(name)));
    ids.len() > 1 && ids.iter().any(|id| points_back(id))
}

pub(super) fn points_back(name: &str) -> bool {
    RELATIONS.split(' ').any(|word| name.contains(word))
}

/// The id space that Neo4j's `:START_ID(User)` names. It is empty for the global one.
fn of_neo4j(name: &[u8]) -> Option<String> {
    let name = decode(name);
    let (_, rest) = name.split_once(":START_ID").or_else(|| name.split_once(":END_ID"))?;
    let space = rest.strip_prefix('(').and_then(|rest| rest.split_once(')'));
    Some(space.map_or("", |(space, _)| space).to_owned())
}

fn tables_of(columns: &Candidates<'_>, ends: [usize; 2]) -> Result<Option<[usize; 2]>, Error> {
    let ids = ends.map(columns.values);
    let are_own = columns.shift == 0 && ends.iter().all(|&end| end < columns.names.len());
    for pair in twins(columns.names) {
        let tables = pair.columns;
        let are_free = are_own && !tables.iter().any(|it| ends.contains(it));
        let is = |words: &[&str]| are_free && words.iter().any(|word| pair.stem().ends_with(word));
        let has_id_in_two = || {
            let (tables, mut table_of) = (tables.map(columns.values), HashMap::new());
            let mut pairs =
                ids.iter().zip(&tables).flat_map(|(ids, tables)| ids.0.iter().zip(&tables.0));
            pairs.any(|(id, table)| *table_of.entry(id).or_insert(table) != table)
        };
        if is(&TABLE_WORDS)
            && columns.options.columns.is_none()
            && (!columns.is_whole || has_id_in_two())
        {
            return Ok(Some(tables));
        } else if (is(&TABLE_WORDS) || is(&KIND_WORDS)) && has_id_in_two() {
            let name = |at: usize| excerpt(&columns.names[at]);
            let [source, target] =
                [0, 1].map(|end| format!("{}+{}", name(tables[end]), name(ends[end])));
            let cause = format!("one id occurs with two values of `{}`", name(tables[0]));
            let joined = format!("columns={source},{target}");
            let error =
                columns.ambiguous(cause).remedy(joined, "if ids are unique only within that");
            return Err(error.remedy("no-bipartite", "if equal ids are one vertex"));
        }
    }
    Ok(None)
}

/// Refuses two unrelated nouns, such as `customer,product`, over ids that overlap.
fn check_nouns(columns: &Candidates<'_>, ends: [usize; 2]) -> Result<(), Error> {
    let [Some(source), Some(target)] = ends.map(|end| columns.name(end)) else { return Ok(()) };
    let [a, b] = [source, target].map(|name| {
        let name = simplify(name);
        name.strip_suffix("id").or(name.strip_prefix("id")).unwrap_or(&name).to_owned()
    });
    let pair = [source.to_vec(), target.to_vec()];
    let are_one_kind = known_pair(&pair).is_some()
        || !twins(&pair).is_empty()
        || a.len().max(b.len()) <= 2
        || a.contains(&b)
        || b.contains(&a)
        || a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count() >= 4
        || points_back(&a)
        || points_back(&b)
        || [&a, &b].iter().all(|noun| ROLES.split(' ').any(|word| noun.starts_with(word)));
    if are_one_kind && !(a.contains("table") && b.contains("table")) {
        return Ok(());
    }
    // Tables number their rows alike, so integers may clash further down. Equal names are one thing.
    let [sources, targets] = ends.map(columns.values);
    let are_integers =
        [&sources, &targets].iter().all(|ids| ids.kind(true) == Some(ValueKind::Integer));
    if !are_integers || (columns.is_whole && sources.shared_with(&targets) == 0) {
        return Ok(());
    }
    let [source, target] = [source, target].map(excerpt);
    let cause = format!("the ids of `{source}` and `{target}` may come from two tables");
    let error = columns.ambiguous(cause).remedy("bipartite", "if they do");
    Err(error.remedy("no-bipartite", "if equal ids are one vertex"))
}
