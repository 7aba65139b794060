//! Runs the contenders of each comparison in turn, and prints their medians as Markdown tables.

mod table;

use std::cell::Cell;
use std::io::{self, Write};
use std::num::NonZero;
use std::path::PathBuf;
use std::time::Instant;

use clap::error::ErrorKind;
use clap::{CommandFactory, Parser};
use dynpipe_bench::{Comparison, Size, comparisons};
use dynpipe_perf::race;

#[derive(Parser)]
#[command(about)]
struct Options {
    /// Only the comparisons whose names hold any of these
    names: Vec<String>,
    /// Runs of each contender
    #[arg(long, value_name = "N", default_value = "5", default_value_if("quick", "true", "1"))]
    rounds: NonZero<usize>,
    /// A contender that has taken this long sits out the other rounds
    #[arg(long, value_name = "SECONDS", default_value_t = 20.0)]
    budget: f64,
    /// Beside the first, only the contenders whose names hold this
    #[arg(long, value_name = "TEXT")]
    only: Vec<String>,
    /// No contender, but for the first, whose name holds this
    #[arg(long, value_name = "TEXT")]
    skip: Vec<String>,
    /// Also draw the ratios, as SVG
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
    /// One run each on tiny inputs, which checks the answers and measures nothing
    #[arg(long)]
    quick: bool,
    /// Name the comparisons and their contenders, and run nothing
    #[arg(long)]
    list: bool,
}

impl Options {
    fn select(&self) -> Vec<Comparison> {
        let holds = |name: &str, texts: &[String]| texts.iter().any(|text| name.contains(text));
        let is_wanted = |name: &str| self.only.is_empty() || holds(name, &self.only);
        let mut selected = comparisons(if self.quick { Size::Tiny } else { Size::Full });
        selected.retain(|comparison| self.names.is_empty() || holds(&comparison.name, &self.names));
        for Comparison { contenders, .. } in &mut selected {
            let others = contenders.split_off(1).into_iter();
            contenders
                .extend(others.filter(|it| is_wanted(&it.name) && !holds(&it.name, &self.skip)));
        }
        selected
    }

    /// The seconds of each contender's runs.
    fn race(&self, comparison: &Comparison) -> Vec<Vec<f64>> {
        let cases = Vec::from_iter(comparison.contenders.iter().map(|it| (it, Cell::new(None))));
        race::take_turns(&comparison.name, &cases, self.rounds.get(), |(contender, spent)| {
            let start = (spent.get() < Some(self.budget)).then(Instant::now)?;
            let time = comparison.measure(contender).as_secs_f64();
            // The first run may also make the input, which is not its fault.
            spent
                .set(Some(spent.get().map_or(time, |spent| spent + start.elapsed().as_secs_f64())));
            Some(time)
        })
    }
}

fn main() -> Result<(), dynpipe::Fault> {
    let options = Options::parse();
    let selected = options.select();
    if selected.is_empty() {
        let message = "no comparison has such a name; see --list";
        Options::command().error(ErrorKind::InvalidValue, message).exit();
    }
    if cfg!(debug_assertions) && !options.quick && !options.list {
        eprintln!("warning: this is a debug build, so its times mean nothing");
    }
    let (mut out, mut groups) = (io::stdout(), Vec::new());
    for comparison in selected {
        let names = Vec::from_iter(comparison.contenders.iter().map(|each| each.name.clone()));
        if options.list {
            writeln!(out, "{}: {}", comparison.name, names.join("; "))?;
        } else {
            let ratios = table::write(&mut out, &comparison, &options.race(&comparison))?;
            let ratios = names.into_iter().zip(ratios).skip(1).collect();
            groups.push((comparison.name.replace("/file/", ", "), ratios));
        }
    }
    if let Some(path) = &options.chart {
        let title = "Each program's time over dynpipe's: above 1, dynpipe is faster";
        std::fs::write(path, race::ratio_chart(title, &groups)?)?;
    }
    Ok(())
}
