//! A pipe whose filters each take an equal share of the items, and turn them into results.
//!
//! Of `n` filters the first takes one item in `n`, the second one in `n - 1` of the rest, and so
//! on. Results keep their place in the stream, so the order is that of the items.

use std::marker::PhantomData;

use dynpipe::{Context, Filter, Generator, Outcome, Pipe, Place, Spawner, Step};

/// Filters are what the balancer moves, so a worker's load is set in steps of one in this many.
const SHARES_PER_WORKER: usize = 6;

pub(crate) struct Share<W, I> {
    work: W,
    one_in: usize,
    to_pass: usize,
    item: PhantomData<fn(I)>,
}

impl<I: Send, O: Send, W: FnMut(I) -> O + Send> Filter for Share<W, I> {
    type Item = I;
    type Out = O;

    fn item(&mut self, item: I, cx: &mut Context<Self>) -> Outcome {
        if self.to_pass == 0 {
            self.to_pass = self.one_in;
            cx.emit((self.work)(item));
        } else {
            cx.pass(item);
        }
        self.to_pass -= 1;
        Ok(Step::Next)
    }
}

/// Spawns a filter for each item that reaches it. The last one lets none through.
pub(crate) struct Shares<H, I> {
    hire: H,
    unclaimed: usize,
    item: PhantomData<fn(I)>,
}

impl<I: Send, O: Send, W: FnMut(I) -> O + Send, H: Fn() -> W + Send> Shares<H, I> {
    /// A pipe with enough shares for `workers`, named after the module that does its work.
    pub(crate) fn pipe(workers: usize, hire: H) -> Pipe<Self> {
        let path = std::any::type_name::<W>().split(['<', '{']).next().unwrap_or_default();
        let name = path.split("::").skip(1).take(2).collect::<Vec<_>>().join("::");
        Pipe::new(Self { hire, unclaimed: count(workers), item: PhantomData }).named(&name)
    }
}

impl<I: Send, O: Send, W: FnMut(I) -> O + Send, H: Fn() -> W + Send> Generator for Shares<H, I> {
    type Filter = Share<W, I>;

    fn item(&mut self, item: I, cx: &mut Spawner<Self::Filter>) -> Outcome {
        let (mut work, one_in) = ((self.hire)(), self.unclaimed);
        self.unclaimed -= 1;
        cx.emit(work(item));
        cx.spawn(Share { work, one_in, to_pass: one_in - 1, item: PhantomData });
        Ok(Step::Next)
    }
}

fn count(workers: usize) -> usize {
    if workers == 1 { 1 } else { workers * SHARES_PER_WORKER }
}

/// The layout that spreads the first pipe's shares, made for `workers`, evenly over `over`.
pub(crate) fn spread(workers: usize, over: usize) -> impl Iterator<Item = Place> {
    (1..over).map(move |worker| Place::new(0, (worker * count(workers) / over) as u64))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shares_are_equal_and_results_in_order() {
        let hire = || {
            let mut taken = 0;
            move |item: usize| {
                taken += 1;
                (item, taken)
            }
        };
        let shares = count(2);
        let results: Vec<_> =
            dynpipe::Pipeline::new(Shares::pipe(2, hire)).collect(0..3 * shares).unwrap();
        let expected: Vec<_> = (0..3 * shares).map(|item| (item, item / shares + 1)).collect();
        assert_eq!(results, expected);
    }
}
