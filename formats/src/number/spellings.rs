//! Refuses two names that are likely two spellings of one.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;

use super::ids::{Ids, join};
use super::resolver::ResolvedNames;
use crate::Error;
use crate::key::Stored;
use crate::syntax::{excerpt, plain_integer, usual_spelling};

pub(crate) fn two_spellings(one: &[u8], other: &[u8]) -> Error {
    let [one, other] = [one.min(other), one.max(other)];
    let how = match [one, other].map(|name| str::from_utf8(name).is_ok()) {
        [true, true] if one.eq_ignore_ascii_case(other) => "differ only in letter case",
        [true, true] => "are two spellings of one number",
        _ => "are one name in Latin-1 and in UTF-8",
    };
    let [one, other] = [one, other].map(excerpt);
    let cause =
        format!("`{one}` and `{other}` {how}; give them one spelling if they are one vertex");
    Error::ambiguous(cause).remedy("exact-names", "if they are two")
}

/// It names the least such pair, since the order of the names depends on the threads.
pub(super) fn check(dictionary: &ResolvedNames, ids: &Ids, bipartite: bool) -> Result<(), Error> {
    if !dictionary.has_unusual {
        return Ok(());
    }
    let unusual = dictionary.store.names().filter_map(|(name, side)| match name {
        Stored::Text(name) => Some((usual_spelling(name)?, side, name)),
        Stored::Integer(_) => None,
    });
    let (hasher, mut hashes, mut least) = (RandomState::default(), Vec::new(), None);
    for (usual, side, name) in unusual.clone() {
        hashes.push(hasher.hash_one((&usual, side)));
        let occurs = match plain_integer(&usual) {
            Some(number) => (join(number, side, bipartite).and_then(|id| ids.may_contain(id)))
                .unwrap_or_else(|| dictionary.has(Stored::Integer(number), side)),
            None => dictionary.has(Stored::Text(&usual), side),
        };
        least = least.into_iter().chain(occurs.then_some((usual, name))).min();
    }
    if let Some((usual, name)) = least {
        return Err(two_spellings(&usual, name));
    }
    // Two unusual spellings may clash as well. Their hashes are cheaper to sort.
    hashes.sort_unstable();
    let repeated = Vec::from_iter(hashes.array_windows().filter(|[a, b]| a == b).map(|[a, _]| *a));
    let is_repeated = |(usual, side, _): &(Vec<u8>, _, _)| {
        repeated.binary_search(&hasher.hash_one((usual, *side))).is_ok()
    };
    let mut likely =
        if repeated.is_empty() { Vec::new() } else { unusual.filter(is_repeated).collect() };
    likely.sort_unstable();
    let clash = likely.array_windows().find(|[a, b]| (&a.0, a.1) == (&b.0, b.1));
    clash.map_or(Ok(()), |[a, b]| Err(two_spellings(a.2, b.2)))
}
