//! Several programs that must give one answer.

use std::cell::LazyCell;
use std::rc::Rc;
use std::time::{Duration, Instant};

/// How large the inputs are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    /// Enough to check the answers.
    Tiny,
    /// Enough to measure.
    Full,
}

impl Size {
    pub(crate) fn pick<T>(self, tiny: T, full: T) -> T {
        if self == Self::Tiny { tiny } else { full }
    }
}

/// A value that is made when first needed. Force it before the clock starts.
pub(crate) type Lazy<T> = Rc<LazyCell<T, Box<dyn FnOnce() -> T>>>;

pub(crate) fn lazy<T>(make: impl FnOnce() -> T + 'static) -> Lazy<T> {
    Rc::new(LazyCell::new(Box::new(make)))
}

/// One run of a contender.
pub(crate) struct Sample {
    pub answer: u64,
    pub time: Duration,
}

pub(crate) fn timed(run: impl FnOnce() -> u64) -> Sample {
    let start = Instant::now();
    let answer = run();
    Sample { answer, time: start.elapsed() }
}

/// The median time of so many short runs, each of which is told its number, and the sum of their answers.
pub(crate) fn median(runs: u64, mut run: impl FnMut(u64) -> u64) -> Sample {
    let mut samples = Vec::from_iter((0..runs).map(|nth| timed(|| run(nth))));
    samples.sort_unstable_by_key(|sample| sample.time);
    Sample { answer: samples.iter().map(|it| it.answer).sum(), ..samples[samples.len() / 2] }
}

/// Sums up a sequence, so that a change of order changes the answer too.
pub(crate) fn digest(values: impl IntoIterator<Item = u64>) -> u64 {
    values.into_iter().fold(1, |digest, value| digest.wrapping_mul(0x100_0000_01b3) ^ value)
}

/// One program in a [`Comparison`].
pub struct Contender {
    /// What it is called.
    pub name: String,
    run: Box<dyn Fn() -> Sample>,
}

/// Programs that do the same job. The first is the one of ours that the others are set against.
pub struct Comparison {
    /// A path such as `engine/throughput`.
    pub name: String,
    /// What is measured.
    pub about: String,
    /// How many items a run handles, if a rate means anything.
    pub items: Option<u64>,
    /// The programs.
    pub contenders: Vec<Contender>,
    expected: Lazy<u64>,
}

impl Comparison {
    pub(crate) fn new(
        name: impl Into<String>,
        about: impl Into<String>,
        expected: Lazy<u64>,
    ) -> Self {
        Self { name: name.into(), about: about.into(), items: None, contenders: vec![], expected }
    }

    pub(crate) fn items(self, items: u64) -> Self {
        Self { items: Some(items), ..self }
    }

    /// Adds a contender that is timed from start to end.
    pub(crate) fn with(self, name: &str, run: impl Fn() -> u64 + 'static) -> Self {
        self.with_sample(name, move || timed(&run))
    }

    /// Adds a contender that is timed once its input has been made.
    pub(crate) fn with_input<T: 'static>(
        self,
        name: &str,
        input: &Lazy<T>,
        run: impl Fn(&T) -> u64 + 'static,
    ) -> Self {
        let input = Rc::clone(input);
        self.with_sample(name, move || {
            let input = LazyCell::force(&input);
            timed(|| run(input))
        })
    }

    /// Adds a contender that measures for itself.
    pub(crate) fn with_sample(mut self, name: &str, run: impl Fn() -> Sample + 'static) -> Self {
        self.contenders.push(Contender { name: name.into(), run: Box::new(run) });
        self
    }

    /// Runs a contender once.
    ///
    /// # Panics
    ///
    /// If its answer is wrong.
    pub fn measure(&self, contender: &Contender) -> Duration {
        let expected = **self.expected;
        let Sample { answer, time } = (contender.run)();
        assert_eq!(answer, expected, "{}: `{}` is wrong", self.name, contender.name);
        time
    }
}
