//! Lanes: segments that do a hub's jobs on other workers. Each has a ring to it and a ring back.

use std::collections::VecDeque;
use std::mem;
use std::sync::Arc;

use super::dealer::{Dealer, Spot};
use crate::balance::meter::Meter;
use crate::balance::place::{Extent, Place, Role};
use crate::error::Failure;
use crate::link::signals::{Owner, Ownership};
use crate::segment::clock::TurnClock;
use crate::segment::interface::{NextStep, Segment, Turn, Wait};
use crate::sync::{Consumer, Instant, Producer, RingBuffer};

/// Reading the clock would double the time of a job this short, so only one in a few is timed. Their
/// number is a prime, so that each kind of job has its turn.
const TINY_NANOS: u64 = 500;
const SAMPLE_EVERY: u64 = 7;

/// Some work, with all the data that it needs. It catches the panics of the stages that it calls.
pub(crate) trait Job: Send {
    /// What a lane keeps from one job to the next.
    type Tools: Send;

    /// Works until the clock says stop. True if the job is to go back to its hub.
    fn work(&mut self, tools: &mut Self::Tools, clock: &mut TurnClock) -> bool;
}

/// A job that is back with its hub.
pub(crate) struct Done<J> {
    pub(crate) job: Box<J>,
    /// What the hub gave to tell it by.
    pub(crate) ticket: u64,
    pub(crate) spot: Spot,
    pub(crate) nanos: u64,
}

impl<J: Job> Done<J> {
    /// Gives a job one turn in the hub itself.
    pub(crate) fn here(
        (mut job, ticket): (Box<J>, u64),
        estimate: Option<u64>,
        tools: &mut J::Tools,
        dealer: &mut Dealer,
        clock: &mut TurnClock,
    ) -> Self {
        dealer.jobs_here += 1;
        let is_sampled = dealer.jobs_here.is_multiple_of(SAMPLE_EVERY);
        let nanos = match estimate.filter(|&nanos| nanos < TINY_NANOS && !is_sampled) {
            Some(nanos) => {
                job.work(tools, clock);
                nanos
            }
            None => timed(&mut *job, tools, clock).1,
        };
        dealer.nanos_here += nanos;
        Self { job, ticket, spot: None, nanos }
    }
}

fn timed<J: Job>(job: &mut J, tools: &mut J::Tools, clock: &mut TurnClock) -> (bool, u64) {
    let began = Instant::now();
    (job.work(tools, clock), began.elapsed().as_nanos() as u64)
}

enum Reply<J> {
    Done(Box<J>, u64),
    /// The lane has dropped its tools, and ended.
    Retired(Result<(), Failure>),
}

/// The hub's ends of one lane's rings.
struct LanePort<J> {
    /// `None` tells the lane to retire.
    jobs: Producer<Option<Box<J>>>,
    replies: Consumer<Reply<J>>,
    ownership: Ownership,
    /// The ticket and the estimate of each job that is away. There are never more than a ring holds.
    away: VecDeque<(u64, u64)>,
}

impl<J> LanePort<J> {
    fn send(&mut self, job: Option<Box<J>>, ticket: u64, estimate: u64) {
        assert!(self.jobs.push(job).is_ok(), "a slot was checked for");
        self.away.push_back((ticket, estimate));
        self.ownership.wake_other_end();
    }
}

/// A hub's lanes for one kind of job. Each starts with its first job.
pub(crate) struct Lanes<J> {
    /// A worker prefers the lanes of higher kinds, which come later in the stage.
    kind: usize,
    ports: Vec<Option<LanePort<J>>>,
    /// The lanes that have jobs.
    busy: Vec<usize>,
    is_retiring: bool,
}

impl<J: Job> Lanes<J> {
    pub(crate) fn new(kind: usize) -> Self {
        Self { kind, ports: Vec::new(), busy: Vec::new(), is_retiring: false }
    }

    fn port(&self, lane: usize) -> Option<&LanePort<J>> {
        self.ports.get(lane)?.as_ref()
    }

    pub(crate) fn claim(&self, owner: Owner) {
        self.ports.iter().flatten().for_each(|port| port.ownership.claim(owner));
    }

    pub(crate) fn has_reply(&self) -> bool {
        self.busy.iter().any(|&lane| self.port(lane).is_some_and(|port| !port.replies.is_empty()))
    }

    pub(crate) fn has_room(&self, spot: Spot, dealer: &Dealer) -> bool {
        spot.and_then(|lane| self.port(lane)).is_none_or(|it| it.away.len() <= dealer.links.slots)
    }

