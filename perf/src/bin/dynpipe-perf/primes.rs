//! The prime sieve: a pipe without keys that grows all the time, and so has to be balanced.

use dynpipe::{Context, Filter, Generator, Outcome, Run, Spawner, Step};

pub(crate) struct Sieve(u32);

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

pub(crate) struct Primes;

impl Generator for Primes {
    type Filter = Sieve;

    fn item(&mut self, prime: u32, cx: &mut Spawner<Sieve>) -> Outcome {
        cx.spawn(Sieve(prime));
        cx.emit(prime);
        Ok(Step::Next)
    }
}

/// The same divisions in a plain loop. It is a measure of the engine, not a good way to find primes.
pub(crate) fn sequential(below: u32) -> Vec<u32> {
    let mut primes = Vec::new();
    for number in 2..below {
        if !primes.iter().any(|&prime| number.is_multiple_of(prime)) {
            primes.push(number);
        }
    }
    primes
}
