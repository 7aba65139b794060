//! The harness's runner and chart, for a benchmark of your own.

use crate::Result;
use crate::measure::report::{Axis, Plot, Style, svg_here};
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
    let names = Axis::names("", rows.iter().rev().map(|(name, _)| name));
    let mut plot = Plot::new(title, Axis::log("ratio of times"), names, Style::Dots);
    plot.guide("level", [(1.0, -0.5), (1.0, rows.len() as f64 - 0.5)]);
    for ((_, ratios), y) in rows.iter().zip((0..rows.len()).rev()) {
        ratios.iter().for_each(|(contender, ratio)| plot.add(contender, *ratio, y as f64));
    }
    svg_here(&plot)
}
