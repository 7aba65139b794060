//! Repeating measurements, and summing them up.

use std::fmt;
use std::io::{self, IsTerminal};
use std::time::Duration;

use crate::Result;

/// Why a run was given up.
#[derive(Clone, Debug)]
pub(crate) enum Limit {
    Time(Duration),
    #[cfg(feature = "harness")]
    Size(String),
}

pub(crate) type Limited<T> = std::result::Result<T, Limit>;

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Time(limit) => write!(f, "too slow: over {} s", limit.as_secs_f64()),
            #[cfg(feature = "harness")]
            Self::Size(why) => write!(f, "too large: {why}"),
        }
    }
}

pub(crate) fn status<T>(outcome: &Limited<T>) -> String {
    outcome.as_ref().map_or_else(Limit::to_string, |_| "ok".into())
}

/// Runs the cases in rounds, so that a drift in the machine's speed touches them all alike. A case
/// that meets a limit is not tried again.
pub(crate) fn interleave<Case, T>(
    title: &str,
    cases: &[Case],
    runs: usize,
    mut run: impl FnMut(&Case) -> Result<Limited<T>>,
) -> Result<Vec<Limited<Vec<T>>>> {
    let mut outcomes: Vec<_> = cases.iter().map(|_| Ok(Vec::new())).collect();
    let is_terminal = io::stderr().is_terminal();
    for round in 0..runs {
        for step in 0..cases.len() {
            if is_terminal {
                let (done, all) = (round * cases.len() + step, runs * cases.len());
                eprint!("\r{title}: {done} of {all} runs done");
            } else if step == 0 {
                eprintln!("{title}: round {} of {runs}", round + 1);
            }
            let index = (step + round) % cases.len();
            if let Ok(samples) = &mut outcomes[index] {
                match run(&cases[index])? {
                    Ok(sample) => samples.push(sample),
                    Err(limit) => outcomes[index] = Err(limit),
                }
            }
        }
    }
    if is_terminal {
        eprintln!("\r{title}: done\x1b[K");
    }
    Ok(outcomes)
}

/// What repeated measurements come to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spread {
    /// The middle one, or the mean of the two in the middle.
    pub median: f64,
    /// The least.
    pub min: f64,
    /// The most.
    pub max: f64,
}

impl Spread {
    /// Of no samples, all three are NaN.
    pub fn of(samples: impl IntoIterator<Item = f64>) -> Self {
        let mut sorted: Vec<_> = samples.into_iter().collect();
        sorted.sort_by(f64::total_cmp);
        let Some(last) = sorted.len().checked_sub(1) else { return f64::NAN.into() };
        let median = sorted[last / 2].midpoint(sorted[last.div_ceil(2)]);
        Self { median, min: sorted[0], max: sorted[last] }
    }

    /// For the columns median, min and max of a table.
    pub(crate) fn cells(self) -> [f64; 3] {
        [self.median, self.min, self.max]
    }
}

impl From<f64> for Spread {
    fn from(value: f64) -> Self {
        Self { median: value, min: value, max: value }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_median_of_an_even_count_lies_between_two() {
        assert_eq!(Spread::of([9.0, 1.0, 2.0]), Spread { median: 2.0, min: 1.0, max: 9.0 });
        assert_eq!(Spread::of([9.0, 1.0, 2.0, 4.0]).median, 3.0);
    }

    #[test]
    fn cases_take_turns_and_one_at_a_limit_drops_out() {
        let mut order = String::new();
        let outcomes = interleave("", &['a', 'b', 'c'], 3, |&case| {
            order.push(case);
            Ok(if case == 'b' { Err(Limit::Time(Duration::from_secs(2))) } else { Ok(()) })
        });
        assert_eq!(order, "abccaca");
        assert_eq!(status(&outcomes.unwrap()[1]), "too slow: over 2 s");
    }
}
