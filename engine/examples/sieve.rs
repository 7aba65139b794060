//! The sieve of Eratosthenes: each prime becomes a filter that drops its multiples.
//!
//! `cargo run --release -p dynpipe --example sieve -- 1000000`

use dynpipe::{Context, Fault, Filter, Generator, Outcome, Pipeline, Run, Spawner, Step};

struct Multiples(u32);

impl Filter for Multiples {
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

struct Primes {
    limit: u32,
}

impl Generator for Primes {
    type Filter = Multiples;

    fn item(&mut self, prime: u32, cx: &mut Spawner<Multiples>) -> Outcome {
        // A larger prime would drop nothing that a smaller one has not.
        if prime <= self.limit.isqrt() {
            cx.spawn(Multiples(prime));
        }
        cx.emit(prime);
        Ok(Step::Next)
    }
}

fn is_prime(number: u32) -> bool {
    (2..=number.isqrt()).all(|divisor| !number.is_multiple_of(divisor))
}

fn main() -> Result<(), Fault> {
    let limit = std::env::args().nth(1).map_or(Ok(200_000), |limit| limit.parse())?;
    let (primes, control) = Pipeline::new(Primes { limit })
        .run(2..=limit, |primes| (primes.collect::<Vec<_>>(), primes.control()))?;

    let first = Vec::from_iter((2..=limit).filter(|&number| is_prime(number)).take(20_000));
    assert!(primes.starts_with(&first));
    let filters = control.stats().filters_spawned;
    println!("{} primes up to {limit}, found by {filters} filters", primes.len());
    Ok(())
}
