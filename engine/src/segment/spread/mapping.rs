//! The first part of a hub: cutting the input into blocks, and mapping them in any order.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::mem;

use super::batches::{Batches, Spares};
use super::cost::Cost;
use super::dealer::{Dealer, JOB_NANOS, LEAST_NANOS, NANOS_PER_BYTE};
use super::lanes::{Done, Lanes};
use super::map_job::MapJob;
use super::mapper::{Batching, BoxedMapper};
use super::onward::Piece;
use crate::error::Failure;
use crate::model::batch::{Batch, Event, Limits};
use crate::preallocation::{Room, touched};
use crate::segment::clock::TurnClock;
use crate::segment::side::SideLinks;
use crate::segment::trail::Tracer;

/// A hub's function stages.
pub(crate) struct Functions<'a, I, O> {
    pub(crate) mapper: BoxedMapper<'a, I, O>,
    pub(crate) format: Batching<O>,
    pub(crate) sides: SideLinks<'a>,
    pub(crate) tracer: Tracer,
}

type BoxedJob<'a, I, O> = Box<MapJob<'a, I, O>>;

/// One run of a job. A job that leaves input is followed by another of the same ticket.
struct JobRun<'a, I, O> {
    ticket: u64,
    /// Until it is sent.
    job: Option<BoxedJob<'a, I, O>>,
    /// Once it is back.
    done: Option<(BoxedJob<'a, I, O>, Piece<O>)>,
    /// Its steps hold something that must go to a side output before the job starts, or its piece leaves.
    has_diverted: bool,
    /// The job has stopped in the middle of its last item.
    is_in_item: bool,
    /// How much input the job has.
    inputs: usize,
    /// The barrier or the last event that follows the input.
    ending: Option<Event<Infallible>>,
    /// A job does not know which watermarks earlier jobs will make, so it may make some too many. They
    /// are removed afterwards, if they are the only marks in its output. With marks in its input, or
    /// two steps that make watermarks, it waits until all earlier jobs are done.
    must_be_first: bool,
    /// The last watermark that it made, if it did not wait.
    last_made: Option<i64>,
}

impl<'a, I, O> JobRun<'a, I, O> {
    fn new(
        ticket: u64,
        job: BoxedJob<'a, I, O>,
        inputs: usize,
        ending: Option<Event<Infallible>>,
        must_be_first: bool,
    ) -> Self {
        Self {
            ticket,
            job: Some(job),
            done: None,
            has_diverted: false,
            is_in_item: false,
            inputs,
            ending,
            must_be_first,
            last_made: None,
        }
    }
}

pub(super) struct Mapping<'a, I: Send, O: Send> {
    /// Until the end of the stream.
    mapper: Option<BoxedMapper<'a, I, O>>,
    pub(super) lanes: Lanes<MapJob<'a, I, O>>,
    queue: VecDeque<JobRun<'a, I, O>>,
    next_ticket: u64,
    /// How many entries have a job that has not been sent.
    unsent: usize,
    spare_jobs: Vec<BoxedJob<'a, I, O>>,
    pub(super) spares: Spares<O>,
    format: Batching<O>,
    pub(super) sides: SideLinks<'a>,
    tracer: Tracer,
    /// The last watermark of each step that makes them, in the pieces that have left.
    watermarks: Vec<i64>,
    /// The time, the results and their weight, for each input.
    nanos: Cost,
    outputs: Cost,
    output_bytes: Cost,
    /// Every job goes to a lane, so that no state is made for the hub.
    always_spreads: bool,
}

impl<'a, I: Send + 'a, O: Send + 'a> Mapping<'a, I, O> {
    pub(super) fn new(
        Functions { mut mapper, format, sides, tracer }: Functions<'a, I, O>,
        always_spreads: bool,
    ) -> Self {
        let mut watermarks = Vec::new();
        mapper.each_watermark(&mut |sent| watermarks.push(*sent));
        Self {
            mapper: Some(mapper),
            lanes: Lanes::new(0),
            queue: VecDeque::new(),
            next_ticket: 0,
            unsent: 0,
            spare_jobs: Vec::new(),
            spares: Spares::default(),
            format,
            sides,
            tracer,
            watermarks,
            nanos: Cost::default(),
            outputs: Cost::default(),
            output_bytes: Cost::default(),
            always_spreads,
        }
    }

    pub(super) fn preallocate(&mut self, room: Room, dealer: &mut Dealer<'a>) {
        for _ in 0..room.blocks {
            let mut job = Box::new(MapJob::new(self.format, dealer.links.signals.clone()));
            // A batch of its input may be only a quarter full.
            job.input = Batches::preallocated(4 * room.items, dealer.links.limits.of::<I>());
            job.first_results = touched(2 * room.items);
            self.spare_jobs.push(job);
            self.spares.put(None, Batches::preallocated(room.items, self.format.limits));
        }
        self.spares.are_shared = true;
        self.queue.reserve(room.blocks);
        self.tracer.preallocate(room);
        if let Some(mapper) = self.mapper.as_ref().filter(|_| !self.always_spreads) {
            self.lanes.open_all(dealer, || mapper.another());
        }
    }

