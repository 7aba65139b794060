//! The harness's runner and chart, for a benchmark of your own.

use crate::Result;
use crate::measure::report::{Plot, svg_here};
pub use crate::measure::runs::Spread;
use crate::measure::runs::interleave;

/// Runs the cases in rounds, each of which starts one case further on, and gives what each has measured.
/// A case sits out a round if `run` gives none. Progress goes to standard error.
pub fn take_turns<Case, T>(
    title: &str,
    cases: &[Case],
    rounds: usize,
    mut run: impl FnMut(&Case) -> Option<T>,
) -> Vec<Vec<T>> {
    let outcomes = interleave(title, cases, rounds, |case| Ok(Ok(run(case))));
    let samples = outcomes.into_iter().flatten().flatten();
    samples.map(|samples| samples.into_iter().flatten().collect()).collect()
}

/// An SVG chart with a row for each name, and in it a dot for each contender's ratio.
///
/// # Errors
///
/// If the chart cannot be laid out.
pub fn ratio_chart(title: &str, rows: &[(String, Vec<(String, Spread)>)]) -> Result<String> {
    let mut plot = Plot::of_ratios(title, rows.iter().rev().map(|(name, _)| name));
    for ((_, ratios), y) in rows.iter().zip((0..rows.len()).rev()) {
        ratios.iter().for_each(|(contender, ratio)| plot.add(contender, *ratio, y as f64));
    }
    svg_here(&plot)
}
