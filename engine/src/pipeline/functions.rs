//! The methods that add function stages to a pipeline.

use std::marker::PhantomData;
use std::sync::Arc;

use super::chain::Pipeline;
use super::linked::{Linked, Pending};
use crate::layers;
use crate::model::function_steps::Steps;
use crate::model::pipe::Pipe;
use crate::model::step::Fault;
use crate::operators::steps::{FlatMap, Map, NoSteps, Then};
use crate::operators::watermarks::{Lateness, Watermarks};

/// Begins a pipeline whose input is of type `T`.
///
/// ```
/// let lines = ["to be or", "not to be"];
/// let counts: Vec<(&str, u32)> = dynpipe::input::<&str>()
///     .flat_map(str::split_whitespace)
///     .key_by(|word| *word)
///     .aggregate(0, |count, _| *count += 1, |count, other| *count += other)
///     .collect(lines)?;
/// assert_eq!(counts, [("to", 2), ("be", 2), ("or", 1), ("not", 1)]);
/// # Ok::<(), dynpipe::Error>(())
/// ```
pub fn input<'a, T>() -> Pipeline<'a, T, T> {
    Pipeline::of(Linked::empty())
}

/// The type of a pipeline that has gained a step with these results.
macro_rules! with_step {
    ($out:ty) => {
        Pipeline<'a, In, $out, Then<P, impl Steps<In = Out, Out = $out> + Clone + Send + 'a>, M>
    };
}
pub(super) use with_step;

