//! The hub's record of each shard: where it is, and which parts wait for it.

use std::collections::VecDeque;
use std::mem;
use std::sync::Arc;

use super::part::{Marks, Part, PartProgress, Shard};
use crate::model::batch::Limits;
use crate::model::emitter::Rank;
use crate::segment::clock::TurnClock;
use crate::segment::spread::cost::Cost;
use crate::segment::spread::dealer::{Dealer, LEAST_NANOS, Spot};
use crate::segment::spread::lanes::{Done, Job, Lanes};
use crate::stats::FilterCounts;

/// Less work than this costs the hub no more than sending it would.
const LEAST_SHARD_NANOS: u64 = 1_000;

/// A shard stays in its lane from turn to turn, which spares it the way to the hub and back. But known
/// results must not wait long, so after this many turns it brings back the parts that are done.
const TURNS_TO_RETURN: usize = 3;

/// The turns after which a shard pauses in the middle of a part.
pub(super) struct Patience(usize);

const IN_LANE: Patience = Patience(25);
const IN_HUB: Patience = Patience(1);

/// A part on its way to its shard or back. The hub reads only this, since the part itself is in
/// the cache of another core.
pub(super) struct Dealt<'a, S: Shard<'a>> {
    pub(super) part: Box<Part<'a, S::Item, S::Out>>,
    /// The ticket of its block, and its place among that block's parts.
    pub(super) from: (u64, usize),
    marks: Arc<Marks>,
    is_new: bool,
    /// How much there is to do, and then how much was done.
    units: usize,
    pub(super) reached: Rank,
    /// How many it holds.
    pub(super) results: usize,
}

impl<'a, S: Shard<'a>> Dealt<'a, S> {
    /// `items` is none for a part that has paused.
    pub(super) fn new(
        part: Box<Part<'a, S::Item, S::Out>>,
        from: (u64, usize),
        marks: &Arc<Marks>,
        items: Option<usize>,
    ) -> Self {
        let units = items.unwrap_or_else(|| part.items.len() + 1024);
        let (marks, is_new) = (Arc::clone(marks), items.is_some());
        Self { part, from, marks, is_new, units, reached: Rank::default(), results: 0 }
    }
}

/// A shard with some of its parts.
pub(super) struct ShardJob<'a, S: Shard<'a>> {
    shard: S,
    parts: VecDeque<Dealt<'a, S>>,
    /// How many of them are to go back. All but the last of those are done.
    finished: usize,
    /// How many it has used up since it left the hub.
    turns: usize,
    /// What a part may hold, beyond two results for each of its items.
    limits: Limits,
}

impl<'a, S: Shard<'a>> Job for ShardJob<'a, S> {
    type Tools = Patience;

    fn work(&mut self, Patience(turns): &mut Patience, clock: &mut TurnClock) -> bool {
        while let Some(dealt) = self.parts.get_mut(self.finished) {
            let part = &mut *dealt.part;
            if mem::take(&mut dealt.is_new) {
                part.seen = 0;
                part.out.begin(0, 0);
            }
            let before = (part.items.len(), part.out.len());
            let count =
                self.limits.count + 2 * usize::from(dealt.marks.len).min(before.0 + before.1);
            part.out.make_room(Limits { count, ..self.limits });
            let progress = self.shard.work(part, &dealt.marks, clock).unwrap_or_else(|error| {
                part.failure = Some(error);
                PartProgress::Full
            });
            self.turns += usize::from(progress == PartProgress::OutOfTime);
            if progress == PartProgress::OutOfTime && self.turns < *turns {
                return self.finished > 0 && self.turns >= TURNS_TO_RETURN;
            }
            dealt.units = dealt.units.saturating_sub(part.items.len()).max(part.out.len());
            dealt.results = part.out.len();
            dealt.reached = if progress == PartProgress::Done { Rank::LAST } else { part.out.rank };
            self.finished += 1;
            if progress != PartProgress::Done {
                break;
            }
        }
        true
    }
}

