//! The methods that add a side output, and how a run connects to one.

use std::sync::Arc;

use super::chain::Pipeline;
use super::functions::with_step;
use super::linked::Pending;
use crate::ends::control::Control;
use crate::ends::side::{Branch, SideOutput};
use crate::ends::side_run::SideRun;
use crate::link::ring::{LinkSettings, link};
use crate::link::signals::Owner;
use crate::model::batch::Limits;
use crate::model::function_steps::Steps;
use crate::model::tally::Tally;
use crate::operators::divert::{Divert, Tray};
use crate::operators::steps::Then;
use crate::segment::side::{SideLink, SideOutlet};
use crate::sync::lock;

/// One batch can be read while the next one waits.
const SLOTS: usize = 2;
/// A larger capacity stands for no limit.
const MOST_PREALLOCATED: usize = 1 << 20;

/// These join the loop of the function stages around them.
impl<'a, In: Send + 'a, Out: Send + 'a, P: Pending<'a, Out = Out>, M> Pipeline<'a, In, Out, P, M> {
    /// Turns each item into a result, or else into an error for a side output, such as dead letters.
    ///
    /// ```
    /// let parse = |text: &'static str| text.parse::<u32>().map_err(|_| text);
    /// let (numbers, mut rejects) = dynpipe::input().divert(parse);
    /// assert_eq!(numbers.map(|n| n * 2).collect::<Vec<_>>(["1", "two", "3"])?, [2, 6]);
    /// assert_eq!(rejects.iter().collect::<Result<Vec<_>, _>>()?, ["two"]);
    /// # Ok::<(), dynpipe::Error>(())
    /// ```
    #[expect(clippy::type_complexity, reason = "an alias cannot hold the closure's type")]
    pub fn divert<U: 'a, E: Send + 'a>(
        self,
        split: impl Fn(Out) -> Result<U, E> + Send + Sync + 'a,
    ) -> (with_step!(U), SideOutput<E>) {
        let (branch, output) = Branch::unnamed();
        (self.divert_to(branch, split), output)
    }

    /// Like [`divert`](Self::divert), for a side output that has been made before.
    pub fn divert_to<U: 'a, E: Send + 'a>(
        self,
        branch: Branch<E>,
        split: impl Fn(Out) -> Result<U, E> + Send + Sync + 'a,
    ) -> with_step!(U) {
        let split = Arc::new(split);
        self.branch("divert", branch, move |item| match split(item) {
            Ok(result) => (Some(result), None),
            Err(diverted) => (None, Some(diverted)),
        })
    }

    /// Gives a side output a clone of each item, for a second consumer such as an archive.
    ///
    /// ```
    /// let (numbers, mut archive) = dynpipe::input::<u32>().tee();
    /// assert_eq!(numbers.filter(|n| n % 2 == 0).collect::<Vec<_>>(1..4)?, [2]);
    /// assert_eq!(archive.iter().collect::<Result<Vec<_>, _>>()?, [1, 2, 3]);
    /// # Ok::<(), dynpipe::Error>(())
    /// ```
    #[expect(clippy::type_complexity, reason = "an alias cannot hold the closure's type")]
    pub fn tee(self) -> (with_step!(Out), SideOutput<Out>)
    where
        Out: Clone,
    {
        let (branch, output) = Branch::unnamed();
        (self.tee_to(branch), output)
    }

    /// Like [`tee`](Self::tee), for a side output that has been made before.
    pub fn tee_to(self, branch: Branch<Out>) -> with_step!(Out)
    where
        Out: Clone,
    {
        self.branch("tee", branch, |item| {
            let copy = item.clone();
            (Some(item), Some(copy))
        })
    }

    #[expect(clippy::type_complexity, reason = "an alias cannot hold the closure's type")]
    fn branch<U, E: Send + 'a, F: Fn(Out) -> (Option<U>, Option<E>)>(
        mut self,
        verb: &str,
        branch: Branch<E>,
        split: F,
    ) -> Pipeline<'a, In, U, Then<P, Divert<F, Out, E>>, M> {
        let tray = Tray::new();
        self.linked.open_sides.push(Box::new((branch, Arc::clone(&tray))));
        self.step(verb, Divert::new(split, tray))
    }
}

/// What a side output's reader has said before the run.
pub(super) struct Wishes {
    pub(super) name: Option<Arc<str>>,
    pub(super) delivered: Option<u64>,
    pub(super) is_wanted: bool,
}

/// Hands the reader its end of the link, once the run has started.
pub(super) type Attach<'a> = Box<dyn FnOnce(Option<Control>) + 'a>;

/// A side output of a pipeline that has not started, with the type of its results erased.
pub(super) trait Side<'a>: Send {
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

pub(super) type BoxedSide<'a> = Box<dyn Side<'a> + 'a>;

impl<'a, T: Send + 'a> Side<'a> for (Branch<T>, Arc<Tray<T>>) {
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
