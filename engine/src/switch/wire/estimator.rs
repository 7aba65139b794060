//! The state that both ends of a connection keep in step: the open versions and their rates.

use std::collections::VecDeque;

use super::frame::Signal;
use crate::switch::error::check_newer;
use crate::switch::limits::MOST_OPEN;
use crate::switch::{Error, Version};

/// It sees no clock and no float, so two of them that see the same events agree for ever.
#[derive(Clone)]
pub(super) struct Estimator {
    /// Oldest first, which is in rising order.
    open: Vec<Rate>,
    newest: Option<Version>,
    /// The versions of the last `window` records.
    recent: VecDeque<Version>,
    window: usize,
}

#[derive(Clone)]
struct Rate {
    version: Version,
    /// How many of the recent records are its own.
    records: u16,
}

impl Estimator {
    pub(super) fn new(window: u16) -> Self {
        Self { open: Vec::new(), newest: None, recent: VecDeque::new(), window: window.into() }
    }

    /// Changes nothing if it fails.
    pub(super) fn apply(&mut self, signal: Signal) -> Result<(), Error> {
        match signal {
            Signal::Start(_) if self.open.len() == MOST_OPEN => return Err(Error::TooManyVersions),
            Signal::Start(version) => {
                check_newer(version, self.newest)?;
                self.newest = Some(version);
                self.open.push(Rate { version, records: 0 });
            }
            Signal::End(version) | Signal::Abort(version) => {
                self.open.remove(self.slot(version).ok_or(Error::UnknownVersion(version))?);
            }
            Signal::Finish => {
                if let Some(rate) = self.open.first() {
                    return Err(Error::StillOpen(rate.version));
                }
            }
        }
        Ok(())
    }

    /// Ends the version in a slot, and starts its heir. Changes nothing if it fails.
    pub(super) fn upgrade(&mut self, slot: usize, heir: Version) -> Result<(), Error> {
        check_newer(heir, self.newest)?;
        self.open.remove(slot);
        self.apply(Signal::Start(heir))
    }

    pub(super) fn open_versions(&self) -> usize {
        self.open.len()
    }

    pub(super) fn slot(&self, version: Version) -> Option<usize> {
        self.open.binary_search_by_key(&version, |rate| rate.version).ok()
    }

    pub(super) fn version(&self, slot: usize) -> Option<Version> {
        self.open.get(slot).map(|rate| rate.version)
    }

    /// The slot of an untagged record: the highest rate, and of equals the newest version. With a
    /// window of zero there is no guessing.
    pub(super) fn guess(&self) -> Option<usize> {
        let best = self.open.iter().enumerate().max_by_key(|(_, rate)| rate.records);
        best.map(|(slot, _)| slot).filter(|_| self.window > 0)
    }

    /// Counts a record of the open version in this slot.
    pub(super) fn learn(&mut self, slot: usize) {
        if self.window == 0 {
            return;
        }
        if self.recent.len() == self.window
            && let Some(expired) = self.recent.pop_front().and_then(|version| self.slot(version))
        {
            self.open[expired].records -= 1;
        }
        self.open[slot].records += 1;
        self.recent.push_back(self.open[slot].version);
    }
}
