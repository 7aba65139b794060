//! Turning the pipes of a chain into segments, and linking them.

pub(super) mod keyed;
pub(super) mod pipes;
pub(super) mod restoring;
pub(super) mod steps;

use std::sync::Arc;
use std::vec;

use crossbeam_utils::CachePadded;

use super::matching::Start;
use crate::config::Migration;
use crate::error::{Error, Failure, PipeLabel};
use crate::link::feed::Feed;
use crate::link::ring::{LinkSettings, link};
use crate::link::signals::Owner;
use crate::metrics::PipeCounters;
use crate::model::batch::{Limits, Weigher, Weighers};
use crate::model::persist::{cannot_be_saved, cannot_restore};
use crate::model::step::Fault;
use crate::model::tally::Tally;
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
    /// The pipes that are still to be added, each with what it begins with.
    pub(super) pipes: std::iter::Enumerate<vec::IntoIter<Start<'a>>>,
    /// One for each worker that gets lanes.
    pub(super) loads: SharedLoads,
    pub(super) migration: Migration,
    /// Whether every pipe must be one that can be saved.
    pub(super) is_persistent: bool,
    /// Whether the run moves only while its caller steps it.
    pub(super) is_stepped: bool,
    pub(super) tally: Arc<Tally>,
    /// For each pipe that has been added, if the run has metrics.
    pub(super) counters: Vec<CachePadded<PipeCounters>>,
}

/// Gives a pipe its saved state, and names it in any error or panic.
fn restore<T>(label: &PipeLabel, restore: impl FnOnce() -> Result<T, Fault>) -> Result<T, Error> {
    Failure::catch(restore)
        .map_err(|failure| cannot_restore(label, failure.outside_stages().fault()))
}

impl<'a> Assembly<'a> {
    /// With what it begins with.
    fn next_pipe(&mut self, default_name: &Arc<str>) -> (PipeLabel, Start<'a>) {
        let (pipe, mut start) = self.pipes.next().expect("the pipes were counted");
        let name = start.name.take().unwrap_or_else(|| Arc::clone(default_name));
        (PipeLabel { pipe, lane: None, name }, start)
    }

    fn check_saving(&self, label: &PipeLabel, can_be_saved: bool) -> Result<(), Error> {
        if self.is_persistent && !can_be_saved { Err(cannot_be_saved(label)) } else { Ok(()) }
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
        let ((mut outlet, inlet), is_output) =
            (link(&links, Owner::worker(0)), self.pipes.len() == 0);
        outlet.tally = is_output.then(|| Arc::clone(&self.tally));
        if self.links.has_metrics {
            let links = [feed.counts().clone(), inlet.counts.clone()];
            self.counters.push(PipeCounters::new(Arc::clone(&label.name), links).into());
        }
        (Wiring { feed, outlet, is_output }, Feed::Link(inlet))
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
