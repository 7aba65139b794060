//! Pipelines that a user writes, beside a plain loop and timely.

mod layered;
mod peer;
#[path = "../../../perf/src/builtin/streams/queries/mod.rs"]
mod queries;

use std::rc::Rc;

use dynpipe::Config;

use self::queries::methods::{self, Pipelined};
use self::queries::plain::{self, Query};
use self::queries::{SLICE, SLIDE, WINDOW, inputs, mix};
use crate::comparison::{Lazy, lazy};
use crate::{Comparison, Size};

fn run<T>(query: Pipelined<T>, input: &[T], config: Config) -> u64 {
    query(input, config).expect("the run succeeds").0
}

struct Stream<T: 'static> {
    /// timely's workers cannot borrow, so an input is never freed.
    input: Lazy<&'static [T]>,
    items: usize,
}

impl<T> Stream<T> {
    fn new(items: usize, make: impl FnOnce(usize) -> Vec<T> + 'static) -> Self {
        Self { input: lazy(move || &*make(items).leak()), items }
    }

    fn compare<Q: Query<Input = T>>(
        &self,
        name: &str,
        about: &str,
        query: Pipelined<T>,
    ) -> Comparison {
        let (all, input, own) = (Config::new().parallelism(), &self.input, Rc::clone(&self.input));
        let ours = |config: Config| move |input: &&[T]| run(query, input, config.clone());
        Comparison::new(format!("streams/{name}"), about, lazy(move || plain::run::<Q>(&own)))
            .items(self.items as u64)
            .with_input("dynpipe", input, ours(Config::new()))
            .with_input("dynpipe, one worker", input, ours(Config::new().workers(1)))
            .with_input("a plain loop", input, |input| plain::run::<Q>(input))
            .with_input("timely", input, move |input| peer::run::<Q>(input, all))
            .with_input("timely, one worker", input, |input| peer::run::<Q>(input, 1))
    }
}

pub(crate) fn comparisons(size: Size) -> Vec<Comparison> {
    use plain::{Arithmetic, Q1, Q4, Q5, Q7, Q11, Sellers, Sums, Words, Yahoo};

    let (count, keys) = size.pick((30_000, 5_000), (5_000_000, 1_000_000));
    let events = Stream::new(count, inputs::nexmark);
    let lines = Stream::new(count, |words| inputs::lines(words / 10));
    let pairs = Stream::new(2 * count, move |count| inputs::pairs(count, keys));
    let numbers = Stream::new(4 * count, |count| (0..count as u64).collect());
    let ads = Stream::new(2 * count, inputs::ad_events);
    let q4 = events.compare::<Q4>("q4", "NEXMark: expiry, and a second key.", methods::q4);
    let q5 = events.compare::<Q5>("q5", "NEXMark: sliding windows.", methods::q5);
    let q8 = events.compare::<Sellers<true>>("q8", "NEXMark: a join in windows.", methods::q8);
    let q11 = events.compare::<Q11>("q11", "NEXMark: sessions.", methods::q11);
    let with_layers = |comparison: Comparison, query: Pipelined<_>| {
        comparison.with_input("layers", &events.input, move |all| run(query, all, Config::new()))
    };
    vec![
        events.compare::<Q1>("q1", "NEXMark: every bid in another currency.", methods::q1),
        events.compare::<Sellers<false>>("q3", "NEXMark: a join without end.", methods::q3),
        with_layers(q4, layered::q4),
        with_layers(q5, layered::q5),
        events.compare::<Q7>("q7", "NEXMark: windows of one key.", methods::q7),
        with_layers(q8, layered::q8),
        with_layers(q11, layered::q11),
        lines.compare::<Words>("words", "Counts of 100,000 words.", methods::words),
        numbers.compare::<Arithmetic>("arithmetic", "Maps, a filter, a sum.", methods::arithmetic),
        pairs.compare::<Sums>("sums", "Running sums of a million keys.", methods::sums),
        ads.compare::<Yahoo>("yahoo", "A filter, a lookup and counts in windows.", methods::yahoo),
    ]
}
