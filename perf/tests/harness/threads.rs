//! A thread for each filter gives what the reference interpreter gives.

use dynpipe::{Context, Filter, Generator, Mark, Outcome, Spawner, Step, Token, reference};
use dynpipe_perf::{Error, ThreadPerFilter};

const POISON: u64 = 1000;

/// Counts the repeats of its value, and dies at the third.
struct Tally(u64, u64);

impl Filter for Tally {
    type Item = u64;
    type Out = (u64, u64);

    fn item(&mut self, value: u64, cx: &mut Context<Self>) -> Outcome {
        if value == POISON {
            return Err("poison".into());
        }
        if value != self.0 {
            cx.pass(value);
            return Ok(Step::Next);
        }
        self.1 += 1;
        cx.emit((self.0, self.1));
        Ok(if self.1 == 3 { Step::Die } else { Step::Next })
    }

    fn mark(&mut self, _: Mark, cx: &mut Context<Self>) -> Outcome {
        cx.emit((self.0, 10 + self.1));
        Ok(Step::Next)
    }

    fn keys(value: &u64) -> impl IntoIterator<Item = u64> {
        (value % 2 == 1).then_some(*value)
    }
}

struct Tallies;

impl Generator for Tallies {
    type Filter = Tally;

    fn item(&mut self, value: u64, cx: &mut Spawner<Tally>) -> Outcome {
        cx.spawn_watching(Tally(value, 0), [value]);
        cx.emit((value, 0));
        Ok(Step::Next)
    }
}

#[test]
fn results_and_errors_come_in_the_order_of_the_reference() {
    for seed in 0..6 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut input: Vec<_> = (0..600).map(|_| rng.u64(..30)).collect();
        if seed % 2 == 1 {
            input[300] = POISON;
        }
        let (expected, ending) = reference::run(Tallies, input.clone());
        let (mut results, input) = (Vec::new(), input.into_iter().map(Token::Item));
        let outcome = ThreadPerFilter::new().run(Tallies, input, |result| results.push(result));
        assert_eq!(results, expected, "seed {seed}");
        assert_eq!(matches!(outcome, Err(Error::Stage(_))), ending.is_err());
    }
}

#[test]
fn an_endless_pipe_stops_at_the_limit() {
    let outcome =
        ThreadPerFilter::new().most_filters(20).run(Tallies, (0..).map(Token::Item), drop);
    assert!(matches!(outcome, Err(Error::TooLong(20))));
}
