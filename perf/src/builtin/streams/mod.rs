//! The usual benchmarks of stream processors, as jobs.

#[expect(dead_code, reason = "a peer needs each query's key")]
mod queries;

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use self::queries::inputs;
use self::queries::methods::{self, Pipelined};
use self::queries::plain::{
    self, Arithmetic, Q1, Q4, Q5, Q7, Q11, Query, Sellers, Sums, Words, Yahoo,
};
use crate::measure::options::scaled;
use crate::{Job, Result, Trial, Workload};

/// From a size to the items, and the words for them.
type Input<T> = Rc<dyn Fn(f64) -> (&'static [T], String)>;

/// The loops borrow from an input for good, so each size is made once and never freed.
fn input<T>(count: u64, what: &'static str, make: fn(usize) -> Vec<T>) -> Input<T> {
    let made = RefCell::new(HashMap::<u64, &'static [T]>::new());
    Rc::new(move |size| {
        let count = scaled(count, size);
        let items = *made.borrow_mut().entry(count).or_insert_with(|| make(count as usize).leak());
        (items, format!("{count} {what}"))
    })
}

struct Stream<Q: Query> {
    input: (&'static [Q::Input], String),
    pipelined: Pipelined<Q::Input>,
}

impl<Q: Query> Workload for Stream<Q> {
    type Answer = u64;

    fn input(&self) -> String {
        self.input.1.clone()
    }

    fn sequential(&self, _: &mut Trial) -> Result<u64> {
        Ok(plain::run::<Q>(self.input.0))
    }

    fn parallel(&self, trial: &mut Trial) -> Result<u64> {
        let (answer, control) = (self.pipelined)(self.input.0, trial.config())?;
        trial.record(control.stats(), control.trace());
        Ok(answer)
    }
}

fn job<Q: Query>(name: &str, input: &Input<Q::Input>, pipelined: Pipelined<Q::Input>) -> Job {
    let input = Rc::clone(input);
    Job::new(name, move |size| Ok(Stream::<Q> { input: input(size), pipelined })).only_on_request()
}

pub(super) fn jobs() -> Vec<Job> {
    let events = &input(5_000_000, "NEXMark events", inputs::nexmark);
    let pairs = input(10_000_000, "pairs", |count| inputs::pairs(count, count as u64 / 10 + 1));
    let numbers = input(20_000_000, "numbers", |count| (0..count as u64).collect());
    vec![
        job::<Q1>("q1", events, methods::q1),
        job::<Sellers<false>>("q3", events, methods::q3),
        job::<Q4>("q4", events, methods::q4),
        job::<Q5>("q5", events, methods::q5),
        job::<Q7>("q7", events, methods::q7),
        job::<Sellers<true>>("q8", events, methods::q8),
        job::<Q11>("q11", events, methods::q11),
        job::<Words>("words", &input(500_000, "lines", inputs::lines), methods::words),
        job::<Arithmetic>("arithmetic", &numbers, methods::arithmetic),
        job::<Sums>("sums", &pairs, methods::sums),
        job::<Yahoo>("yahoo", &input(10_000_000, "ad events", inputs::ad_events), methods::yahoo),
    ]
}
