//! Runs the contenders of each comparison in turn, and prints their medians as Markdown tables.

mod table;

use std::cell::Cell;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use dynpipe_bench::{Comparison, Size, comparisons};
use dynpipe_perf::race;

const USAGE: &str = "\
usage: dynpipe-bench [OPTION]... [NAME]...

Runs the comparisons whose names hold any NAME, or all of them.

  --rounds N       runs of each contender [5]
  --budget SECONDS a contender that has taken this long sits out the other rounds [20]
  --only TEXT      beside the first, only contenders whose names hold TEXT (repeatable)
  --skip TEXT      no contender, but for the first, whose name holds TEXT (repeatable)
  --chart FILE     also draw the ratios, as SVG
  --quick          one run each on tiny inputs, which checks the answers and measures nothing
  --list           name the comparisons and their contenders, and run nothing";

struct Options {
    names: Vec<String>,
    only: Vec<String>,
    skip: Vec<String>,
    rounds: usize,
    budget: Duration,
    size: Size,
    lists: bool,
    chart: Option<PathBuf>,
}

impl Options {
    fn parse(mut arguments: impl Iterator<Item = String>) -> Option<Self> {
        let (names, only, skip, budget) = (vec![], vec![], vec![], Duration::from_secs(20));
        let mut options = Self {
            names,
            only,
            skip,
            rounds: 5,
            budget,
            size: Size::Full,
            lists: false,
            chart: None,
        };
        while let Some(argument) = arguments.next() {
            match argument.as_str() {
                "--rounds" => options.rounds = arguments.next()?.parse().ok().filter(|&n| n > 0)?,
                "--budget" => {
                    options.budget =
                        Duration::try_from_secs_f64(arguments.next()?.parse().ok()?).ok()?;
                }
                "--only" => options.only.push(arguments.next()?),
                "--skip" => options.skip.push(arguments.next()?),
                "--quick" => (options.size, options.rounds) = (Size::Tiny, 1),
                "--chart" => options.chart = Some(arguments.next()?.into()),
                "--list" => options.lists = true,
                _ if argument.starts_with('-') => return None,
                _ => options.names.push(argument),
            }
        }
        Some(options)
    }

    fn select(&self) -> Vec<Comparison> {
        let holds = |name: &str, texts: &[String]| texts.iter().any(|text| name.contains(text));
        let mut selected = comparisons(self.size);
        selected.retain(|comparison| self.names.is_empty() || holds(&comparison.name, &self.names));
        for comparison in &mut selected {
            let mut is_first = true;
            comparison.contenders.retain(|contender| {
                let is_wanted = self.only.is_empty() || holds(&contender.name, &self.only);
                std::mem::take(&mut is_first) || (is_wanted && !holds(&contender.name, &self.skip))
            });
        }
        selected
    }

    /// The seconds of each contender's runs.
    fn race(&self, comparison: &Comparison) -> Vec<Vec<f64>> {
        let cases = Vec::from_iter(comparison.contenders.iter().map(|it| (it, Cell::new(None))));
        race::take_turns(&comparison.name, &cases, self.rounds, |(contender, spent)| {
            let start = (spent.get() < Some(self.budget)).then(Instant::now)?;
            let time = comparison.measure(contender);
            // The first run may also make the input, which is not its fault.
            spent.set(Some(spent.get().map_or(time, |spent| spent + start.elapsed())));
            Some(time.as_secs_f64())
        })
    }
}

fn main() -> io::Result<ExitCode> {
    let Some(options) = Options::parse(std::env::args().skip(1)) else {
        eprintln!("{USAGE}");
        return Ok(ExitCode::from(2));
    };
    let selected = options.select();
    if selected.is_empty() {
        eprintln!("no comparison has such a name; see --list");
        return Ok(ExitCode::from(2));
    }
    if cfg!(debug_assertions) && options.size == Size::Full && !options.lists {
        eprintln!("warning: this is a debug build, so its times mean nothing");
    }
    let (mut out, mut groups) = (io::stdout(), Vec::new());
    for comparison in selected {
        if options.lists {
            let names: Vec<_> = comparison.contenders.iter().map(|each| &each.name[..]).collect();
            writeln!(out, "{}: {}", comparison.name, names.join("; "))?;
        } else {
            let ratios = table::write(&mut out, &comparison, options.race(&comparison))?;
            let names = comparison.contenders.iter().map(|each| each.name.clone());
            let ratios = names.zip(ratios).skip(1).collect();
            groups.push((comparison.name.replace("/file/", ", "), ratios));
        }
    }
    if let Some(path) = &options.chart {
        let title = "Each program's time over dynpipe's: above 1, dynpipe is faster";
        std::fs::write(path, race::ratio_chart(title, &groups).map_err(io::Error::other)?)?;
    }
    Ok(ExitCode::SUCCESS)
}
