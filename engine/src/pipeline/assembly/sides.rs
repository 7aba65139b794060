//! How a run connects to a side output.

use std::sync::Arc;

use crate::ends::control::Control;
use crate::ends::side::Branch;
use crate::ends::side_run::SideRun;
use crate::link::ring::{LinkSettings, link};
use crate::link::signals::Owner;
use crate::model::batch::Limits;
use crate::model::tally::Tally;
use crate::operators::divert::Tray;
use crate::segment::side::{SideLink, SideOutlet};
use crate::sync::lock;

/// One batch can be read while the next one waits.
const SLOTS: usize = 2;

/// A larger capacity stands for no limit.
const MOST_PREALLOCATED: usize = 1 << 20;

/// What a side output's reader has said before the run.
pub(crate) struct Wishes {
    pub(crate) name: Option<Arc<str>>,
    pub(crate) delivered: Option<u64>,
    pub(crate) is_wanted: bool,
}

/// Hands the reader its end of the link, once the run has started.
pub(crate) type Attach<'a> = Box<dyn FnOnce(Option<Control>) + 'a>;

/// A side output of a pipeline that has not started, with the type of its results erased.
pub(crate) trait UnstartedSide<'a>: Send {
    fn wishes(&self) -> Wishes;

    /// `index` counts the run's side outputs.
    fn connect(
        self: Box<Self>,
        index: usize,
        links: &LinkSettings,
        tally: &Arc<Tally>,
        waits_for_reader: bool,
    ) -> (Box<dyn SideLink + 'a>, Attach<'a>);
}

pub(crate) type BoxedSide<'a> = Box<dyn UnstartedSide<'a> + 'a>;

impl<'a, T: Send + 'a> UnstartedSide<'a> for (Branch<T>, Arc<Tray<T>>) {
    fn wishes(&self) -> Wishes {
        let port = lock(self.0.port());
        Wishes { name: port.name.clone(), delivered: port.delivered, is_wanted: port.is_wanted }
    }

    fn connect(
        self: Box<Self>,
        index: usize,
        links: &LinkSettings,
        tally: &Arc<Tally>,
        waits_for_reader: bool,
    ) -> (Box<dyn SideLink + 'a>, Attach<'a>) {
        let (branch, tray) = *self;
        let usual = links.limits.of::<T>().count * links.slots;
        let count = lock(branch.port()).capacity.unwrap_or(usual).min(u32::MAX as usize);
        let limits = Limits { count, bytes: usize::MAX };
        let preallocates = links.preallocates && count <= MOST_PREALLOCATED;
        let own = LinkSettings {
            limits,
            slots: SLOTS,
            has_metrics: false,
            preallocates,
            ..links.clone()
        };
        let (outlet, inlet) = link(&own, Owner::worker(0));
        let readers = tally.readers.clone().expect("the run has side outputs");
        let owner = Owner::side(tally.inputs.len(), index);
        let mut run = SideRun::new((inlet, owner), own.signals, (readers, index));
        (run.count, run.is_resumed) = (tally.sides[index].1.delivered(), tally.is_resumed);
        let (presence, tally) = (Arc::clone(&run.presence), (Arc::clone(tally), index));
        let attach = move |control| {
            run.control = control;
            lock(branch.port()).attach(run);
        };
        (
            Box::new(SideOutlet::new((outlet, tray), presence, tally, waits_for_reader)),
            Box::new(attach),
        )
    }
}
