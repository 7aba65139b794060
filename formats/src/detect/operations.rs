//! Finds the columns that say whether a row adds its edge or removes it.

use super::candidates::Candidates;
use super::sample::SampleRow;
use super::values::SampleValues;
use crate::Options;
use crate::select::{Operations, ValueKind};
use crate::syntax::{operation, simplify};

/// Whether each row of a table without a header starts with a word such as `insert` or `-`.
pub(super) fn come_first(data: &[SampleRow]) -> bool {
    let is_sure = |word: &[u8]| word.len() > 2 || matches!(word, b"+" | b"-");
    let of_row = |row: &SampleRow| {
        operation(row.field(0)).filter(|_| row.width() > 2 && is_sure(row.field(0)))
    };
    let is_vertex = SampleValues::of(data, 0).shared_with(&SampleValues::of(data, 1)) > 0;
    data.iter().map(of_row).collect::<Option<Vec<_>>>().is_some_and(|all| all.contains(&true))
        && !is_vertex
}

/// A column is known by its name, or by its words. `is_free` says whether it is read as nothing else.
pub(super) fn find(
    columns: &Candidates<'_>,
    is_free: impl Fn(usize) -> bool,
) -> Vec<(usize, Operations)> {
    let found = (0..columns.width.min(256)).filter(|&at| is_free(at)).filter_map(|at| {
        let own = columns.name(at).unwrap_or_default();
        let (name, by_name) = (simplify(own), Operations::by_name(own));
        let (is_named, is_possible) = (by_name == Some(Operations::Removals), by_name.is_some());
        let is_likely = Operations::tells_of_change(&name);
        if let Some(kind @ (Operations::Flags | Operations::Times)) = by_name {
            return Some((at, kind));
        } else if !(is_possible || columns.is_at_hand) {
            return None;
        }
        let values = (columns.values)(at);
        // Without its opposite, `drop` is more often what a firewall has done with a packet.
        let is_opposite =
            |word: &[u8]| operation(word) == Some(true) || word.eq_ignore_ascii_case(b"keep");
        let drops = columns.options.is_vouched_for || values.iter().any(is_opposite);
        // Letters and numbers are more often kinds or signs.
        let is_sure = |word: &&Vec<u8>| {
            let is_word = word.len() > 2 || (is_likely && !word.iter().any(u8::is_ascii_digit));
            is_named || (is_word && (drops || !word.eq_ignore_ascii_case(b"drop")))
        };
        let known =
            Vec::from_iter(values.0.iter().filter(is_sure).filter_map(|word| operation(word)));
        let (adds, removes, are_most) =
            (known.contains(&true), known.contains(&false), 2 * known.len() > values.0.len());
        // `friend` alone is a kind of edge.
        let inserts =
            values.iter().any(|word| matches!(&word.to_ascii_lowercase()[..], b"add" | b"insert"));
        if (is_named && adds) || (are_most && adds && removes) {
            Some((at, strictest(columns.options)))
        } else if is_named
            || (is_possible && removes)
            || (are_most && (is_likely || removes || inserts))
        {
            Some((at, Operations::Removals))
        } else {
            (is_possible && columns.is_at_hand && values.kind(true) == Some(ValueKind::Text))
                .then_some((at, Operations::Deletions))
        }
    });
    let name = |at| columns.name(at).unwrap_or_default();
    if columns.options.is_vouched_for {
        // A state of format 1 has obeyed one column, and knew fewer names.
        let known = found
            .filter(|&(at, kind)| kind != Operations::Times && !Operations::is_tools(name(at)));
        return Vec::from_iter(known.min_by_key(|&(_, kind)| kind == Operations::Deletions));
    }
    // Two columns of words may contradict each other, as `action` and `last_action` do, so only one counts.
    let (of_words, mut others): (Vec<_>, Vec<_>) =
        found.partition(|(_, kind)| matches!(kind, Operations::Words | Operations::Removals));
    others.extend(of_words.into_iter().min_by_key(|&(at, kind)| {
        let deletes = (columns.values)(at).0.iter().any(|cell| kind.removes(cell));
        (!deletes, Operations::by_name(name(at)) != Some(Operations::Removals))
    }));
    others
}

/// A state of format 1 has taken unknown words for inserts.
pub(super) fn strictest(options: &Options) -> Operations {
    if options.is_vouched_for { Operations::Removals } else { Operations::Words }
}
