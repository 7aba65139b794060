//! Pipelines that a user writes, beside a plain loop and timely.

mod layered;
mod peer;
#[path = "../../../perf/src/builtin/streams/queries/mod.rs"]
mod queries;

use std::rc::Rc;

use dynpipe::Config;

use self::queries::methods::{self, Pipelined, Run};
use self::queries::plain::{self, Query};
use self::queries::{SLICE, SLIDE, WINDOW, inputs, mix};
use crate::comparison::{Lazy, lazy};
use crate::{Comparison, Size};

fn run<T>(query: Pipelined<T>, input: &[T], config: Config) -> u64 {
    let mut run = Run::new(config);
    let answer = query(input, &mut run);
    run.ending.transpose().expect("the run succeeds");
    answer
}

/// timely's workers cannot borrow, so an input is never freed.
fn leaked<T: 'static>(make: impl FnOnce() -> Vec<T> + 'static) -> Lazy<&'static [T]> {
    lazy(move || &*make().leak())
}

fn compare<Q: Query>(
    (name, about): (&str, &str),
    (input, items): (&Lazy<&'static [Q::Input]>, usize),
    methods: Pipelined<Q::Input>,
    layered: Option<Pipelined<Q::Input>>,
) -> Comparison {
    let (all, own) = (Config::new().parallelism(), Rc::clone(input));
    let expected = lazy(move || plain::run::<Q>(&own));
    let comparison = Comparison::new(format!("streams/{name}"), about, expected)
        .items(items as u64)
        .with_input("dynpipe", input, move |input| run(methods, input, Config::new()))
        .with_input("dynpipe, one worker", input, move |input| {
            run(methods, input, Config::new().workers(1))
        })
        .with_input("a plain loop", input, |input| plain::run::<Q>(input))
        .with_input("timely", input, move |input| peer::run::<Q>(input, all))
        .with_input("timely, one worker", input, |input| peer::run::<Q>(input, 1));
    layered.into_iter().fold(comparison, |comparison, layered| {
        comparison.with_input("layers", input, move |input| run(layered, input, Config::new()))
    })
}

pub(crate) fn comparisons(size: Size) -> Vec<Comparison> {
    use plain::{Arithmetic, Q1, Q4, Q5, Q7, Q11, Sellers, Sums, Words, Yahoo};

    let (count, keys) = size.pick((30_000, 5_000), (5_000_000, 1_000_000));
    let events = (&leaked(move || inputs::nexmark(count)), count);
    let lines = (&leaked(move || inputs::lines(count / 10)), count);
    let pairs = (&leaked(move || inputs::pairs(2 * count, keys)), 2 * count);
    let numbers = (&leaked(move || (0..4 * count as u64).collect()), 4 * count);
    let ads = (&leaked(move || inputs::ad_events(2 * count)), 2 * count);
    vec![
        compare::<Q1>(("q1", "NEXMark: every bid in another currency."), events, methods::q1, None),
        compare::<Sellers<false>>(
            ("q3", "NEXMark: a join without end."),
            events,
            methods::q3,
            None,
        ),
        compare::<Q4>(
            ("q4", "NEXMark: expiry, and a second key."),
            events,
            methods::q4,
            Some(layered::q4),
        ),
        compare::<Q5>(("q5", "NEXMark: sliding windows."), events, methods::q5, Some(layered::q5)),
        compare::<Q7>(("q7", "NEXMark: windows of one key."), events, methods::q7, None),
        compare::<Sellers<true>>(
            ("q8", "NEXMark: a join in windows."),
            events,
            methods::q8,
            Some(layered::q8),
        ),
        compare::<Q11>(("q11", "NEXMark: sessions."), events, methods::q11, Some(layered::q11)),
        compare::<Words>(("words", "Counts of 100,000 words."), lines, methods::words, None),
        compare::<Arithmetic>(
            ("arithmetic", "A map, a filter, a map and a sum."),
            numbers,
            methods::arithmetic,
            None,
        ),
        compare::<Sums>(("sums", "Running sums of a million keys."), pairs, methods::sums, None),
        compare::<Yahoo>(
            ("yahoo", "A filter, a lookup and counts in windows."),
            ads,
            methods::yahoo,
            None,
        ),
    ]
}
