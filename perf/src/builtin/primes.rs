//! The prime sieve: a pipe without keys that grows all the time, and so has to be balanced.

use dynpipe::{Context, Filter, Outcome, Pipe, Pipeline, Run, Spawner, Step, layers};

use crate::measure::options::scaled;
use crate::{Job, Result, Trial, Workload};

pub(super) fn job() -> Job {
    // The work grows about as the square of the bound. This pipe is also the paper's program.
    Job::new("primes", |size| Ok(Below(scaled(300_000, size.sqrt()) as u32))).method(super::PAPER)
}

struct Sieve(u32);

impl Filter for Sieve {
    type Item = u32;
    type Out = u32;

    fn item(&mut self, number: u32, cx: &mut Context<Self>) -> Outcome {
        if !number.is_multiple_of(self.0) {
            cx.pass(number);
        }
        Ok(Step::Next)
    }

    fn batch(&mut self, run: Run<u32>) {
        run.retain(|number| !number.is_multiple_of(self.0));
    }
}

struct Below(u32);

impl Workload for Below {
    type Answer = Vec<u32>;

    fn input(&self) -> String {
        format!("numbers below {}", self.0)
    }

    /// The same divisions in a plain loop. It measures the engine, and is no good way to find primes.
    fn sequential(&self, _: &mut Trial) -> Result<Vec<u32>> {
        let mut primes = Vec::new();
        for number in 2..self.0 {
            if !primes.iter().any(|&prime| number.is_multiple_of(prime)) {
                primes.push(number);
            }
        }
        Ok(primes)
    }

    fn parallel(&self, trial: &mut Trial) -> Result<Vec<u32>> {
        let generator = layers::generator(|prime, cx: &mut Spawner<Sieve>| {
            cx.spawn(Sieve(prime));
            cx.emit(prime);
            Ok(Step::Next)
        });
        let pipeline = Pipeline::new(Pipe::new(generator).named("sieve")).config(trial.config());
        let (control, primes) = pipeline.run(2..self.0, |all| (all.control(), all.collect()))?;
        trial.record(control.stats(), control.trace());
        Ok(primes)
    }
}
