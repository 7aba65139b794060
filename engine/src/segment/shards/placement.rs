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
const CANNOT_MOVE: &str = "its lanes or their function have changed, and its keys can move only if that is \
    `dynpipe::key` of the key, or the key itself. If neither has changed, call `Checkpoint::keep_lanes`";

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
                let mut number = IntegerFinder { value: None, writes: 0 };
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
struct IntegerFinder {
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

impl Hasher for IntegerFinder {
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
    /// How many were restored, and how many of those are where each rule would put them.
    keys: usize,
    by_hash: usize,
    by_number: usize,
    /// A key is in two lanes, so the function looks at more than the key.
    has_repeats: bool,
    /// The lanes or the version are known to have changed, or the keys have been moved.
    is_changed: bool,
    /// An item has gone by a rule that the keys did not.
    has_met_rule: bool,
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
            keys: 0,
            by_hash: 0,
            by_number: 0,
            has_repeats: false,
            is_changed,
            has_met_rule: false,
            is_replayed,
            moved_by: None,
            confirmed: 0,
        }
    }

    pub(crate) fn add<K: Hash>(&mut self, key: &K, lane: usize) {
        let hash = crate::key(key);
        self.keys += 1;
        self.by_hash += usize::from(lane_of(hash, self.lanes) == lane);
        self.by_number += usize::from(LaneRule::Number.lane(key, self.lanes) == Some(lane));
        self.has_repeats |= self.unseen.insert(hash, lane).is_some();
    }

    /// Whether no item could show a key to be misplaced.
    pub(crate) fn is_settled(&self) -> bool {
        self.has_repeats || self.unseen.is_empty() || self.confirmed >= ENOUGH_KEYS
    }

    /// Whether a run that goes on from here must still look for a change.
    pub(crate) fn is_in_doubt(&self) -> bool {
        self.is_changed || self.has_met_rule
    }

    /// Whether so many keys that follow a rule are more than chance explains, by six standard deviations.
    fn went_by_rule(&self, keys: usize) -> bool {
        let by_chance = self.keys as f64 / self.lanes as f64;
        keys as f64 > by_chance + 6.0 * by_chance.sqrt()
    }

    /// Takes an item's key, and the function's value. Gives the rule by which the keys must first move.
    pub(crate) fn check<K: Hash>(
        &mut self,
        key: &K,
        value: u64,
    ) -> Result<Option<LaneRule>, Fault> {
        let (hash, follows_hash) = (crate::key(key), self.by_hash == self.keys);
        if value == hash && follows_hash && self.moved_by.is_none() {
            self.confirmed = ENOUGH_KEYS;
            return Ok(None);
        }
        let are_many = self.keys * self.lanes.ilog2() as usize >= ENOUGH_BITS;
        // A value may equal its key by chance, but hardly that key's hash.
        let is_number = are_many && LaneRule::Number.value(key) == Some(value);
        let is_new_rule = (value == hash && !self.went_by_rule(self.by_hash))
            || (is_number && self.by_number < self.keys && !self.went_by_rule(self.by_number));
        self.has_met_rule |= is_new_rule;
        let Some(lane) = self.unseen.remove(&hash) else { return Ok(None) };
        let lane = self.moved_by.and_then(|rule| rule.lane(key, self.lanes)).unwrap_or(lane);
        if lane == lane_of(value, self.lanes) {
            self.confirmed += 1;
            return Ok(None);
        }
        let had_rule = are_many && (follows_hash || self.by_number == self.keys);
        if !is_new_rule && !self.is_changed && !had_rule {
            // An unchanged function may send one key's items to several lanes.
            self.confirmed = ENOUGH_KEYS;
            return Ok(None);
        }
        let mut rules = [LaneRule::Hash, LaneRule::Number].into_iter();
        let rule = rules.find(|rule| rule.value(key) == Some(value) && self.moved_by.is_none());
        if rule.is_none() {
            return Err(CANNOT_MOVE.into());
        } else if self.is_replayed {
            return Err(format!("the function of its lanes has changed, so {CANNOT_SKIP}").into());
        }
        (self.moved_by, self.is_changed, self.confirmed) = (rule, true, 0);
        Ok(rule)
    }
}
