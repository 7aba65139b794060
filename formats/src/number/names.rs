//! From ids back to names.

use foldhash::HashMap;

use super::Name;
use super::ids::{join, split};
use super::store::NameStore;
use crate::Side;
use crate::key::Stored;
use crate::syntax::plain_integer;

/// The name of every id that a [`Numbering`](crate::Numbering) gave out.
#[derive(derive_more::Debug)]
#[debug("Names({direct} direct, {} stored)", store.len())]
pub struct Names {
    /// Ids below this are direct, and the others are places in the store.
    pub(super) direct: u64,
    pub(super) store: NameStore,
    /// Pajek's names for vertex numbers.
    pub(super) labels: HashMap<u32, Box<[u8]>>,
    pub(super) bipartite: bool,
    pub(super) parts: usize,
    /// Headers declare the vertices 1 to this number, on each side.
    pub(super) declared: [u64; 2],
    /// Those of the right side begin after this number instead.
    pub(super) targets_after: u64,
}

/// What all the names of a graph have in common, which decides the columns of a table of them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Naming {
    /// How many [parts](Name::parts) each name has.
    pub parts: usize,
    /// Whether each has a [`Side`].
    pub bipartite: bool,
    /// If every name is a plain integer that fits 64 bits: a number that none exceeds.
    pub integers_up_to: Option<u64>,
}

impl Names {
    /// The names for edges that came from memory: id `n` is the integer `n`.
    ///
    /// ```
    /// assert_eq!(dynpipe_formats::Names::identity().name(7).to_string(), "7");
    /// ```
    pub fn identity() -> Self {
        let (store, labels, declared, targets_after) = Default::default();
        Self { direct: 1 << 32, store, labels, bipartite: false, parts: 1, declared, targets_after }
    }

    /// The name of a vertex.
    ///
    /// # Panics
    ///
    /// If the id is not below the numbering's [`id_bound`](crate::Numbering::id_bound).
    #[inline]
    pub fn name(&self, id: u32) -> Name<'_> {
        let (name, side) = self.lookup(id);
        let side = self.shown(side);
        match name {
            // Beside labels, every vertex is a declared number, and so has 32 bits.
            Stored::Integer(it) if let Some(label) = self.labels.get(&(it as u32)) => {
                Name::text(label, side, it as u32)
            }
            Stored::Integer(it) => Name::integer(it, side),
            Stored::Text(text) if self.parts > 1 => Name::of_parts(text, side),
            Stored::Text(text) => Name::text(text, side, 0),
        }
    }

    /// Whether every vertex has a [`Side`].
    pub fn is_bipartite(&self) -> bool {
        self.bipartite
    }

    /// Whether ids are known to have the order of their names, as those of small integers do.
    pub fn ids_are_ordered(&self) -> bool {
        self.store.len() == 0 && self.labels.is_empty()
    }

    /// What the names have in common. It takes a pass over those that are no small integers.
    pub fn naming(&self) -> Naming {
        let stored = self.store.names().map(|(name, _)| match name {
            Stored::Integer(number) => Some(number),
            Stored::Text(_) => None,
        });
        let labels = self.labels.values().map(|label| plain_integer(label));
        let small = self.direct.max(self.declared[0]).max(self.declared[1]);
        let most = stored.chain(labels).try_fold(small, |most, number| Some(most.max(number?)));
        let Self { parts, bipartite, .. } = *self;
        Naming { parts, bipartite, integers_up_to: most.filter(|_| parts == 1) }
    }

    /// Counts the vertices that a header declares but that are in no edge. `used` says whether an id
    /// occurred in one, and is asked only about ids below the bound. The time follows that bound,
    /// not the number declared.
    pub fn unused_count(&self, used: impl Fn(u32) -> bool) -> u64 {
        let is_taken = |&id: &u32| self.as_declared(id).is_some() && used(id);
        let bound = if self.declared_count() == 0 { 0 } else { self.bound() };
        self.declared_count() - (0..bound).filter(is_taken).count() as u64
    }

    pub(super) fn declared_count(&self) -> u64 {
        self.declared[0] + self.declared[1] - self.targets_after
    }

    /// The vertices that [`unused_count`](Self::unused_count) counts, lazily and in order.
    pub fn unused(&self, used: impl Fn(u32) -> bool) -> impl Iterator<Item = Name<'_>> {
        let last = self.declared[0].max(self.declared[1]);
        let stored = if last == 0 { 0..0 } else { self.direct as u32..self.bound() };
        let mut taken: Vec<_> =
            stored.filter_map(|id| self.as_declared(id).filter(|_| used(id))).collect();
        taken.sort_unstable();
        let mut taken = taken.into_iter().peekable();
        (1..=last)
            .flat_map(|number| [(number, Side::Left), (number, Side::Right)])
            .filter(|&(number, side)| self.is_declared(number, side))
            .filter(move |&(number, side)| match join(number, side, self.bipartite) {
                Some(id) if u64::from(id) < self.direct => !used(id),
                _ => taken.next_if_eq(&(number, side)).is_none(),
            })
            .map(|(number, side)| Name::integer(number, self.shown(side)))
    }

    fn bound(&self) -> u32 {
        (self.direct + self.store.len() as u64) as u32
    }

    #[inline]
    fn shown(&self, side: Side) -> Option<Side> {
        self.bipartite.then_some(side)
    }

    #[inline]
    fn lookup(&self, id: u32) -> (Stored<'_>, Side) {
        let Some(place) = u64::from(id).checked_sub(self.direct) else {
            let (number, side) = split(id, self.bipartite);
            return (Stored::Integer(number), side);
        };
        // No edge has an id that stayed unused, so any name will do for it.
        self.store.get(place as usize).unwrap_or((Stored::Text(b""), Side::Left))
    }

    fn is_declared(&self, number: u64, side: Side) -> bool {
        number > side as u64 * self.targets_after && number <= self.declared[side as usize]
    }

    fn as_declared(&self, id: u32) -> Option<(u64, Side)> {
        let (Stored::Integer(number), side) = self.lookup(id) else { return None };
        self.is_declared(number, side).then_some((number, side))
    }
}