struct Station<'a, S: Shard<'a>> {
    /// Unless it is in a lane.
    job: Option<Box<ShardJob<'a, S>>>,
    /// They go after those that the job has.
    waiting: VecDeque<Dealt<'a, S>>,
    /// A part has gone back unfinished, and must come again before any other.
    is_paused: bool,
    is_listed: bool,
    is_saving: bool,
    /// The shard's earliest timer, when it was last here.
    earliest: i64,
    /// The lane that it last ran in.
    lane: Spot,
    /// Where it last ran, and where the trace has it, once there is such a place.
    spot: Option<Spot>,
    traced: Option<Spot>,
}

impl<'a, S: Shard<'a>> Station<'a, S> {
    /// The work that it could do now, if it is here and has any.
    fn units(&self) -> Option<usize> {
        let job = self.job.as_ref().filter(|_| !self.is_paused)?;
        job.parts.iter().chain(&self.waiting).map(|dealt| dealt.units + 1).reduce(|a, b| a + b)
    }
}

pub(super) struct Stations<'a, S: Shard<'a>> {
    stations: Vec<Station<'a, S>>,
    /// The shards that may have something to do.
    listed: VecDeque<usize>,
    /// Those that owed keys to a checkpoint when they were last here.
    saving: Vec<usize>,
    pub(super) lanes: Lanes<ShardJob<'a, S>>,
    /// The parts that are back, for their blocks.
    pub(super) returned: Vec<Dealt<'a, S>>,
    cost: Cost,
    /// Whether the first jobs go to lanes, before anything is known of their cost.
    starts_spread: bool,
    /// Since these were last taken.
    pub(super) nanos: u64,
    pub(super) counts: FilterCounts,
    pub(super) migrations: u64,
}

impl<'a, S: Shard<'a> + 'a> Stations<'a, S> {
    pub(super) fn new(shards: Vec<S>, limits: Limits, starts_spread: bool) -> Self {
        let station = |shard: S| Station {
            earliest: shard.earliest(),
            job: Some(Box::new(ShardJob {
                shard,
                parts: VecDeque::new(),
                finished: 0,
                turns: 0,
                limits,
            })),
            waiting: VecDeque::new(),
            is_paused: false,
            is_listed: false,
            is_saving: false,
            lane: None,
            spot: None,
            traced: None,
        };
        Self {
            stations: shards.into_iter().map(station).collect(),
            listed: VecDeque::new(),
            saving: Vec::new(),
            lanes: Lanes::new(2),
            returned: Vec::new(),
            cost: Cost::default(),
            starts_spread,
            nanos: 0,
            counts: FilterCounts::default(),
            migrations: 0,
        }
    }

    pub(super) fn open_lanes(&mut self, dealer: &mut Dealer<'a>) {
        self.lanes.open_all(dealer, || IN_LANE);
    }

    pub(super) fn len(&self) -> usize {
        self.stations.len()
    }

    /// Those that are here.
    pub(super) fn shards(&mut self) -> impl Iterator<Item = &mut S> {
        self.stations.iter_mut().filter_map(|station| Some(&mut station.job.as_mut()?.shard))
    }

    pub(super) fn take_shards(&mut self) -> Vec<S> {
        self.stations.drain(..).filter_map(|station| Some(station.job?.shard)).collect()
    }

    /// Whether a shard may have a timer that is due by `watermark`, once it has done its other parts.
    pub(super) fn may_be_due(&self, shard: usize, watermark: i64) -> bool {
        let station = &self.stations[shard];
        station.earliest <= watermark
            || station.job.is_none()
            || station.is_paused
            || station.is_listed
    }

    pub(super) fn moved_shard(&mut self) -> Option<(usize, Spot)> {
        let shard = self.stations.iter().position(|it| it.spot != it.traced)?;
        let station = &mut self.stations[shard];
        station.traced = station.spot;
        Some((shard, station.spot?))
    }

    pub(super) fn is_saving(&self) -> bool {
        !self.saving.is_empty()
    }

    /// The place in that list of a shard that is here.
    pub(super) fn next_to_save(&self) -> Option<usize> {
        self.saving.iter().rposition(|&shard| self.stations[shard].job.is_some())
    }

