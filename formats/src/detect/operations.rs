//! Finds the column that says whether a row adds its edge or removes it.

use super::columns::simplify;
use super::sample::Row;
use super::selection::Columns;
use super::values::Values;
use crate::select::Operations;
use crate::syntax::operation;

/// Whether each row of a table without a header starts with a word such as `insert` or `-`.
pub(super) fn come_first(data: &[Row]) -> bool {
    let is_sure = |word: &[u8]| word.len() > 2 || matches!(word, b"+" | b"-");
    let operations = data
        .iter()
        .map(|row| operation(row.field(0)).filter(|_| row.width() > 2 && is_sure(row.field(0))));
    let is_vertex = Values::of(data, 0).shared_with(&Values::of(data, 1)) > 0;
    operations.collect::<Option<Vec<_>>>().is_some_and(|all| all.contains(&true)) && !is_vertex
}

/// A column is known by its name, or by its words. `is_free` says whether it is read as nothing else.
pub(super) fn find(
    columns: &Columns<'_>,
    is_free: impl Fn(usize) -> bool,
) -> Option<(usize, Operations)> {
    (0..columns.width.min(256)).filter(|&at| is_free(at)).find_map(|at| {
        let name = columns.name(at).map(simplify).unwrap_or_default();
        let is_named = matches!(name.as_str(), "op" | "operation");
        let is_likely = ["action", "change", "event", "update", "operation", "optype"]
            .iter()
            .any(|word| name.contains(word));
        if ["deleted", "isdeleted", "removed", "isremoved"].contains(&name.as_str()) {
            return Some((at, Operations::Flags));
        } else if !(is_named
            || is_likely
            || columns.is_at_hand
            || name.ends_with("type")
            || name == "status")
        {
            return None;
        }
        let Values(words) = (columns.values)(at);
        // Letters and numbers are more often kinds or signs, and so is `friend`.
        let sure = words
            .iter()
            .filter(|word| word.len() > 2 || (is_likely && !word.iter().any(u8::is_ascii_digit)))
            .filter_map(|word| operation(word));
        let (removes, adds) = (
            sure.clone().any(|is_insert| !is_insert),
            words.iter().any(|word| {
                [&b"add"[..], b"insert"].iter().any(|it| it.eq_ignore_ascii_case(word))
            }),
        );
        let are_all = !words.is_empty() && words.iter().all(|word| operation(word).is_some());
        if (is_named && are_all) || (removes && sure.clone().any(|is_insert| is_insert)) {
            Some((at, Operations::Words))
        } else {
            (is_named
                || removes
                || (adds && (is_likely || are_all))
                || (is_likely && are_all && sure.count() > 0))
                .then_some((at, Operations::Removals))
        }
    })
}
