//! The names of nodes that have a label beside their id.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

#[derive(Default)]
pub(super) struct Labels {
    by_id: HashMap<Box<[u8]>, Arc<[u8]>>,
    taken: HashSet<Arc<[u8]>>,
}

impl Labels {
    /// Names a node by its label, or by its id if that is empty. Different nodes must stay apart, so
    /// a name that is taken gets the id after it, and `true` says so. Nothing if the id is not new.
    pub(super) fn add(&mut self, id: &[u8], label: &[u8]) -> Option<(&[u8], bool)> {
        if self.by_id.contains_key(id) {
            return None;
        }
        let wanted = if label.is_empty() { id } else { label };
        let mut name = Arc::<[u8]>::from(wanted);
        while !self.taken.insert(Arc::clone(&name)) {
            name = [&name, &b" ("[..], id, b")"].concat().into();
        }
        let name = self.by_id.entry(id.into()).or_insert(name);
        Some((name, name.len() > wanted.len()))
    }

    pub(super) fn get(&self, id: &[u8]) -> Option<&[u8]> {
        self.by_id.get(id).map(|name| &name[..])
    }
}
