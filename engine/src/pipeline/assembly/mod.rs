//! Turning the pipes of a chain into segments, and linking them.

pub(super) mod keyed;
pub(super) mod pipes;
pub(super) mod steps;

use std::sync::Arc;
use std::vec;

use crossbeam_utils::CachePadded;

use crate::config::Migration;
use crate::error::{Error, ErrorKind, Failure, PipeLabel};
use crate::link::feed::Feed;
use crate::link::ring::{LinkSettings, link};
use crate::link::signals::Owner;
use crate::metrics::PipeCounters;
use crate::model::batch::{Limits, Weigher, Weighers};
use crate::model::persist::cannot_be_saved;
use crate::model::saved::SavedPipe;
use crate::model::step::Fault;
use crate::segment::interface::{BoxedSegment, Wiring};
use crate::segment::spread::mapper::Format;
use crate::segment::spread::{HubSettings, MOST_ITEMS, SharedLoads};

const MOST_WIDE_SLOTS: usize = 256;

/// Adds the segments of some pipes, given their input and what follows them. Gives their output.
pub(super) type Assemble<'a, In, Out> =
    Box<dyn FnOnce(Feed<In>, Next<Out>, &mut Assembly<'a>) -> Result<Feed<Out>, Error> + Send + 'a>;

/// What a pipe must know of whatever takes its results.
pub(super) struct Next<T> {
    pub(super) weigher: Weigher<T>,
    /// Whether anything from there on can see a watermark.
    pub(super) reads_watermarks: bool,
}

pub(super) struct Assembly<'a> {
    pub(super) links: LinkSettings,
    pub(super) segments: Vec<BoxedSegment<'a>>,
    /// The pipes that are still to be added, each with its name if the user has given one.
    pub(super) pipes: std::iter::Enumerate<vec::IntoIter<Option<Arc<str>>>>,
    /// One for each worker that gets lanes.
    pub(super) loads: SharedLoads,
    pub(super) migration: Migration,
    /// Whether every pipe must be one that can be saved.
    pub(super) is_persistent: bool,
    /// In a restored run, the lanes of each pipe that is still to be added.
    pub(super) saved: Option<vec::IntoIter<Vec<SavedPipe>>>,
    /// For each pipe that has been added, if the run has metrics.
    pub(super) counters: Vec<CachePadded<PipeCounters>>,
}

impl<'a> Assembly<'a> {
    fn next_pipe(&mut self, default_name: &Arc<str>) -> PipeLabel {
        let (pipe, name) = self.pipes.next().expect("the pipes were counted");
        PipeLabel { pipe, lane: None, name: name.unwrap_or_else(|| Arc::clone(default_name)) }
    }

    fn check_saving(&self, label: &PipeLabel, can_be_saved: bool) -> Result<(), Error> {
        if self.is_persistent && !can_be_saved { Err(cannot_be_saved(label)) } else { Ok(()) }
    }

    /// If the run is restored, hands `restore` the number and the saved state of each lane.
    fn restore(
        &mut self,
        label: &PipeLabel,
        (lanes, is_stateless): (usize, bool),
        restore: &mut dyn FnMut(usize, SavedPipe) -> Result<(), Fault>,
    ) -> Result<(), Error> {
        let Some(saved) = self.saved.as_mut().map(Iterator::next) else { return Ok(()) };
        let restored = Failure::catch(|| match saved {
            None if is_stateless => Ok(()),
            None => Err("the checkpoint ends before it, and it is not `stateless`".into()),
            Some(saved) if saved.len() != lanes => {
                Err(format!("it had {} lanes, and has {lanes}", saved.len()).into())
            }
            Some(saved) => saved.into_iter().enumerate().try_for_each(|(at, it)| restore(at, it)),
        });
        restored.map_err(|failure| {
            let cause = failure.outside_stages();
            let cause = format!("{label} cannot be restored: {}", cause.fault());
            Error::new(ErrorKind::Checkpoint, cause)
        })
    }

    /// The ends of the current pipe's links, and the link on which its results arrive.
    fn wire<I, O>(
        &mut self,
        feed: Feed<I>,
        label: &PipeLabel,
        is_wide: bool,
    ) -> (Wiring<I, O>, Feed<O>) {
        // Many workers fill one link in less time than its consumer may take to wake up.
        let factor = if is_wide { self.loads.len() / 2 } else { 1 };
        let slots = self.links.slots.max(MOST_WIDE_SLOTS.min(self.links.slots * factor));
        let links = LinkSettings { slots, ..self.links.clone() };
        let (outlet, inlet) = link(&links, Owner::worker(0));
        if self.links.has_metrics {
            let links = [feed.counts().clone(), inlet.counts.clone()];
            self.counters.push(PipeCounters::new(Arc::clone(&label.name), links).into());
        }
        (Wiring { feed, outlet, is_output: self.pipes.len() == 0 }, Feed::Link(inlet))
    }

    /// Adds the segment of the pipe that was last wired.
    fn add(&mut self, segment: BoxedSegment<'a>) {
        if let Some(counters) = self.counters.last() {
            counters.add_turn(Default::default(), segment.given_filters() as i64, 0);
        }
        self.segments.push(segment);
    }

    /// For a stage's results, which it weighs with `own`.
    fn format<O>(&self, own: Weigher<O>, next: &Next<O>) -> Format<O> {
        let limits = self.links.limits.of::<O>();
        Format {
            limits: Limits { count: limits.count.min(MOST_ITEMS), ..limits },
            weigher: Weighers([own, next.weigher]),
            has_watermarks: next.reads_watermarks,
        }
    }

    fn hub_settings(&self, label: PipeLabel, is_cut_by_hand_over: bool) -> HubSettings {
        let (links, loads, migration) =
            (self.links.clone(), Arc::clone(&self.loads), self.migration);
        HubSettings { label, links, loads, migration, always_spreads: false, is_cut_by_hand_over }
    }

    /// How many shards a keyed stage has. More than one for each worker evens out their loads.
    fn shards(&self) -> usize {
        const MOST: usize = 256;
        if self.loads.len() == 1 { 1 } else { MOST.min(2 * self.loads.len()) }
    }
}
