//! A hub's ends of the links to its side outputs.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use crate::link::ring::Outlet;
use crate::link::signals::Owner;
use crate::model::batch::{Batch, Event};
use crate::model::step::{Mark, NO_WATERMARK};
use crate::model::tally::Tally;
use crate::operators::divert::Tray;

/// What has become of a side output's reader. Whoever sets `is_gone` then wakes the workers.
#[derive(Default)]
pub(crate) struct Presence {
    pub(crate) has_read: AtomicBool,
    pub(crate) is_gone: AtomicBool,
}

/// A side output's link, with the type of its results erased.
pub(crate) trait SideLink: Send {
    fn claim(&self, owner: Owner);

    fn accepts(&self) -> bool;

    fn can_flush(&self) -> bool;

    fn flush(&mut self) -> bool;

    /// Empties the tray.
    fn take(&mut self);

    /// Takes the barrier or the last event that follows.
    fn take_ending(&mut self, ending: &mut Event<Infallible>);
}

/// The ring has few slots, and the batch in hand grows while they are taken. So its capacity counts
/// results, however few come at a time.
pub(crate) struct SideOutlet<T> {
    outlet: Outlet<T>,
    tray: Arc<Tray<T>>,
    presence: Arc<Presence>,
    /// The run's tally, and its own index among the side outputs there.
    tally: (Arc<Tally>, usize),
    /// Whether it has no limit until it is first read.
    waits_for_reader: bool,
    watermark: i64,
}

impl<T> SideOutlet<T> {
    pub(crate) fn new(
        (outlet, tray): (Outlet<T>, Arc<Tray<T>>),
        presence: Arc<Presence>,
        tally: (Arc<Tally>, usize),
        waits_for_reader: bool,
    ) -> Self {
        Self { outlet, tray, presence, tally, waits_for_reader, watermark: NO_WATERMARK }
    }

    fn is_open(&self) -> bool {
        !self.outlet.has_ended() && !self.presence.is_gone.load(Relaxed)
    }
}

/// Of several watermarks in a row only the last stays, so that they never fill the link.
fn move_tokens<T>(from: &mut Batch<T>, to: &mut Batch<T>, watermark: &mut i64) {
    while !from.is_empty() {
        if let run @ 1.. = from.run_len() {
            from.move_items(run, to);
        } else if let Some(event) = from.pop_event() {
            if let Event::Mark(Mark::Watermark(time)) = event {
                if time <= *watermark {
                    continue;
                }
                let end = to.taken + to.items.len();
                to.events.pop_back_if(|(before, last)| {
                    *before == end && matches!(last, Event::Mark(Mark::Watermark(_)))
                });
                *watermark = time;
            }
            to.push_event(event);
        }
    }
}

impl<T: Send> SideLink for SideOutlet<T> {
    fn claim(&self, owner: Owner) {
        self.outlet.claim(owner);
    }

    fn accepts(&self) -> bool {
        self.outlet.accepts()
            || !self.is_open()
            || (self.waits_for_reader && !self.presence.has_read.load(Relaxed))
    }

    fn can_flush(&self) -> bool {
        self.outlet.can_flush()
    }

    fn flush(&mut self) -> bool {
        self.outlet.flush()
    }

    fn take(&mut self) {
        let (is_open, (_, count)) = (self.is_open(), &self.tally.0.sides[self.tally.1]);
        self.tray.with(|batch| {
            let (results, repeated) = (batch.items.len(), count.repeated());
            count.add(results);
            if repeated > 0 || !is_open {
                batch.skip_items(if is_open { repeated } else { u64::MAX });
            }
            if is_open {
                move_tokens(batch, &mut self.outlet.batch, &mut self.watermark);
            }
            batch.events.clear();
            batch.reset();
        });
    }

    fn take_ending(&mut self, ending: &mut Event<Infallible>) {
        let event = match ending {
            Event::Barrier(barrier) => {
                let (name, count) = &self.tally.0.sides[self.tally.1];
                barrier.checkpoint.sides.push((Arc::clone(name), count.results()));
                if barrier.upgrade.is_some() {
                    return;
                }
                Event::Mark(Mark::Checkpoint)
            }
            Event::Failed(error) => Event::Failed(error.clone()),
            _ => Event::Mark(Mark::End),
        };
        if self.is_open() {
            self.outlet.batch.push_event(event);
            if self.outlet.batch.is_last() {
                self.outlet.flush_last();
            }
        }
    }
}

/// One for each step of a hub that has a side output.
#[derive(Default)]
pub(crate) struct SideLinks<'a>(pub(crate) Vec<Box<dyn SideLink + 'a>>);

impl SideLinks<'_> {
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn claim(&self, owner: Owner) {
        self.0.iter().for_each(|side| side.claim(owner));
    }

    pub(crate) fn accept(&self) -> bool {
        self.0.iter().all(|side| side.accepts())
    }

    pub(crate) fn can_flush(&self) -> bool {
        self.0.iter().any(|side| side.can_flush())
    }

    #[inline]
    pub(crate) fn flush(&mut self) -> bool {
        self.0.iter_mut().fold(false, |any, side| side.flush() | any)
    }

    pub(crate) fn take_ending(&mut self, ending: &mut Event<Infallible>) {
        self.0.iter_mut().for_each(|side| side.take_ending(ending));
    }
}
