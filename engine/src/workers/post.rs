//! How segments and plans reach a worker.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::held::Held;
use super::shared::Shared;
use crate::balance::plan::Plan;
use crate::link::switchboard::Party;
use crate::sync::{AtomicBool, AtomicCell, Consumer, Producer, RingBuffer};

const MAILBOX_SLOTS: usize = 4;

/// What others leave for one worker.
#[derive(Default)]
pub(super) struct Desk {
    /// Spares the worker a look at every mailbox on every turn.
    has_news: AtomicBool,
    plan: AtomicCell<Option<Arc<Plan>>>,
}

impl Desk {
    pub(super) fn has_news(&self) -> bool {
        self.has_news.load(Relaxed)
    }

    /// True if there may be mail or a plan, which is then visible.
    pub(super) fn take_news(&self) -> bool {
        self.has_news() && self.has_news.swap(false, Acquire)
    }

    pub(super) fn take_plan(&self) -> Option<Arc<Plan>> {
        self.plan.take()
    }

    fn announce(&self) {
        // A swap continues the release sequence of an earlier announcer, where a store would end it.
        self.has_news.swap(true, Release);
    }
}

pub(super) fn publish(shared: &Shared, plan: &Arc<Plan>) {
    // All have the plan before any hears of it. Otherwise a worker with the old one would keep
    // splitting off what another has just joined to it, until this thread got on.
    shared.desks.iter().for_each(|desk| desk.plan.store(Some(Arc::clone(plan))));
    shared.desks.iter().for_each(|desk| desk.announce());
    shared.board.wake_all();
}

/// One worker's ends of the SPSC rings between it and each worker.
pub(super) struct Mailboxes<'a> {
    to: Vec<Producer<Box<Held<'a>>>>,
    from: Vec<Consumer<Box<Held<'a>>>>,
}

impl<'a> Mailboxes<'a> {
    pub(super) fn for_all(workers: usize) -> Vec<Self> {
        let mut all: Vec<_> =
            (0..workers).map(|_| Self { to: Vec::new(), from: Vec::new() }).collect();
        for sender in 0..workers {
            for receiver in 0..workers {
                let (producer, consumer) = RingBuffer::new(MAILBOX_SLOTS);
                all[sender].to.push(producer);
                all[receiver].from.push(consumer);
            }
        }
        all
    }

    pub(super) fn has_room(&self, worker: usize) -> bool {
        !self.to[worker].is_full()
    }

    pub(super) fn send(&mut self, shared: &Shared, worker: usize, held: Held<'a>) {
        assert!(self.to[worker].push(Box::new(held)).is_ok(), "room was checked for");
        shared.desks[worker].announce();
        shared.board.wake(Party::worker(worker));
    }

    pub(super) fn receive(&mut self) -> Option<Held<'a>> {
        self.from.iter_mut().find_map(|mailbox| mailbox.pop().ok()).map(|held| *held)
    }
}
