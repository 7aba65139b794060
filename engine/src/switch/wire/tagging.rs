//! Which records carry a tag.

use std::time::{Duration, Instant};

use super::estimator::Estimator;
use super::frame::Signal;
use crate::switch::{Error, Version};

/// The policy of a [`Multiplexer`](super::mux::Multiplexer). None of them ever misroutes a record.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Tagging {
    /// Every record is tagged.
    Always,
    /// While versions overlap, a record is tagged if the one before it was of another version.
    #[default]
    OnChange,
    /// Every record is tagged for a while after a switch, from which the receiver learns the rates.
    /// After that, only those of a version that does not have the highest rate.
    Learning(Learning),
}

/// The settings of [`Tagging::Learning`].
///
/// The tagging of every record stops when either limit is reached, or only one version is open.
///
/// ```
/// use std::time::Duration;
/// use dynpipe::switch::{Learning, Multiplexer, Tagging};
///
/// let learning = Learning::new().stop_after(1000).stop_when_quiet(Duration::from_millis(50));
/// let mux = Multiplexer::new(std::io::sink(), Tagging::Learning(learning));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Learning {
    window: u16,
    stop_after: u64,
    quiet: Option<Duration>,
}

impl Default for Learning {
    fn default() -> Self {
        Self { window: 16, stop_after: 16, quiet: None }
    }
}

impl Learning {
    /// A window of 16 records, all of which are tagged after a switch, and no quiet time.
    pub fn new() -> Self {
        Self::default()
    }

    /// Over how many of the latest records rates are counted. With none, every record is tagged.
    pub fn window(mut self, records: u16) -> Self {
        self.window = records;
        self
    }

    /// Stops tagging every record this many records after the start of a version.
    pub fn stop_after(mut self, records: u64) -> Self {
        self.stop_after = records;
        self
    }

    /// Stops tagging every record once no other version has sent one for this long. Only the
    /// sender's clock is read.
    pub fn stop_when_quiet(mut self, quiet: Duration) -> Self {
        self.quiet = Some(quiet);
        self
    }
}

impl Tagging {
    /// The simple policies are corners of the learning one.
    fn settings(self) -> Learning {
        match self {
            Self::Always => Learning::new().window(0),
            Self::OnChange => Learning::new().window(1).stop_after(0),
            Self::Learning(learning) => learning,
        }
    }
}

/// The time after a switch in which every record is tagged.
struct LearningPhase {
    records_left: u64,
    /// The version of the latest record, and when it was sent.
    latest: (Option<Version>, Instant),
    /// When a version other than that one last sent a record.
    others_sent: Instant,
}

impl LearningPhase {
    fn covers(&mut self, version: Version, quiet: Option<Duration>) -> bool {
        if let Some(quiet) = quiet {
            let now = Instant::now();
            if self.latest.0 != Some(version) {
                self.others_sent = self.latest.1;
            }
            self.latest = (Some(version), now);
            if now - self.others_sent >= quiet {
                return false;
            }
        }
        self.records_left.checked_sub(1).map(|left| self.records_left = left).is_some()
    }
}

pub(super) struct TagDecision {
    /// The slot to tag the record with.
    pub(super) tag: Option<usize>,
    /// Whether the record would have gone astray if the settings alone decided on tags.
    pub(super) would_misroute: bool,
}

/// The sender's side of the policy.
pub(super) struct Tagger {
    settings: Learning,
    mirror: Estimator,
    /// The receiver of a sender without a mirror, which learns from its own wrong guesses. It is
    /// kept only to count them.
    unmirrored: Option<Estimator>,
    lesson: Option<LearningPhase>,
}

impl Tagger {
    pub(super) fn new(tagging: Tagging) -> Self {
        let settings = tagging.settings();
        let mirror = Estimator::new(settings.window);
        let unmirrored = matches!(tagging, Tagging::Learning(_)).then(|| mirror.clone());
        Self { settings, mirror, unmirrored, lesson: None }
    }

    pub(super) fn window(&self) -> u16 {
        self.settings.window
    }

    pub(super) fn signal(&mut self, signal: Signal) -> Result<(), Error> {
        self.mirror.apply(signal)?;
        self.unmirrored.as_mut().map_or(Ok(()), |unmirrored| unmirrored.apply(signal))?;
        if self.mirror.open_versions() < 2 {
            self.lesson = None;
        } else if let Signal::Start(_) = signal {
            let (records_left, now) = (self.settings.stop_after, Instant::now());
            self.lesson =
                Some(LearningPhase { records_left, latest: (None, now), others_sent: now });
        }
        Ok(())
    }

    /// Gives the slot that the old version had.
    pub(super) fn upgrade(&mut self, old: Version, heir: Version) -> Result<usize, Error> {
        let slot = self.slot(old)?;
        let mut estimators = [&mut self.mirror].into_iter().chain(&mut self.unmirrored);
        estimators.try_for_each(|estimator| estimator.upgrade(slot, heir)).map(|()| slot)
    }

    pub(super) fn slot(&self, version: Version) -> Result<usize, Error> {
        self.mirror.slot(version).ok_or(Error::UnknownVersion(version))
    }

    pub(super) fn record(&mut self, version: Version) -> Result<TagDecision, Error> {
        let slot = self.slot(version)?;
        self.lesson.take_if(|lesson| !lesson.covers(version, self.settings.quiet));
        let is_lesson = self.lesson.is_some();
        let tag = (is_lesson || self.mirror.guess() != Some(slot)).then_some(slot);
        self.mirror.learn(slot);
        let would_misroute = self.unmirrored.as_mut().is_some_and(|unmirrored| {
            let routed = unmirrored.guess().filter(|_| !is_lesson).unwrap_or(slot);
            unmirrored.learn(routed);
            routed != slot
        });
        Ok(TagDecision { tag, would_misroute })
    }
}