    pub(super) fn len(&self) -> usize {
        self.queue.len()
    }

    pub(super) fn wants_input(&self) -> bool {
        self.unsent == 0
    }

    fn spare_job(&mut self, dealer: &Dealer) -> BoxedJob<'a, I, O> {
        let new = || Box::new(MapJob::new(self.format, dealer.links.signals.clone()));
        let mut job = self.spare_jobs.pop().unwrap_or_else(new);
        job.is_traced = self.tracer.needs_causes();
        job
    }

    /// Makes a job of what has arrived, whose output should not exceed `most`. `refill` gets more.
    /// Tells whether the stream ends with it.
    pub(super) fn take(
        &mut self,
        received: &mut Batch<I>,
        most: Limits,
        dealer: &Dealer,
        mut refill: impl FnMut(&mut Batch<I>),
    ) -> bool {
        let wanted = self.nanos.fitting(JOB_NANOS).min(self.outputs.fitting(most.count as u64));
        let wanted = wanted.min(self.output_bytes.fitting(most.bytes as u64));
        let (mut job, wanted) = (self.spare_job(dealer), wanted.min(most.count));
        let (mut inputs, mut bytes, mut has_marks, mut ending) = (0, 0usize, false, None);
        while inputs < wanted && bytes < most.bytes && ending.is_none() {
            if received.is_empty() {
                refill(received);
            }
            let count = received.len_before_ending(wanted - inputs);
            let is_part = count < received.len();
            // A batch is cut up only if it is too much by itself.
            if received.is_empty() || (inputs > 0 && is_part && inputs + count == wanted) {
                break;
            }
            let batch = job.input.with_room(count, self.format.limits);
            bytes = bytes.saturating_add(received.bytes);
            if is_part {
                received.move_front(count, batch)
            } else {
                received.append_to(batch)
            }
            (inputs, has_marks) = (inputs + count, has_marks || batch.has_events());
            if is_part && received.len_before_ending(1) == 0 {
                ending = received.pop_event();
            }
        }
        let is_last = ending.as_ref().is_some_and(Event::is_last);
        let must_be_first = self.watermarks.len() > usize::from(!has_marks);
        let ticket = self.next_ticket;
        job.watermarks.clone_from(&self.watermarks);
        self.queue.push_back(JobRun::new(ticket, job, inputs, ending, must_be_first));
        (self.next_ticket, self.unsent) = (ticket + 1, self.unsent + 1);
        is_last
    }

    /// Whether a job is worth sending, if its results `travel` back for that.
    fn pays(&self, inputs: usize, travel: bool) -> bool {
        let results = if travel { self.outputs.each().unwrap_or(0.0) } else { 0.0 };
        let bytes = size_of::<I>() as f64 + results * size_of::<O>() as f64;
        self.nanos.of(inputs).is_some_and(|nanos| nanos >= LEAST_NANOS)
            && self.nanos.each().is_some_and(|nanos| nanos >= bytes * NANOS_PER_BYTE)
    }

    /// Starts the first job that waits, if it is among the first `allowed`. Tells whether it did.
    pub(super) fn start_job(
        &mut self,
        allowed: usize,
        most: Limits,
        travel: bool,
        dealer: &mut Dealer<'a>,
        clock: &mut TurnClock,
    ) -> bool {
        if self.unsent == 0 {
            return false;
        }
        let last = self.queue.len() - 1;
        let at = if self.unsent == 1 && self.queue[last].job.is_some() {
            last
        } else {
            self.queue.iter().position(|entry| entry.job.is_some()).unwrap_or(last)
        };
        let JobRun { ticket, inputs, must_be_first, has_diverted, .. } = self.queue[at];
        let is_empty = inputs == 0 && self.queue[at].job.iter().all(|it| it.steps.is_none());
        let spot = match self.always_spreads {
            _ if is_empty => None,
            true => dealer.least_busy(None),
            false => dealer.choose(self.pays(inputs, travel), None),
        };
        let has_room = dealer.has_room(spot) && self.lanes.has_room(spot, dealer);
        if at >= allowed || (must_be_first && at > 0) || has_diverted || !has_room {
            return false;
        }
        let Some((mut job, mapper)) = self.queue[at].job.take().zip(self.mapper.as_mut()) else {
            return false;
        };
        self.unsent -= 1;
        (job.most, job.output) = (most, self.spares.take(spot));
        if must_be_first {
            job.watermarks.clone_from(&self.watermarks);
        }
        let estimate = self.nanos.of(inputs);
        if let Some(lane) = spot {
            self.lanes.send(lane, (job, ticket), estimate, dealer, || mapper.another());
        } else {
            let done = Done::here((job, ticket), estimate, mapper, dealer, clock);
            self.finish(done, dealer);
        }
        true
    }

    /// Takes in the jobs that are back, and tells whether there were any.
    pub(super) fn collect(&mut self, dealer: &mut Dealer) -> bool {
        let mut has_any = false;
        while let Some(done) = self.lanes.receive(dealer) {
            self.finish(done, dealer);
            has_any = true;
        }
        has_any
    }

    fn finish(&mut self, done: Done<MapJob<'a, I, O>>, dealer: &Dealer) {
        let Done { mut job, ticket, spot, nanos } = done;
        let at = self.queue.partition_point(|entry| entry.ticket <= ticket) - 1;
        let (left, output) = (job.input.size().count, job.output.size());
        let JobRun { inputs, must_be_first, .. } = self.queue[at];
        let mut ending = self.queue[at].ending.take();
        if inputs + output.count > 0 {
            self.nanos.add(nanos, inputs - left);
            self.outputs.add(output.count as u64, inputs - left);
            self.output_bytes.add(output.bytes as u64, inputs - left);
        }
        let mut piece = Piece::of(mem::take(&mut job.output), spot);
        piece.highest = job.highest;
        self.queue[at].is_in_item = job.failure.is_some() || job.is_unfinished();
        if let Some(failure) = job.failure.take() {
            ending = Some(Event::Failed(failure.at_generator(&dealer.label)));
        } else if left > 0 || job.is_unfinished() {
            let mut rest = self.spare_job(dealer);
            mem::swap(&mut rest.input, &mut job.input);
            rest.steps = job.steps.take_if(|steps| steps.is_unfinished());
            rest.watermarks.clone_from(&job.watermarks);
            let mut has_diverted = false;
            if let Some(steps) = &mut rest.steps {
                steps.each_side(&mut |side| has_diverted |= side.takes_room());
            }
            let rest = JobRun::new(ticket, rest, left, ending.take(), must_be_first);
            self.queue.insert(at + 1, JobRun { has_diverted, ..rest });
            self.unsent += 1;
        }
        piece.ending = ending;
        let entry = &mut self.queue[at];
        if must_be_first {
            self.watermarks.clone_from(&job.watermarks);
        } else {
            entry.last_made = job.watermarks.first().copied();
        }
        entry.has_diverted = job.steps.is_some() && !self.sides.is_empty();
        entry.done = Some((job, piece));
    }

    /// Whether the first job holds something for the side outputs.
    pub(super) fn has_diverted(&self) -> bool {
        self.queue.front().is_some_and(|first| first.has_diverted)
    }

    /// Hands them that, if they have room. Tells whether it did.
    pub(super) fn divert(&mut self) -> bool {
        let Some(first) = self.queue.front_mut().filter(|it| it.has_diverted) else { return false };
        let job = first.job.as_mut().or(first.done.as_mut().map(|(job, _)| job));
        let Some(steps) = job.and_then(|job| job.steps.as_mut()).filter(|_| self.sides.accept())
        else {
            return false;
        };
        self.sides.take_from(steps);
        first.has_diverted = false;
        true
    }

    /// The next piece in order, if it is back.
    pub(super) fn pop(&mut self) -> Option<Piece<O>> {
        let entry = self.queue.pop_front_if(|entry| entry.done.is_some() && !entry.has_diverted)?;
        let (mut job, mut piece) = entry.done?;
        let first_results = if job.is_traced { &job.first_results[..job.items] } else { &[] };
        self.tracer.log(job.results, first_results);
        self.tracer.advance(job.items.saturating_sub(entry.is_in_item.into()));
        if let Some(Event::Failed(error)) = piece.ending.as_ref().filter(|_| entry.is_in_item) {
            self.tracer.blame(error, Some(0));
        }
        piece.ending.iter_mut().for_each(|ending| self.sides.take_ending(ending));
        if job.input.front().is_none() && !job.is_unfinished() {
            job.spare = job.steps.take().or(job.spare.take());
            self.spare_jobs.push(job);
        }
        if let Some((made, sent)) = entry.last_made.zip(self.watermarks.first_mut()) {
            // The watermarks of one step rise, so the surplus ones come first.
            let _ = piece.batches.each().iter_mut().all(|batch| batch.drop_watermarks_to(*sent));
            *sent = made.max(*sent);
        }
        if let Some(Event::Barrier(barrier)) = &mut piece.ending {
            barrier.watermarks.clone_from(&self.watermarks);
        }
        Some(piece)
    }

    /// Drops the steps, here and in the lanes. Tells whether all are gone.
    pub(super) fn retire(&mut self) -> Result<bool, Failure> {
        Failure::catch_panic(|| drop((self.mapper.take(), mem::take(&mut self.spare_jobs))))?;
        self.lanes.retire()
    }
}
