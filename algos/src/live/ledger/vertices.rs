//! The ids of the vertices that have an edge.

use std::hash::{BuildHasher, Hash};
use std::io;

use hashbrown::DefaultHashBuilder;
use prefetch_index::prefetch_index;

use super::index::SlotIndex;
use super::pool::{Pool, place};

/// One vector of them all would need its memory twice while it grows.
const PAGE: usize = 1 << 12;

pub(super) struct Vertices<V> {
    /// By the hash of the name.
    ids: SlotIndex,
    pages: Vec<Vec<Vertex<V>>>,
    len: usize,
    pool: Pool,
    hasher: DefaultHashBuilder,
}

struct Vertex<V> {
    /// None once it has left.
    name: Option<V>,
    degree: u32,
}

impl<V: Hash + Eq> Vertices<V> {
    pub(super) fn new() -> Self {
        let (ids, pool, hasher) = Default::default();
        Self { ids, pages: Vec::new(), len: 0, pool, hasher }
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    /// By id. One that is not in use has none.
    pub(super) fn names(&self) -> impl Iterator<Item = Option<&V>> {
        self.pages.iter().flatten().map(|vertex| vertex.name.as_ref())
    }

    /// Fetches the slot of a name, and gives its hash.
    #[inline]
    pub(super) fn prefetch(&self, name: &V) -> u64 {
        let hash = self.hasher.hash_one(name);
        self.ids.prefetch(hash);
        hash
    }

    /// The id that a name with this hash very likely has. It fetches that vertex.
    #[inline]
    pub(super) fn guess(&self, hash: u64) -> Option<u32> {
        let id = self.ids.find(hash, |_| true)?;
        prefetch_index(&self.pages[id as usize / PAGE], id as usize % PAGE);
        Some(id)
    }

    #[inline]
    pub(super) fn find(&self, name: &V) -> Option<u32> {
        let has_name =
            |id| self.pages[id as usize / PAGE][id as usize % PAGE].name.as_ref() == Some(name);
        self.ids.find(self.hasher.hash_one(name), has_name)
    }

    /// The id of a name. A new vertex must be given an edge next, or it would never leave.
    #[inline]
    pub(super) fn admit(&mut self, name: V) -> io::Result<u32> {
        if let Some(id) = self.find(&name) {
            return Ok(id);
        }
        let id = self.pool.take()?;
        self.ids.insert(self.hasher.hash_one(&name), id);
        if id as usize / PAGE == self.pages.len() {
            self.pages.push(Vec::with_capacity(PAGE));
        }
        let vertex = Vertex { name: Some(name), degree: 0 };
        place(&mut self.pages[id as usize / PAGE], id % PAGE as u32, vertex);
        self.len += 1;
        Ok(id)
    }

    #[inline]
    pub(super) fn gain_edge(&mut self, id: u32) {
        self.pages[id as usize / PAGE][id as usize % PAGE].degree += 1;
    }

    #[inline]
    pub(super) fn lose_edge(&mut self, id: u32) {
        let vertex = &mut self.pages[id as usize / PAGE][id as usize % PAGE];
        vertex.degree -= 1;
        if let Some(name) = vertex.name.take_if(|_| vertex.degree == 0) {
            self.ids.remove(self.hasher.hash_one(&name), |other| other == id);
            self.pool.give_back(id);
            self.len -= 1;
        }
    }
}
