//! Turning the pipes of a chain into segments, and linking them.

pub(super) mod keyed;
pub(super) mod pipes;
pub(super) mod restoring;
pub(super) mod sides;
mod site;
mod starts;
pub(super) mod steps;

use std::sync::Arc;

use crossbeam_utils::CachePadded;

use self::sides::BoxedSide;
pub(super) use self::starts::{Start, Starts};
use crate::config::Migration;
use crate::error::{Error, Failure, PipeLabel};
use crate::interpreter::chain::Transcript;
use crate::link::feed::Feed;
use crate::link::ring::{LinkSettings, link};
use crate::link::signals::Owner;
use crate::metrics::PipeCounters;
use crate::model::batch::{Limits, Weigher, Weighers};
use crate::model::persist::cannot_restore;
use crate::model::step::Fault;
use crate::segment::interface::{BoxedSegment, Wiring};
use crate::segment::spread::mapper::{Batching, BoxedMapper};
use crate::segment::spread::{Functions, HubSettings, MOST_ITEMS, SharedLoads};
use crate::segment::trail::{LogKind, Tracer, Trail};

const MOST_WIDE_SLOTS: usize = 256;

/// Some pipes that have not started.
pub(super) trait Stages<'a, In, Out>: Send {
    /// Adds their segments, given their input and what follows them. Gives their output.
    fn assemble(
        self: Box<Self>,
        feed: Feed<In>,
        next: Next<Out>,
        assembly: &mut Assembly<'a>,
    ) -> Result<Feed<Out>, Error>;

    /// Runs them in the reference interpreter.
    fn interpret(self: Box<Self>, input: Transcript<In>, pipes: &mut Starts<'a>)
    -> Transcript<Out>;
}

pub(super) type Assemble<'a, In, Out> = Box<dyn Stages<'a, In, Out> + 'a>;

pub(super) struct Nothing;

impl<'a, T> Stages<'a, T, T> for Nothing {
    fn assemble(
        self: Box<Self>,
        feed: Feed<T>,
        _: Next<T>,
        _: &mut Assembly,
    ) -> Result<Feed<T>, Error> {
        Ok(feed)
    }

    fn interpret(self: Box<Self>, input: Transcript<T>, _: &mut Starts) -> Transcript<T> {
        input
    }
}

pub(super) struct Chained<'a, In, Between, Out> {
    pub(super) first: Assemble<'a, In, Between>,
    pub(super) second: Assemble<'a, Between, Out>,
    pub(super) between: Option<Weigher<Between>>,
    /// Whether the second does more with a watermark than pass it on.
    pub(super) later_reads: bool,
}

impl<'a, In, Between, Out> Stages<'a, In, Out> for Chained<'a, In, Between, Out> {
    fn assemble(
        self: Box<Self>,
        feed: Feed<In>,
        last: Next<Out>,
        assembly: &mut Assembly<'a>,
    ) -> Result<Feed<Out>, Error> {
        let reads_watermarks = self.later_reads || last.reads_watermarks;
        let next = Next { weigher: self.between.unwrap_or(|_| 0), reads_watermarks };
        self.second.assemble(self.first.assemble(feed, next, assembly)?, last, assembly)
    }

    fn interpret(
        self: Box<Self>,
        input: Transcript<In>,
        pipes: &mut Starts<'a>,
    ) -> Transcript<Out> {
        self.second.interpret(self.first.interpret(input, pipes), pipes)
    }
}

/// What a pipe must know of whatever takes its results.
pub(super) struct Next<T> {
    pub(super) weigher: Weigher<T>,
    /// Whether anything from there on can see a watermark.
    pub(super) reads_watermarks: bool,
}

pub(super) struct Assembly<'a> {
    pub(super) links: LinkSettings,
    pub(super) segments: Vec<BoxedSegment<'a>>,
    pub(super) pipes: Starts<'a>,
    /// One for each worker that gets lanes.
    pub(super) loads: SharedLoads,
    pub(super) migration: Migration,
    /// Whether the run moves only while its caller steps it.
    pub(super) is_stepped: bool,
    pub(super) trail: Trail,
    /// The index of the next pipe's first input, unless a pipe has lost track of the items.
    pub(super) next_input: Option<u64>,
    /// For each pipe that has been added, if the run has metrics.
    pub(super) counters: Vec<CachePadded<PipeCounters>>,
}

/// Gives a pipe its saved state, and names it in any error or panic.
fn restore<T>(label: &PipeLabel, restore: impl FnOnce() -> Result<T, Fault>) -> Result<T, Error> {
    Failure::catch(restore)
        .map_err(|failure| cannot_restore(label, failure.outside_stages().fault()))
}

impl<'a> Assembly<'a> {
    /// For the next part of a pipe that turns inputs into results.
    pub(super) fn tracer(&mut self, values: LogKind) -> Tracer {
        let Some(first) = &mut self.next_input else { return Tracer::OFF };
        let tracer = self.trail.extend(values, *first);
        // A merge passes its input on, and so keeps the count.
        *first = if let LogKind::Producers = values { *first } else { 0 };
        tracer
    }

    fn functions<I, O>(
        &mut self,
        (mapper, sides): (BoxedMapper<'a, I, O>, Vec<BoxedSide<'a>>),
        format: Batching<O>,
    ) -> Functions<'a, I, O> {
        let tracer =
            if mapper.has_steps() { self.tracer(LogKind::FirstResults) } else { Tracer::OFF };
        Functions { mapper, format, sides: self.pipes.connect(sides, &self.links), tracer }
    }

    /// The ends of the current pipe's links, and the link on which its results arrive.
    pub(super) fn wire<I, O>(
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
            (link(&links, Owner::worker(0)), self.pipes.is_empty());
        outlet.tally = is_output.then(|| Arc::clone(&self.pipes.tally));
        if self.links.has_metrics {
            let links = [feed.counts().clone(), inlet.counts.clone()];
            self.counters.push(PipeCounters::new(Arc::clone(&label.name), links).into());
        }
        (Wiring { feed, outlet, is_output }, Feed::Link(inlet))
    }

    /// Adds the segment of the pipe that was last wired.
    pub(super) fn add(&mut self, segment: BoxedSegment<'a>) {
        if let Some(counters) = self.counters.last() {
            counters.grow(segment.given_filters() as i64, 0);
        }
        self.segments.push(segment);
    }

    /// For a stage's results, which it weighs with `own`.
    fn format<O>(&self, own: Weigher<O>, next: &Next<O>) -> Batching<O> {
        let limits = self.links.limits.of::<O>();
        Batching {
            limits: Limits { count: limits.count.min(MOST_ITEMS), ..limits },
            weigher: Weighers([own, next.weigher]),
            has_watermarks: next.reads_watermarks,
        }
    }

    fn hub_settings(&self, label: PipeLabel) -> HubSettings {
        let (links, loads, migration) =
            (self.links.clone(), Arc::clone(&self.loads), self.migration);
        HubSettings { label, links, loads, migration, always_spreads: false }
    }

    /// How many shards a keyed stage has. More than one for each worker evens out their loads.
    fn shards(&self) -> usize {
        const MOST: usize = 256;
        if self.loads.len() == 1 { 1 } else { MOST.min(2 * self.loads.len()) }
    }
}
