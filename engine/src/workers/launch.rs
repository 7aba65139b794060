//! The life of the worker threads: from the first layout to the last destructor.

use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

use crossbeam_utils::CachePadded;

use super::cores;
use super::held::Held;
use super::post::Mailboxes;
use super::shared::Shared;
use super::worker::Worker;
use crate::balance::balancer::Balancer;
use crate::balance::place::Place;
use crate::balance::plan::{Change, Plan};
use crate::balance::stride::Stride;
use crate::config::{Config, Hook, Migration, Pinning, Waiting};
use crate::error::{Error, ErrorKind, Failure};
use crate::link::bell::{Patience, Waiter};
use crate::link::switchboard::{Party, Switchboard};
use crate::segment::BoxedSegment;
use crate::stats::Counters;
use crate::sync::{AtomicCell, AtomicUsize, Instant};

/// The whole of a worker thread.
pub(crate) type Job<'a> = Box<dyn FnOnce() + Send + 'a>;

/// Workers that hold their segments, and have no threads yet.
pub(crate) struct Launch<'a> {
    pub(crate) shared: Arc<Shared>,
    jobs: Vec<(String, Job<'a>)>,
}

#[derive(Clone, Copy)]
struct Pin {
    core: usize,
    is_required: bool,
}

impl<'a> Launch<'a> {
    /// `segments` are the Input, if it runs on a worker, and each pipe, in order.
    pub(crate) fn new(
        segments: Vec<BoxedSegment<'a>>,
        layout: Option<Vec<Place>>,
        board: Arc<Switchboard>,
        config: &Config,
    ) -> Self {
        let (count, usable) = (config.worker_count(), config.parallelism());
        let extents: Vec<_> = segments.iter().map(|segment| segment.extent()).collect();
        let plan = Arc::new(match layout {
            Some(starts) => Plan::contiguous(starts, count),
            None => Plan::even(&extents, usable),
        });
        let (migration, seed, longest_stride) = match config.migration {
            Migration::Balanced if usable == 1 => (Migration::Off, 0, usize::MAX),
            // Short turns let the forced moves fall in the middle of a batch.
            Migration::Forced { seed } => (config.migration, seed, 3 * config.limits.count),
            migration => (migration, 0, usize::MAX),
        };
        let (balancer, reports) = Balancer::new(&plan, count, usable, seed);
        let began = Instant::now();
        let shared = Arc::new(Shared {
            board,
            counters: Counters::new(count, extents.iter().map(|extent| extent.filters.end).sum()),
            began,
            deadline: config.timeout.and_then(|timeout| began.checked_add(timeout)),
            starting: AtomicUsize::new(count),
            desks: (0..count).map(|_| CachePadded::default()).collect(),
            balancer: CachePadded::new(AtomicCell::new(Some(Box::new(balancer)))),
            balancer_due: CachePadded::default(),
        });

        let hands = deal(segments, &plan, count, Stride::new(longest_stride));
        let mut pins = pins(&config.pinning, count).into_iter().cycle();
        let parts = hands.into_iter().zip(Mailboxes::for_all(count)).zip(reports).enumerate();
        let jobs = parts.map(|(index, ((segments, mailboxes), reports))| {
            let worker = Worker {
                index,
                shared: Arc::clone(&shared),
                segments,
                mailboxes,
                reports,
                plan: Arc::clone(&plan),
                migration,
                waiter: Waiter::new(config.waiting),
                trace: config.trace.then(Vec::new),
                is_unsettled: false,
            };
            let (pin, hook) = (pins.next(), config.on_worker_start.clone());
            let job: Job<'a> = Box::new(move || live(worker, pin, hook));
            (format!("{}-{index}", config.thread_name), job)
        });
        Self { jobs: jobs.collect(), shared }
    }

    /// Has `spawn` start each named thread, and waits until all are ready. After an error the run
    /// is halted, and the caller joins what was spawned.
    pub(crate) fn go(
        self,
        mut spawn: impl FnMut(String, Job<'a>) -> io::Result<()>,
    ) -> Result<(), Error> {
        let Self { shared, jobs } = self;
        if let Err(error) = jobs.into_iter().try_for_each(|(name, job)| spawn(name, job)) {
            let message = format!("cannot start a worker thread: {error}");
            shared.board.abort(Error::new(ErrorKind::Setup, message));
        }
        if wait_for_start(&shared, Party::RECEIVER) { Ok(()) } else { Err(shared.board.reason()) }
    }
}

/// Splits the segments as the plan says, and gives each worker's share.
fn deal<'a>(
    mut segments: Vec<BoxedSegment<'a>>,
    plan: &Plan,
    workers: usize,
    stride: Stride,
) -> Vec<Vec<Held<'a>>> {
    let mut hands: Vec<Vec<_>> = (0..workers).map(|_| Vec::new()).collect();
    segments.reverse();
    while let Some(mut segment) = segments.pop() {
        let worker = plan.worker_at(segment.extent().start());
        if let Some(Change::Split(number)) = plan.change(&segment.extent(), worker) {
            segments.extend(segment.split(number));
        }
        segment.claim(Party::worker(worker));
        hands[worker].push(Held::new(segment, stride));
    }
    hands
}

fn pins(pinning: &Pinning, workers: usize) -> Vec<Pin> {
    let (cores, is_required) = match pinning {
        Pinning::Off => (Vec::new(), false),
        Pinning::Chosen => (cores::choose(workers), false),
        Pinning::Named(cores) => (cores.clone(), true),
    };
    cores.into_iter().map(|core| Pin { core, is_required }).collect()
}

/// False if the run was halted before every worker was ready.
fn wait_for_start(shared: &Shared, party: Party) -> bool {
    let all_ready = || shared.starting.load(Acquire) == 0;
    Waiter::new(Waiting::Park).wait(&[shared.board.bell(party)], Patience::default(), || {
        all_ready() || shared.board.is_halted()
    });
    all_ready()
}

fn live(mut worker: Worker<'_>, pin: Option<Pin>, hook: Option<Hook>) {
    let shared = Arc::clone(&worker.shared);
    let counters = &shared.counters.workers[worker.index];
    guard(&shared, || {
        match pin {
            Some(Pin { core, .. }) if cores::pin_to(core) => drop(counters.core.set(core)),
            Some(Pin { core, is_required: true }) => {
                let message = format!("core {core} does not exist, or this process may not use it");
                return shared.board.abort(Error::new(ErrorKind::Setup, message));
            }
            _ => {}
        }
        if let Some(hook) = hook {
            hook(worker.index);
        }
        if shared.starting.fetch_sub(1, AcqRel) == 1 {
            shared.board.wake_all();
        }
        if wait_for_start(&shared, Party::worker(worker.index)) {
            worker.work();
        }
    });
    if let Some(trace) = worker.trace.take() {
        let _ = counters.trace.set(trace);
    }
    guard(&shared, || drop(worker));
}

/// Turns a panic outside any stage's call, as in a hook, into the run's error.
fn guard(shared: &Shared, work: impl FnOnce()) {
    if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(work)) {
        shared.board.abort(Failure::panicked(payload).outside_stages());
    }
}
