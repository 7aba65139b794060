//! The ids of the vertices that have an edge.

use std::hash::{BuildHasher, Hash};
use std::io;

use hashbrown::{DefaultHashBuilder, HashTable};

use super::pool::{Pool, place};

pub(super) struct Vertices<V> {
    ids: HashTable<(V, u32)>,
    by_id: Vec<Vertex>,
    pool: Pool,
    hasher: DefaultHashBuilder,
}

struct Vertex {
    /// Finds its name again when it leaves.
    hash: u64,
    degree: u32,
}

impl<V: Hash + Eq> Vertices<V> {
    pub(super) fn new() -> Self {
        let hasher = DefaultHashBuilder::default();
        Self { ids: HashTable::new(), by_id: Vec::new(), pool: Pool::default(), hasher }
    }

    pub(super) fn len(&self) -> usize {
        self.ids.len()
    }

    pub(super) fn id_bound(&self) -> u32 {
        self.pool.bound()
    }

    #[inline]
    pub(super) fn find(&self, name: &V) -> Option<u32> {
        self.ids.find(self.hasher.hash_one(name), |(known, _)| known == name).map(|&(_, id)| id)
    }

    /// The id of a name. A new vertex must be given an edge next, or it would never leave.
    #[inline]
    pub(super) fn admit(&mut self, name: V) -> io::Result<u32> {
        if let Some(id) = self.find(&name) {
            return Ok(id);
        }
        let id = self.pool.take()?;
        let hash = self.hasher.hash_one(&name);
        place(&mut self.by_id, id, Vertex { hash, degree: 0 });
        self.ids.insert_unique(hash, (name, id), |(name, _)| self.hasher.hash_one(name));
        Ok(id)
    }

    #[inline]
    pub(super) fn gain_edge(&mut self, id: u32) {
        self.by_id[id as usize].degree += 1;
    }

    #[inline]
    pub(super) fn lose_edge(&mut self, id: u32) {
        let vertex = &mut self.by_id[id as usize];
        vertex.degree -= 1;
        if vertex.degree == 0 {
            if let Ok(entry) = self.ids.find_entry(vertex.hash, |&(_, other)| other == id) {
                entry.remove();
            }
            self.pool.give_back(id);
        }
    }
}
