//! A confidence interval for the ratio of two times.
//!
//! It is Yuen's t interval on the logarithms. That is Welch's, with the extreme fifth of the runs at
//! each end trimmed, so that one disturbed run neither makes nor hides a difference.

use distrs::StudentsT;

use crate::measure::runs::Spread;

/// With fewer runs, trimming would leave too little to estimate the variance from.
const LEAST_RUNS_TO_TRIM: usize = 7;

struct Estimate {
    mean: f64,
    /// Of that mean.
    variance: f64,
    degrees_of_freedom: f64,
}

impl Estimate {
    fn of_logarithms(samples: &[f64]) -> Self {
        let mut logs = Vec::from_iter(samples.iter().map(|sample| sample.max(1e-12).ln()));
        logs.sort_by(f64::total_cmp);
        let trimmed = if logs.len() < LEAST_RUNS_TO_TRIM { 0 } else { logs.len() / 5 };
        let kept = &logs[trimmed..logs.len() - trimmed];
        let clamped = logs.iter().map(|log| log.clamp(kept[0], kept[kept.len() - 1]));
        let middle = clamped.clone().sum::<f64>() / logs.len() as f64;
        let squares: f64 = clamped.map(|log| (log - middle).powi(2)).sum();
        let count = kept.len() as f64;
        Self {
            mean: kept.iter().sum::<f64>() / count,
            variance: squares / (count * (count - 1.0)),
            degrees_of_freedom: count - 1.0,
        }
    }
}

/// `after` over `before`, in an interval that misses the true ratio with the probability `risk`.
/// Each side needs two runs.
pub(super) fn ratio(before: &[f64], after: &[f64], risk: f64) -> Option<Spread> {
    if before.len() < 2 || after.len() < 2 {
        return None;
    }
    let [a, b] = [before, after].map(Estimate::of_logarithms);
    let (difference, variance) = (b.mean - a.mean, a.variance + b.variance);
    let share = |side: &Estimate| side.variance.powi(2) / side.degrees_of_freedom;
    let margin = if variance > 1e-20 {
        StudentsT::ppf(1.0 - risk / 2.0, variance.powi(2) / (share(&a) + share(&b)))
            * variance.sqrt()
    } else {
        0.0
    };
    let [min, median, max] = [difference - margin, difference, difference + margin].map(f64::exp);
    Some(Spread { median, min, max })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The expected values are from SciPy's `ttest_ind(equal_var=False, trim=…)` on the logarithms.
    #[test]
    fn the_interval_is_that_of_scipy() {
        let before = [1.00, 1.04, 0.98, 1.01, 1.60, 0.99, 1.02];
        let after = [1.22, 1.19, 1.25, 1.18, 1.21, 1.31, 1.20];
        for (runs, expected) in [(4, [1.1493, 1.2549]), (7, [1.1553, 1.2456])] {
            let found = ratio(&before[..runs], &after[..runs], 0.05).unwrap();
            let error = (found.min - expected[0]).abs() + (found.max - expected[1]).abs();
            assert!(error < 1e-3, "{found:?}");
        }
    }

    #[test]
    fn one_run_gives_no_interval_and_equal_runs_a_point() {
        assert_eq!(ratio(&[1.0], &[1.0, 2.0], 0.05), None);
        assert_eq!(ratio(&[3.0, 3.0], &[3.0, 3.0], 0.05), Some(1.0.into()));
    }
}
