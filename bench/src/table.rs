//! The measurements of one comparison as Markdown.

use std::io::{self, Write};
use std::time::Duration;

use dynpipe_bench::Comparison;

/// Also gives each contender's median over the first's.
pub(crate) fn write(
    out: &mut impl Write,
    comparison: &Comparison,
    mut times: Vec<Vec<Duration>>,
) -> io::Result<Vec<f64>> {
    times.iter_mut().for_each(|times| times.sort());
    writeln!(out, "### {}\n\n{}\n", comparison.name, comparison.about)?;
    writeln!(out, "| contender | median | range | runs | rate | time over the first's | target |")?;
    writeln!(out, "| --- | ---: | ---: | ---: | ---: | ---: | --- |")?;
    let first = median(&times[0]);
    for (contender, times) in comparison.contenders.iter().zip(&times) {
        let middle = median(times);
        let ratio = middle.div_duration_f64(first);
        let rate = comparison.items.map_or_else(String::new, |items| {
            format!("{} M/s", figure(items as f64 / middle.as_secs_f64() / 1e6))
        });
        let target = contender.target.map_or_else(String::new, |target| {
            format!("{}×, {}", figure(target), if ratio >= target { "met" } else { "**missed**" })
        });
        let [middle, least, most] = [middle, times[0], times[times.len() - 1]].map(time);
        let (name, runs, ratio) = (&contender.name, times.len(), figure(ratio));
        writeln!(
            out,
            "| {name} | {middle} | {least} to {most} | {runs} | {rate} | {ratio}× | {target} |"
        )?;
    }
    writeln!(out)?;
    Ok(times.iter().map(|times| median(times).div_duration_f64(first)).collect())
}

fn median(sorted: &[Duration]) -> Duration {
    (sorted[(sorted.len() - 1) / 2] + sorted[sorted.len() / 2]) / 2
}

fn time(time: Duration) -> String {
    let seconds = time.as_secs_f64();
    let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")];
    let (scale, unit) =
        units.into_iter().find(|(scale, _)| seconds >= *scale).unwrap_or((1e-9, "ns"));
    format!("{} {unit}", figure(seconds / scale))
}

/// Three significant digits, or all those before the point.
fn figure(value: f64) -> String {
    let decimals = (2.0 - value.log10().floor()).clamp(0.0, 4.0) as usize;
    format!("{value:.decimals$}")
}
