//! Whether the restored keys of a partition are in the lanes that their items go to.
//!
//! The partition's function takes an item, so it cannot be asked about a saved key. The keys begin in
//! their old lanes, and are compared with the first items. If the function has changed to one that
//! needs only the key, they all move. For any other the run fails.

use std::hash::{Hash, Hasher};

use hashbrown::HashMap;

use crate::model::partition::lane_of;
use crate::model::saved::CANNOT_SKIP;
use crate::model::step::Fault;

/// So many restored keys in their right lanes show that all are.
const ENOUGH_KEYS: usize = 64;
/// Saved keys follow a rule by chance once in two to the power of this.
const ENOUGH_BITS: usize = 16;

/// A partition's function that needs only the key.
#[derive(Clone, Copy)]
pub(crate) enum LaneRule {
    /// [`key`](crate::key) of it.
    Hash,
    /// The key is an integer, which is its own value.
    Number,
}

impl LaneRule {
    fn value<K: Hash + ?Sized>(self, key: &K) -> Option<u64> {
        match self {
            Self::Hash => Some(crate::key(key)),
            Self::Number => {
                let mut number = Number { value: None, writes: 0 };
                key.hash(&mut number);
                number.value.filter(|_| number.writes == 1)
            }
        }
    }

    pub(crate) fn lane<K: Hash + ?Sized>(self, key: &K, lanes: usize) -> Option<usize> {
        self.value(key).map(|value| lane_of(value, lanes))
    }
}

/// Finds the integer that a key is hashed as.
struct Number {
    value: Option<u64>,
    writes: usize,
}

macro_rules! integers {
    ($($method:ident: $type:ty),*) => {$(
        fn $method(&mut self, value: $type) {
            (self.value, self.writes) = (Some(value as u64), self.writes + 1);
        }
    )*};
}

impl Hasher for Number {
    integers!(write_u8: u8, write_u16: u16, write_u32: u32, write_u64: u64, write_usize: usize);
    integers!(write_i8: i8, write_i16: i16, write_i32: i32, write_i64: i64, write_isize: isize);

    fn write(&mut self, _: &[u8]) {
        self.writes += 1;
    }

    fn finish(&self) -> u64 {
        0
    }
}

pub(crate) struct Placement {
    lanes: usize,
    /// The lane of each restored key that has had no item yet, by its hash.
    unseen: HashMap<u64, usize>,
    /// Whether all are where each rule would put them.
    follows_hash: bool,
    follows_number: bool,
    /// A key is in two lanes, so the function looks at more than the key.
    has_repeats: bool,
    /// The program is known to have changed, or the keys have been moved.
    is_changed: bool,
    /// The results are being skipped by their count, so they must come as they did before.
    is_replayed: bool,
    moved_by: Option<LaneRule>,
    confirmed: usize,
}

impl Placement {
    pub(crate) fn new(lanes: usize, is_changed: bool, is_replayed: bool) -> Self {
        Self {
            lanes,
            unseen: HashMap::new(),
            follows_hash: true,
            follows_number: true,
            has_repeats: false,
            is_changed,
            is_replayed,
            moved_by: None,
            confirmed: 0,
        }
    }

    pub(crate) fn add<K: Hash>(&mut self, key: &K, lane: usize) {
        let hash = crate::key(key);
        self.follows_hash &= lane_of(hash, self.lanes) == lane;
        self.follows_number &= LaneRule::Number.lane(key, self.lanes) == Some(lane);
        self.has_repeats |= self.unseen.insert(hash, lane).is_some();
    }

    /// Whether no item could show a key to be misplaced.
    pub(crate) fn is_settled(&self) -> bool {
        self.lanes == 1
            || self.has_repeats
            || self.unseen.is_empty()
            || self.confirmed >= ENOUGH_KEYS
    }

    /// Takes an item's key, and the function's value. Gives the rule by which the keys must first move.
    pub(crate) fn check<K: Hash>(
        &mut self,
        key: &K,
        value: u64,
    ) -> Result<Option<LaneRule>, Fault> {
        let hash = crate::key(key);
        if value == hash && self.follows_hash && self.moved_by.is_none() {
            self.confirmed = ENOUGH_KEYS;
            return Ok(None);
        }
        let bits = (self.unseen.len() + self.confirmed) * self.lanes.ilog2() as usize;
        let Some(lane) = self.unseen.remove(&hash) else { return Ok(None) };
        let lane = self.moved_by.and_then(|rule| rule.lane(key, self.lanes)).unwrap_or(lane);
        if lane == lane_of(value, self.lanes) {
            self.confirmed += 1;
            return Ok(None);
        }
        let had_rule = (self.follows_hash || self.follows_number) && bits >= ENOUGH_BITS;
        if value != hash && !self.is_changed && !had_rule {
            // An unchanged function may send one key's items to several lanes.
            self.confirmed = ENOUGH_KEYS;
            return Ok(None);
        }
        let mut rules = [LaneRule::Hash, LaneRule::Number].into_iter();
        let rule = rules.find(|rule| rule.value(key) == Some(value) && self.moved_by.is_none());
        if rule.is_none() {
            return Err(
                "its lanes or their function have changed, and its keys can move only if that \
                        is `dynpipe::key` of the key, or the key itself"
                    .into(),
            );
        } else if self.is_replayed {
            return Err(format!("the function of its lanes has changed, so {CANNOT_SKIP}").into());
        }
        (self.moved_by, self.is_changed, self.confirmed) = (rule, true, 0);
        Ok(rule)
    }
}
