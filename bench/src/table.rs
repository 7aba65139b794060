//! The measurements of one comparison as Markdown.

use std::io::{self, Write};

use dynpipe_bench::Comparison;
use dynpipe_perf::race::Spread;

/// `times` are in seconds. Also gives each contender's times over the first's median.
pub(crate) fn write(
    out: &mut impl Write,
    comparison: &Comparison,
    times: Vec<Vec<f64>>,
) -> io::Result<Vec<Spread>> {
    writeln!(out, "### {}\n\n{}\n", comparison.name, comparison.about)?;
    writeln!(out, "| contender | median | range | runs | rate | time over the first's | target |")?;
    writeln!(out, "| --- | ---: | ---: | ---: | ---: | ---: | --- |")?;
    let first = Spread::of(times[0].clone()).median;
    for (contender, times) in comparison.contenders.iter().zip(&times) {
        let Spread { median, min, max } = Spread::of(times.clone());
        let ratio = median / first;
        let rate = comparison.items.map_or_else(String::new, |items| {
            format!("{} M/s", figure(items as f64 / median / 1e6))
        });
        let target = contender.target.map_or_else(String::new, |target| {
            format!("{}×, {}", figure(target), if ratio >= target { "met" } else { "**missed**" })
        });
        let [middle, least, most] = [median, min, max].map(time);
        let (name, runs, ratio) = (&contender.name, times.len(), figure(ratio));
        writeln!(
            out,
            "| {name} | {middle} | {least} to {most} | {runs} | {rate} | {ratio}× | {target} |"
        )?;
    }
    writeln!(out)?;
    Ok(times.iter().map(|times| Spread::of(times.iter().map(|it| it / first))).collect())
}

fn time(seconds: f64) -> String {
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
