//! The measurements of one comparison as Markdown.

use std::io::{self, Write};
use std::time::Duration;

use dynpipe_bench::Comparison;
use dynpipe_perf::race::Spread;

/// `times` are in seconds. Also gives each contender's times over the first's median.
pub(crate) fn write(
    out: &mut impl Write,
    comparison: &Comparison,
    times: &[Vec<f64>],
) -> io::Result<Vec<Spread>> {
    writeln!(out, "### {}\n\n{}\n", comparison.name, comparison.about)?;
    writeln!(out, "| contender | median | range | runs | rate | time over the first's |")?;
    writeln!(out, "| --- | ---: | ---: | ---: | ---: | ---: |")?;
    let first = Spread::of(times[0].clone()).median;
    for (contender, times) in comparison.contenders.iter().zip(times) {
        let Spread { median, min, max } = Spread::of(times.clone());
        let ratio = median / first;
        let rate = comparison
            .items
            .map(|items| figure(items as f64 / median / 1e6) + " M/s")
            .unwrap_or_default();
        let [median, min, max] = [median, min, max].map(Duration::from_secs_f64);
        let (name, runs, ratio) = (&contender.name, times.len(), figure(ratio));
        let times = format!("{median:.2?} | {min:.2?} to {max:.2?}");
        writeln!(out, "| {name} | {times} | {runs} | {rate} | {ratio}× |")?;
    }
    writeln!(out)?;
    Ok(times.iter().map(|times| Spread::of(times.iter().map(|it| it / first))).collect())
}

/// Three significant digits, or all those before the point.
fn figure(value: f64) -> String {
    let decimals = (2.0 - value.log10().floor()).clamp(0.0, 4.0) as usize;
    format!("{value:.decimals$}")
}
