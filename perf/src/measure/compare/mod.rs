//! The times of one result folder over those of another.

mod cases;
mod interval;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Args;

use self::cases::ComparedResults;
use super::flamegraph::folded;
use super::host::{self, Machine};
use super::latency::CONFIGURED;
use super::options::positive;
use super::report::{Folder, Plot, ReportPart, ReportTable, row};
use super::runs::Spread;
use crate::Result;

/// The chance that any interval of a comparison misses its true ratio.
const RISK: f64 = 0.05;
const SLOWER: &str = "slower";

#[derive(Args)]
pub(crate) struct Options {
    /// The result folder to start from
    #[arg(value_name = "A")]
    before: PathBuf,
    /// The one to judge
    #[arg(value_name = "B")]
    after: PathBuf,
    /// Where to write
    #[arg(long, value_name = "DIR", default_value = "perf-results")]
    out: PathBuf,
    /// A smaller change is not reported, however certain it is
    #[arg(long, value_name = "PERCENT", default_value_t = 10.0, value_parser = positive::<10_000>)]
    threshold: f64,
    /// Exit with 1 if any case is slower
    #[arg(long)]
    fail_on_regression: bool,
}

pub(super) fn run(options: &Options) -> Result<ExitCode> {
    let (before, after) =
        (ComparedResults::read(&options.before)?, ComparedResults::read(&options.after)?);
    let pairs = Vec::from_iter(after.cases.iter().filter_map(|b| Some((before.find(b)?, b))));
    let (old, mut profiles) = (before.profiles(), after.profiles());
    profiles.retain(|subject, _| old.contains_key(subject));
    if pairs.is_empty() && profiles.is_empty() {
        let (a, b) = (options.before.display(), options.after.display());
        let advice = "use the same jobs and --size";
        return Err(format!("{a} and {b} have no case in common; {advice}").into());
    }
    let folder = Folder::open(&options.out, "compare")?;
    let (a_name, b_name) = (name(&options.before, &before), name(&options.after, &after));
    let title = format!("Time of {b_name} over {a_name}");
    let mut part = ReportPart::about(&title);
    explain(&mut part, [&before, &after], pairs.len(), options.threshold);

    let columns = "experiment,subject,case,a_median,b_median,unit,ratio,low,high,verdict";
    let mut table = ReportTable::new("ratios", &title, columns);
    let mut has_regression = false;
    for (group, number) in pairs.chunk_by(|x, y| x.1.subject == y.1.subject).zip(1..) {
        let caption = "whiskers are confidence intervals, cut off at tenfold";
        let mut plot = Plot::of_ratios(&title, group.iter().rev().map(|(_, b)| &b.setting))
            .caption(&format!("{}; {caption}", group[0].1.subject));
        for (&(a, b), y) in group.iter().zip((0..group.len()).rev()) {
            let ratio = interval::ratio(&a.samples, &b.samples, RISK / pairs.len() as f64);
            let verdict = verdict(&a.samples, &b.samples, ratio, 1.0 + options.threshold / 100.0);
            has_regression |= verdict == SLOWER;
            let medians = [a, b].map(|side| Spread::of(side.samples.clone()).median);
            let interval = ratio.unwrap_or(f64::NAN.into()).cells();
            row!(table, b.experiment, b.subject, b.setting, medians, b.unit, interval, verdict);
            match ratio {
                Some(Spread { median, min, max }) => {
                    let (min, max) = (min.max(median / 10.0), max.min(median * 10.0));
                    plot.add("ratio", Spread { median, min, max }, y as f64);
                }
                None if b.samples.is_empty() => plot.over_limit("ratio", y as f64),
                None => {}
            }
        }
        part.plot(&format!("ratios-{number}"), plot);
    }
    if !pairs.is_empty() {
        part.table(table);
    }
    for (subject, new) in profiles {
        let title = format!(
            "{subject} in {b_name}: a red frame's own time is longer than in {a_name}, a blue one's shorter"
        );
        folded::add_difference(&mut part, title, &old[&subject], &new);
    }
    part.describe_run(Machine::this(&host::commit_of_working_directory()), None);
    let hosts =
        BTreeSet::from_iter(before.parts.iter().chain(&after.parts).map(|it| it.machine.name()));
    part.draw(format!("Measured on {}.", Vec::from_iter(hosts).join(", and on ")))?;
    folder.add(part)?;
    println!("{}", folder.report().display());
    Ok(ExitCode::from(u8::from(has_regression && options.fail_on_regression)))
}

/// A case without samples has passed a limit.
fn verdict(before: &[f64], after: &[f64], ratio: Option<Spread>, threshold: f64) -> &'static str {
    match (before, after, ratio) {
        ([], [], _) => "both over the limit",
        (_, [], _) => SLOWER,
        ([], _, _) => "faster",
        (.., None) => "too few runs",
        (.., Some(ratio)) if ratio.min > 1.0 && ratio.median > threshold => SLOWER,
        (.., Some(ratio)) if ratio.max < 1.0 && ratio.median < 1.0 / threshold => "faster",
        _ => "no clear change",
    }
}

fn name(folder: &Path, results: &ComparedResults) -> String {
    let labels = BTreeSet::from_iter(results.parts.iter().map(|part| part.label.as_deref()));
    match Vec::from_iter(labels)[..] {
        [Some(label)] => label.into(),
        _ => folder.display().to_string(),
    }
}

fn explain(part: &mut ReportPart, sides: [&ComparedResults; 2], pairs: usize, threshold: f64) {
    part.note(format!(
        "A ratio above 1 is a slowdown. With {}% confidence, all {pairs} intervals hold their true \
         ratio. A case is slower or faster if its interval leaves out 1 and it changed by over \
         {threshold}%. More runs give narrower intervals.",
        100.0 * (1.0 - RISK)
    ));
    for (name, side) in ["A", "B"].into_iter().zip(sides) {
        let machines = BTreeSet::from_iter(side.parts.iter().map(|it| it.machine.describe()));
        machines.iter().for_each(|machine| part.note(format!("{name}: {machine}")));
        let warnings = BTreeSet::from_iter(side.parts.iter().flat_map(|it| &it.warnings));
        part.warn(warnings.into_iter().map(|warning| format!("{name}: {warning}")));
        if side.cases.iter().any(|case| case.is_summary) {
            part.warn([format!(
                "{name} has no raw samples, so its least, median and most stand for them."
            )]);
        }
        if side.cases.len() > pairs {
            part.warn([format!("{} case(s) are only in {name}.", side.cases.len() - pairs)]);
        }
    }
    let has_migration = |side: &ComparedResults| {
        let mut latencies = side.cases.iter().filter(|it| it.experiment == "latency").peekable();
        latencies.peek().is_some().then(|| latencies.any(|it| it.setting.starts_with(CONFIGURED)))
    };
    if has_migration(sides[0]).zip(has_migration(sides[1])).is_some_and(|(a, b)| a != b) {
        part.warn([
            "One side's latencies are from a release that measured them without migration.".into(),
        ]);
    }
    let machines = sides.iter().flat_map(|side| &side.parts).map(|it| &it.machine);
    if BTreeSet::from_iter(machines.map(|it| (&it.processor, it.cores))).len() > 1 {
        part.warn(["The results come from different machines.".into()]);
    }
}