    /// Has such a shard save a few keys, even if it is paused.
    pub(super) fn save(&mut self, clock: &mut TurnClock) {
        let Some(at) = self.next_to_save() else { return };
        let Station { job: Some(job), is_saving, .. } = &mut self.stations[self.saving[at]] else {
            return;
        };
        job.shard.save(clock);
        *is_saving = job.shard.is_saving();
        if !*is_saving {
            self.saving.swap_remove(at);
        }
    }

    /// Lends all the shards, which are here and have no parts.
    pub(super) fn change<T>(&mut self, change: impl FnOnce(&mut [&mut S]) -> T) -> T {
        let outcome = change(&mut Vec::from_iter(self.shards()));
        for Station { job, earliest, .. } in &mut self.stations {
            *earliest = job.as_ref().map_or(*earliest, |job| job.shard.earliest());
        }
        outcome
    }

    fn list(&mut self, shard: usize) {
        if !mem::replace(&mut self.stations[shard].is_listed, true) {
            self.listed.push_back(shard);
        }
    }

    pub(super) fn deal(&mut self, shard: usize, dealt: Dealt<'a, S>) {
        let station = &mut self.stations[shard];
        match &mut station.job {
            Some(job) if !dealt.is_new => {
                job.parts.push_front(dealt);
                station.is_paused = false;
            }
            _ => station.waiting.push_back(dealt),
        }
        self.list(shard);
    }

    /// Takes in the shards that are back, and tells whether there were any.
    pub(super) fn collect(&mut self, dealer: &mut Dealer) -> bool {
        let mut has_any = false;
        while let Some(done) = self.lanes.receive(dealer) {
            self.finish(done);
            has_any = true;
        }
        has_any
    }

    fn finish(&mut self, Done { mut job, ticket, nanos, .. }: Done<ShardJob<'a, S>>) {
        let (station, first) = (&mut self.stations[ticket as usize], self.returned.len());
        self.returned.extend(job.parts.drain(..mem::take(&mut job.finished)));
        let returned = &self.returned[first..];
        self.cost.add(nanos, returned.iter().map(|dealt| dealt.units + 1).sum());
        self.nanos += nanos;
        self.counts.add(job.shard.take_counts());
        station.is_paused = returned.last().is_some_and(|last| last.reached != Rank::LAST);
        station.earliest = job.shard.earliest();
        match (mem::replace(&mut station.is_saving, job.shard.is_saving()), station.is_saving) {
            (false, true) => self.saving.push(ticket as usize),
            (true, false) => self.saving.retain(|&shard| shard != ticket as usize),
            _ => {}
        }
        station.job = Some(job);
        if station.units().is_some() {
            self.list(ticket as usize);
        }
    }

    /// Starts the shards that have parts, and tells whether there were any.
    pub(super) fn start_jobs(&mut self, dealer: &mut Dealer<'a>, clock: &mut TurnClock) -> bool {
        let all_units = self.listed.iter().filter_map(|&shard| self.stations[shard].units()).sum();
        let is_much = self.cost.of(all_units).is_some_and(|nanos| nanos >= LEAST_NANOS);
        let mut has_started = false;
        for _ in 0..self.listed.len() {
            let Some(shard) = self.listed.pop_front_if(|_| clock.has_time()) else { break };
            let station = &mut self.stations[shard];
            station.is_listed = false;
            let Some(units) = station.units() else { continue };
            let estimate = self.cost.of(units);
            let pays = is_much && estimate.is_some_and(|nanos| nanos >= LEAST_SHARD_NANOS);
            let is_eager = self.starts_spread && (pays || estimate.is_none());
            let spot = dealer.choose_for_shard(pays, is_eager, station.lane);
            if !self.lanes.has_room(spot, dealer) {
                self.list(shard);
                continue;
            }
            let Some(mut job) = station.job.take() else { continue };
            job.parts.append(&mut station.waiting);
            (job.turns, station.spot, has_started) = (0, Some(spot), true);
            if let Some(lane) = spot {
                self.migrations +=
                    u64::from(station.lane.replace(lane).is_some_and(|it| it != lane));
                self.lanes.send(lane, (job, shard as u64), estimate, dealer, || IN_LANE);
            } else {
                self.finish(Done::here(
                    (job, shard as u64),
                    estimate,
                    &mut { IN_HUB },
                    dealer,
                    clock,
                ));
            }
        }
        has_started
    }
}
