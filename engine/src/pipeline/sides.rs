//! The methods that add a side output.

use std::sync::Arc;

use super::chain::Pipeline;
use super::functions::with_step;
use super::linked::Pending;
use crate::ends::side::{Branch, SideOutput};
use crate::model::function_steps::Steps;
use crate::operators::divert::{Divert, Tray};
use crate::operators::steps::Then;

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
