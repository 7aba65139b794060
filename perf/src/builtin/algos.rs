//! Jobs from `dynpipe-algos`, in which one call runs any of the methods.

use dynpipe_algos::{Method, Runner};

use super::PAPER;
use crate::{Job, Result, Trial, Workload};

/// Works on an input with the runner that it is given.
pub(super) type Call<Answer> = Box<dyn Fn(&mut Trial, &mut Runner) -> Result<Answer>>;

/// `prepare` gives the words for an input of some size, and the call on that input.
pub(super) fn job<Answer: PartialEq + 'static>(
    name: &str,
    prepare: impl Fn(f64) -> Result<(String, Call<Answer>)> + 'static,
) -> Job {
    let prepare = move |size| prepare(size).map(|(input, call)| ByRunner { input, call });
    Job::new(name, prepare).method(PAPER).ignore_batch_size()
}

struct ByRunner<A> {
    input: String,
    call: Call<A>,
}

impl<A: PartialEq> Workload for ByRunner<A> {
    type Answer = A;

    fn input(&self) -> String {
        self.input.clone()
    }

    fn sequential(&self, trial: &mut Trial) -> Result<A> {
        let mut runner = Runner::new(Method::Sequential).config(trial.config());
        (self.call)(trial, &mut runner)
    }

    fn parallel(&self, trial: &mut Trial) -> Result<A> {
        let method = if trial.method() == PAPER { Method::Paper } else { Method::Pipe };
        let mut runner = Runner::new(method).config(trial.config());
        let answer = (self.call)(trial, &mut runner)?;
        trial.record(runner.stats().clone(), runner.trace().into());
        Ok(answer)
    }
}