/// Adjacent function stages compile into one loop, and are one pipe of the chain. It runs on as many
/// workers as pays. The results and the first error keep the order of the input, though a function
/// may be called for items after one that fails.
impl<'a, In: Send + 'a, Out: Send + 'a, P: Pending<'a, Out = Out>, M> Pipeline<'a, In, Out, P, M> {
    pub(super) fn step<S: Steps<In = Out>>(
        self,
        verb: &str,
        step: S,
    ) -> Pipeline<'a, In, S::Out, Then<P, S>, M> {
        let verbs = self.verbs_and(verb);
        Pipeline { linked: self.linked, steps: Then(self.steps, step), verbs, types: PhantomData }
    }

    /// Turns each item into one result.
    ///
    /// ```
    /// assert_eq!(dynpipe::input::<u8>().map(char::from).collect::<String>(*b"pipe")?, "pipe");
    /// # Ok::<(), dynpipe::Error>(())
    /// ```
    pub fn map<U: 'a>(self, map: impl Fn(Out) -> U + Send + Sync + 'a) -> with_step!(U) {
        let map = Arc::new(map);
        self.step("map", Map::new(move |item| Ok(Some(map(item)))))
    }

    /// Keeps the items that pass a test.
    ///
    /// ```
    /// let even: Vec<_> = dynpipe::input::<u32>().filter(|n| n % 2 == 0).collect(1..6)?;
    /// assert_eq!(even, [2, 4]);
    /// # Ok::<(), dynpipe::Error>(())
    /// ```
    pub fn filter(self, keeps: impl Fn(&Out) -> bool + Send + Sync + 'a) -> with_step!(Out) {
        let keeps = Arc::new(keeps);
        self.step("filter", Map::new(move |item| Ok(keeps(&item).then_some(item))))
    }

    /// Turns each item into one result or none.
    ///
    /// ```
    /// let digits = dynpipe::input::<char>().filter_map(|letter| letter.to_digit(10));
    /// assert_eq!(digits.collect::<Vec<_>>("a1b2".chars())?, [1, 2]);
    /// # Ok::<(), dynpipe::Error>(())
    /// ```
    pub fn filter_map<U: 'a>(
        self,
        map: impl Fn(Out) -> Option<U> + Send + Sync + 'a,
    ) -> with_step!(U) {
        let map = Arc::new(map);
        self.step("filter_map", Map::new(move |item| Ok(map(item))))
    }

    /// Turns each item into one result, or ends the run with an error.
    ///
    /// ```
    /// let numbers = dynpipe::input::<&str>().try_map(str::parse::<u8>);
    /// let error = numbers.collect::<Vec<_>>(["7", "x"]).unwrap_err();
    /// assert!(error.fault().is::<std::num::ParseIntError>());
    /// ```
    pub fn try_map<U: 'a, E: Into<Fault> + 'a>(
        self,
        map: impl Fn(Out) -> Result<U, E> + Send + Sync + 'a,
    ) -> with_step!(U) {
        let map = Arc::new(map);
        self.step("try_map", Map::new(move |item| map(item).map(Some).map_err(Into::into)))
    }

    /// Turns each item into any number of results. The iterator is read only as fast as there is room
    /// for them, so it may be endless.
    ///
    /// Over slices of a few thousand items it is the fastest input, since all the workers read it.
    ///
    /// ```
    /// let prices = vec![3, 8, 5, 9];
    /// let high = dynpipe::input::<&[u32]>().flat_map(|slice| slice).filter(|price| **price > 6);
    /// assert_eq!(high.collect::<Vec<_>>(prices.chunks(4096))?, [&8, &9]);
    /// # Ok::<(), dynpipe::Error>(())
    /// ```
    pub fn flat_map<I: IntoIterator<IntoIter: Send> + 'a>(
        self,
        map: impl Fn(Out) -> I + Send + Sync + 'a,
    ) -> with_step!(I::Item) {
        let map = Arc::new(map);
        self.step("flat_map", FlatMap::new(move |item| map(item).into_iter()))
    }

    /// Adds a [watermark](crate::Mark::Watermark) that stays `lateness` behind the latest `time` of
    /// the items. Each comes just before the item that raises it. A [`Lateness`] can also bound its jumps.
    ///
    /// After a merge as items arrive it would follow the fastest producer, so use
    /// [`Producers::watermarks`](crate::Producers::watermarks) there.
    ///
    /// ```
    /// use dynpipe::{Mark, Token};
    ///
    /// let timed = dynpipe::input::<i64>().watermarks(|time| *time, 2);
    /// let first = timed.run([7, 6], |results| results.next_token())?;
    /// assert_eq!(first, Some(Token::Mark(Mark::Watermark(5))));
    /// # Ok::<(), dynpipe::Error>(())
    /// ```
    pub fn watermarks(
        self,
        time: impl Fn(&Out) -> i64 + Send + Sync + 'a,
        lateness: impl Into<Lateness>,
    ) -> with_step!(Out) {
        let time = Arc::new(time);
        self.step("watermarks", Watermarks::new(move |item: &Out| time(item), lateness.into()))
    }

    /// Takes each item in order, on one worker, and gives no results. Like any stage it must not
    /// block. A checkpoint holds nothing of what it has captured.
    ///
    /// ```
    /// let mut sum = 0;
    /// dynpipe::input::<u32>().map(|n| n * n).for_each(|square| sum += square).collect::<()>(1..4)?;
    /// assert_eq!(sum, 14);
    /// # Ok::<(), dynpipe::Error>(())
    /// ```
    pub fn for_each(
        self,
        take: impl FnMut(Out) + Send + 'a,
    ) -> Pipeline<'a, In, (), NoSteps<()>, M> {
        self.then(Pipe { name: "for_each".into(), ..Pipe::new(layers::sink(take)) }.stateless())
    }

    /// Names the stages since the last name, for errors, metrics, profiles and checkpoints. Later
    /// function stages run in a loop of their own, so that these keep their own figures.
    ///
    /// ```
    /// let parse = dynpipe::input::<&str>().map(str::trim).try_map(str::parse::<u8>).named("parse");
    /// let error = parse.collect::<Vec<_>>([" 7", "x"]).unwrap_err();
    /// assert!(error.to_string().contains("(parse)"));
    /// ```
    pub fn named(self, name: &str) -> Pipeline<'a, In, Out, NoSteps<Out>, M> {
        let mut linked = self.into_linked();
        let unnamed = linked
            .pipes
            .iter_mut()
            .rev()
            .map(|pipe| &mut pipe.outline.name)
            .take_while(|name| name.is_none());
        unnamed.for_each(|unnamed| *unnamed = Some(name.into()));
        Pipeline::of(linked)
    }
}