    /// The caller has checked for room. `tools` is called if the lane has yet to start.
    pub(crate) fn send<'a>(
        &mut self,
        lane: usize,
        (job, ticket): (Box<J>, u64),
        estimate: Option<u64>,
        dealer: &mut Dealer<'a>,
        tools: impl FnOnce() -> J::Tools,
    ) where
        J: 'a,
    {
        let port = self.open(lane, dealer, tools);
        port.send(Some(job), ticket, dealer.add(lane, estimate));
        if port.away.len() == 1 {
            self.busy.push(lane);
        }
    }

    /// Starts every lane before it has a job.
    pub(crate) fn open_all<'a>(&mut self, dealer: &mut Dealer<'a>, tools: impl Fn() -> J::Tools)
    where
        J: 'a,
    {
        (0..dealer.lanes()).for_each(|lane| _ = self.open(lane, dealer, &tools));
    }

    fn open<'a>(
        &mut self,
        lane: usize,
        dealer: &mut Dealer<'a>,
        tools: impl FnOnce() -> J::Tools,
    ) -> &mut LanePort<J>
    where
        J: 'a,
    {
        self.ports.resize_with(dealer.lanes(), || None);
        let number = self.kind * dealer.lanes() + lane;
        self.ports[lane].get_or_insert_with(|| start(number, tools(), dealer))
    }

    /// Takes a reply from any lane, with the lane, the ticket and the estimate.
    fn next_reply(&mut self) -> Option<(Reply<J>, usize, (u64, u64))> {
        for (at, &lane) in self.busy.iter().enumerate() {
            let port = self.ports[lane].as_mut()?;
            if let Ok(reply) = port.replies.pop() {
                let sent = port.away.pop_front()?;
                if port.away.is_empty() {
                    self.busy.swap_remove(at);
                }
                return Some((reply, lane, sent));
            }
        }
        None
    }

    pub(crate) fn receive(&mut self, dealer: &mut Dealer) -> Option<Done<J>> {
        let (Reply::Done(job, nanos), lane, (ticket, estimate)) = self.next_reply()? else {
            unreachable!("lanes retire after the last job")
        };
        dealer.remove(lane, estimate);
        Some(Done { job, ticket, spot: Some(lane), nanos })
    }

    /// Has the lanes, which have no jobs, drop their tools. Tells whether all have done so.
    pub(crate) fn retire(&mut self) -> Result<bool, Failure> {
        if !mem::replace(&mut self.is_retiring, true) {
            for (lane, port) in self.ports.iter_mut().enumerate() {
                if let Some(port) = port {
                    port.send(None, 0, 0);
                    self.busy.push(lane);
                }
            }
        }
        while let Some((Reply::Retired(outcome), ..)) = self.next_reply() {
            outcome?;
        }
        Ok(self.busy.is_empty())
    }
}

#[cold]
fn start<'a, J: Job + 'a>(number: usize, tools: J::Tools, dealer: &mut Dealer<'a>) -> LanePort<J> {
    let capacity = dealer.links.slots + 1;
    let ((jobs, jobs_out), (replies_in, replies)) =
        (RingBuffer::new(capacity), RingBuffer::new(capacity));
    let [hub, lane] = Ownership::pair(&dealer.links.signals, [dealer.owner; 2]);
    dealer.new_lanes.push(Box::new(Lane {
        jobs: jobs_out,
        replies: replies_in,
        ownership: lane,
        tools: Some(tools),
        current: None,
        origin: Place::lane_start(dealer.label.pipe, number),
        name: Arc::clone(&dealer.label.name),
    }));
    LanePort { jobs, replies, ownership: hub, away: VecDeque::with_capacity(capacity) }
}

struct Lane<J: Job> {
    jobs: Consumer<Option<Box<J>>>,
    replies: Producer<Reply<J>>,
    ownership: Ownership,
    tools: Option<J::Tools>,
    /// A job that needs another turn, and the time that it has taken.
    current: Option<(Box<J>, u64)>,
    origin: Place,
    name: Arc<str>,
}

impl<J: Job> Lane<J> {
    fn reply(&mut self, reply: Reply<J>) {
        assert!(self.replies.push(reply).is_ok(), "each job that is away has a slot");
        self.ownership.wake_other_end();
    }
}

impl<'a, J: Job> Segment<'a> for Lane<J> {
    fn claim(&mut self, owner: Owner) {
        self.ownership.claim(owner);
    }

    fn is_ready(&self) -> bool {
        self.current.is_some() || !self.jobs.is_empty()
    }

    fn wait(&self) -> Option<Wait> {
        None
    }

    fn turn(&mut self, _: usize, mut clock: TurnClock, _: &mut Meter) -> Turn<'a> {
        let mut turn = Turn { completes_batch: true, ..Turn::default() };
        let current = match self.current.take() {
            Some(current) => Some(current),
            None => match self.jobs.pop() {
                Ok(job) => job.map(|job| (job, 0)),
                Err(_) => return turn,
            },
        };
        if let Some(((mut job, earlier), tools)) = current.zip(self.tools.as_mut()) {
            match timed(&mut *job, tools, &mut clock) {
                (true, nanos) => self.reply(Reply::Done(job, earlier + nanos)),
                (false, nanos) => self.current = Some((job, earlier + nanos)),
            }
        } else {
            let outcome = Failure::catch_panic(|| drop(self.tools.take()));
            self.reply(Reply::Retired(outcome));
            turn.next = NextStep::Ended;
        }
        turn
    }

    fn extent(&self) -> Extent {
        Extent::single(Role::Lane, self.origin)
    }

    fn name(&self) -> Arc<str> {
        Arc::clone(&self.name)
    }
}
