//! The names of nodes that have a label beside their id.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

#[derive(Default)]
pub(super) struct Labels {
    by_id: HashMap<Box<[u8]>, Arc<[u8]>>,
    taken: HashSet<Arc<[u8]>>,
}

impl Labels {
    /// Names a node, unless its id is not new. Different nodes must stay apart, so a name that is taken gets
    /// the id after it.
    pub(super) fn add(&mut self, id: &[u8], wanted: &[u8]) -> Option<&[u8]> {
        if self.by_id.contains_key(id) {
            return None;
        }
        let mut name = Arc::<[u8]>::from(wanted);
        while !self.taken.insert(Arc::clone(&name)) {
            name = [&name, &b" ("[..], id, b")"].concat().into();
        }
        Some(self.by_id.entry(id.into()).or_insert(name))
    }

    pub(super) fn get(&self, id: &[u8]) -> Option<&[u8]> {
        self.by_id.get(id).map(|name| &name[..])
    }
}
