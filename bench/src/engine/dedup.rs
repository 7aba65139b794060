//! The paper's duplicate elimination: a filter for each value. The answer is the digest of the
//! distinct values in order.

use dynpipe::{Context, Filter, Generator, Outcome, Pipeline, Run, Spawner, Step, Token, layers};
use dynpipe_perf::ThreadPerFilter;
use hashbrown::HashSet;

use crate::comparison::{Lazy, digest, lazy};
use crate::cores::pinned;
use crate::{Comparison, Size};

struct Seen<const KEYED: bool>(u64);

impl<const KEYED: bool> Filter for Seen<KEYED> {
    type Item = u64;
    type Out = u64;

    fn item(&mut self, value: u64, cx: &mut Context<Self>) -> Outcome {
        if value != self.0 {
            cx.pass(value);
        }
        Ok(Step::Next)
    }

    fn batch(&mut self, run: Run<u64>) {
        run.retain(|value| *value != self.0);
    }

    fn keys(value: &u64) -> impl IntoIterator<Item = u64> {
        KEYED.then_some(*value)
    }
}

fn distinct<const KEYED: bool>() -> impl Generator<Filter = Seen<KEYED>> {
    layers::generator(|value, cx: &mut Spawner<Seen<KEYED>>| {
        cx.spawn_watching(Seen(value), KEYED.then_some(value));
        cx.emit(value);
        Ok(Step::Next)
    })
}

fn piped<const KEYED: bool>(values: &[u64], workers: usize) -> u64 {
    let pipeline = Pipeline::new(distinct::<KEYED>()).config(pinned(workers));
    pipeline.run(values.iter().copied(), |distinct| digest(distinct)).expect("no stage fails")
}

fn threads(values: &[u64]) -> u64 {
    let (input, mut found) = (values.iter().copied().map(Token::Item), Vec::new());
    (ThreadPerFilter::new().run(distinct::<false>(), input, |value| found.push(value)))
        .expect("the system has enough threads");
    digest(found)
}

fn plain_set(values: &[u64]) -> u64 {
    let mut seen = HashSet::new();
    digest(values.iter().copied().filter(|&value| seen.insert(value)))
}

/// The pipe on two workers and on one, and their input.
fn pipes<const KEYED: bool>(name: &str, items: u64, kinds: u64) -> (Comparison, Lazy<Vec<u64>>) {
    let draw = move || {
        let mut random = fastrand::Rng::with_seed(1);
        (0..items).map(move |_| random.u64(..kinds))
    };
    let expected = lazy(move || {
        let mut seen = vec![false; kinds as usize];
        digest(draw().filter(|&value| !std::mem::replace(&mut seen[value as usize], true)))
    });
    let values = lazy(move || Vec::from_iter(draw()));
    let skip = if KEYED { "with" } else { "without" };
    let about = format!("{items} items drawn from {kinds} values, {skip} keyed skip.");
    let comparison = Comparison::new(name, about, expected)
        .items(items)
        .with_input("dynpipe, 2 workers", &values, |values| piped::<KEYED>(values, 2))
        .with_input("dynpipe, 1 worker", &values, |values| piped::<KEYED>(values, 1));
    (comparison, values)
}

pub(super) fn unkeyed(size: Size) -> Comparison {
    let (items, kinds) = size.pick((1000, 20), (100_000, 1000));
    let (comparison, values) = pipes::<false>("engine/dedup", items, kinds);
    comparison.with_input("a thread for each filter", &values, |values| threads(values))
}

pub(super) fn keyed(size: Size) -> Comparison {
    let (items, kinds) = size.pick((20_000, 2000), (20_000_000, 2_000_000));
    let (comparison, values) = pipes::<true>("engine/keyed-skip", items, kinds);
    comparison.with_input("hashbrown set", &values, |values| plain_set(values))
}
