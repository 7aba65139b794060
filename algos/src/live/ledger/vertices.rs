//! The ids of the vertices that have an edge.

use std::hash::{BuildHasher, Hash};
use std::io;

use hashbrown::DefaultHashBuilder;
use prefetch_index::prefetch_index;

use super::index::SlotIndex;
use super::pool::{Pool, place};
use crate::live::batch::Spelling;

/// One vector of them all would need its memory twice while it grows.
const PAGE: usize = 1 << 12;

pub(super) struct Vertices<V> {
    /// By the hash of the name, and also by that of its usual spelling if spellings are checked.
    ids: SlotIndex,
    pages: Vec<Vec<Vertex<V>>>,
    len: usize,
    pool: Pool,
    hasher: DefaultHashBuilder,
    spelling: Option<Spelling<V>>,
    /// Whether any name so far has had another usual spelling. Until then there is no twin to look for.
    has_unusual: bool,
}

struct Vertex<V> {
    /// None once it has left.
    name: Option<V>,
    degree: u32,
}

impl<V: Hash + Eq> Vertices<V> {
    pub(super) fn new() -> Self {
        let (ids, pool, hasher) = Default::default();
        Self { ids, pages: Vec::new(), len: 0, pool, hasher, spelling: None, has_unusual: false }
    }

    /// From now on, a name is refused if a vertex has another spelling of it.
    pub(super) fn check_spelling(&mut self, spelling: Spelling<V>) {
        let usual = spelling.usual;
        if self.spelling.replace(spelling).is_some() {
            return;
        }
        for id in 0..self.names().count() as u32 {
            if let Some(respelled) = self.name(id).and_then(usual) {
                self.ids.insert(self.hasher.hash_one(&respelled), id);
                self.has_unusual = true;
            }
        }
    }

    /// The key of a name's second entry in the index, if it has one.
    #[inline]
    fn usual_hash(&self, name: &V) -> Option<u64> {
        let spelling = self.spelling.as_ref().filter(|_| self.has_unusual)?;
        (spelling.usual)(name).map(|usual| self.hasher.hash_one(&usual))
    }

    #[inline]
    fn name(&self, id: u32) -> Option<&V> {
        self.pages[id as usize / PAGE][id as usize % PAGE].name.as_ref()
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

    /// Fails if the name is absent, and a vertex has another spelling of it.
    #[inline]
    pub(super) fn find(&mut self, name: &V) -> io::Result<Option<u32>> {
        let found = self.ids.find(self.hasher.hash_one(name), |id| self.name(id) == Some(name));
        if found.is_none() {
            self.refuse_twin(name)?;
        }
        Ok(found)
    }

    fn refuse_twin(&mut self, name: &V) -> io::Result<()> {
        let Some(Spelling { usual, clash }) = self.spelling else { return Ok(()) };
        let respelled = usual(name);
        self.has_unusual |= respelled.is_some();
        if !self.has_unusual {
            return Ok(());
        }
        let key = respelled.as_ref().unwrap_or(name);
        let is_twin = |other: &V| usual(other).as_ref().unwrap_or(other) == key;
        let twin =
            self.ids.find(self.hasher.hash_one(key), |id| self.name(id).is_some_and(is_twin));
        match twin.and_then(|id| self.name(id)) {
            Some(twin) => Err(io::Error::new(io::ErrorKind::InvalidData, clash(twin, name))),
            None => Ok(()),
        }
    }

    /// The id of a name. A new vertex must be given an edge next, or it would never leave.
    #[inline]
    pub(super) fn admit(&mut self, name: V) -> io::Result<u32> {
        if let Some(id) = self.find(&name)? {
            return Ok(id);
        }
        let id = self.pool.take()?;
        self.ids.insert(self.hasher.hash_one(&name), id);
        if let Some(hash) = self.usual_hash(&name) {
            self.ids.insert(hash, id);
        }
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
            if let Some(hash) = self.usual_hash(&name) {
                self.ids.remove(hash, |other| other == id);
            }
            self.pool.give_back(id);
            self.len -= 1;
        }
    }
}
