//! The options that every experiment has.

use std::iter;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::RangedU64ValueParser;
use clap::{Args, value_parser};
use dynpipe::Config;
use itertools::Itertools;

#[derive(Args)]
pub(crate) struct Common {
    /// Where to write. The report covers every experiment in this folder
    #[arg(long, value_name = "DIR", default_value = "perf-results")]
    pub(crate) out: PathBuf,
    /// A name for these results, such as `before` or `new-hash`
    #[arg(long, value_name = "TEXT")]
    pub(super) label: Option<String>,
    /// Smaller inputs, fewer runs and a shorter time limit: under a minute
    #[arg(long)]
    pub(crate) quick: bool,
    /// Runs of each case [default: 5, or 3 with --quick]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..))]
    runs: Option<u16>,
    /// A factor on the size of every generated input [default: 1, or 0.06 with --quick]
    #[arg(long, value_name = "FACTOR", value_parser = positive::<100>)]
    size: Option<f64>,
    /// The most workers, or for `scale` a list of counts such as 1,8,24 [default: all cores]
    #[arg(long, value_name = "N", value_delimiter = ',', value_parser = worker_count())]
    workers: Vec<usize>,
    /// A run that takes longer is reported as too slow [default: 60, or 1 with --quick]
    #[arg(long, value_name = "SECONDS", value_parser = positive::<1_000_000>)]
    time_limit: Option<f64>,
}

pub(super) fn worker_count() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=512)
}

pub(crate) fn positive<const MOST: u32>(text: &str) -> Result<f64, String> {
    let number = text.parse().ok().filter(|&number| number > 0.0 && number <= f64::from(MOST));
    number.ok_or(format!("expected a number above 0 and at most {MOST}"))
}

impl Common {
    pub(crate) fn runs(&self) -> usize {
        self.runs.map_or(if self.quick { 3 } else { 5 }, usize::from)
    }

    pub(crate) fn size(&self) -> f64 {
        self.size.unwrap_or(if self.quick { 0.06 } else { 1.0 })
    }

    pub(crate) fn workers(&self) -> usize {
        self.workers.iter().copied().max().unwrap_or_else(|| Config::new().parallelism())
    }

    pub(super) fn has_workers(&self) -> bool {
        !self.workers.is_empty()
    }

    /// The same for another process, but for `--quick`.
    #[cfg(feature = "harness")]
    pub(crate) fn flags(&self) -> Vec<std::ffi::OsString> {
        let values = [
            ("label", self.label.clone()),
            ("runs", self.runs.map(|it| it.to_string())),
            ("size", self.size.map(|it| it.to_string())),
            ("workers", self.has_workers().then(|| self.workers.iter().join(","))),
            ("time-limit", self.time_limit.map(|it| it.to_string())),
        ];
        let flags =
            values.into_iter().filter_map(|(name, it)| Some(format!("--{name}={}", it?).into()));
        flags.chain(["--out".into(), self.out.clone().into()]).collect()
    }

    /// The counts that were listed, or else the powers of two up to the most, and the most.
    pub(crate) fn worker_counts(&self, cores: usize) -> Vec<usize> {
        let mut counts = self.workers.clone();
        if counts.len() < 2 {
            let most = counts.pop().unwrap_or(cores);
            counts.extend(iter::successors(Some(1), |&n| (n < most).then(|| most.min(2 * n))));
        }
        counts.into_iter().sorted().dedup().collect()
    }

    pub(crate) fn time_limit(&self) -> Duration {
        Duration::from_secs_f64(self.time_limit.unwrap_or(if self.quick { 1.0 } else { 60.0 }))
    }
}

/// For a title, so that results on other cores are kept apart.
pub(super) fn describe_cores(cores: &[usize]) -> String {
    format!("cores {}", cores.iter().join(" "))
}

/// A warning, if there are more workers than cores.
pub(crate) fn too_many_workers(workers: usize, cores: usize) -> Option<String> {
    (workers > cores).then(|| {
        format!("There are more busy threads ({workers}) than cores ({cores}), so they took turns.")
    })
}

/// A count at this size, and at least 1.
pub(crate) fn scaled(count: u64, size: f64) -> u64 {
    ((count as f64 * size).round() as u64).max(1)
}
