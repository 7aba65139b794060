//! The flags that say how much memory a job may take, and where the rest goes.

use std::path::PathBuf;

use clap::Args;
use dynpipe_algos::{Runner, free_memory};

use crate::memory;

#[derive(Args, Default)]
#[command(next_help_heading = "Memory")]
pub(crate) struct MemoryFlags {
    /// What the job may hold, such as 512M or 8G; the rest goes to disk [default: most of what is free]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    host_memory: Option<u64>,

    /// The folder for that [default: the system's, unless it lies in memory]
    #[arg(long, value_name = "DIR", value_parser = parse_folder)]
    temp_dir: Option<PathBuf>,
}

impl MemoryFlags {
    pub(crate) fn limit(&self, runner: Runner) -> Runner {
        let runner = self.host_memory.into_iter().fold(runner, Runner::memory);
        self.temp_dir.iter().fold(runner, Runner::temp_dir)
    }

    /// Does a job whose runner has been [limited](Self::limit). Freed memory must not exceed the budget either.
    pub(crate) fn keep<T>(&self, job: impl FnOnce() -> T) -> T {
        if self.host_memory.is_some() {
            memory::HEAP.be_frugal();
        }
        memory::kept_within(|| self.host_memory.or_else(|| Some(free_memory()? / 2)), job)
    }
}

/// Otherwise a mistake would show only once memory is full.
fn parse_folder(text: &str) -> Result<PathBuf, String> {
    tempfile::tempfile_in(text)
        .map(|_| text.into())
        .map_err(|it| format!("no file can be made there: {}", it.kind()))
}

fn parse_size(text: &str) -> Result<u64, &'static str> {
    let text = text.to_ascii_uppercase();
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let prefix = unit.strip_suffix("IB").or(unit.strip_suffix('B')).unwrap_or(unit);
    let power = ["", "K", "M", "G", "T"].iter().position(|known| *known == prefix);
    let bytes = number.trim().parse::<f64>().ok().zip(power);
    let bytes = bytes.map(|(number, power)| (number * 1024_f64.powi(power as i32)) as u64);
    bytes.filter(|&bytes| bytes > 0).ok_or("expected a size such as 512M or 8G")
}

#[test]
fn sizes_are_bytes_or_binary_multiples() {
    let sizes = ["100", "2k", "3MB", "1.5GiB", "1 T"].map(|size| parse_size(size).unwrap());
    assert_eq!(sizes, [100, 2 << 10, 3 << 20, 3 << 29, 1 << 40]);
    for wrong in ["", "0", "-1M", "G", "1X", "1e3", "inf"] {
        assert!(parse_size(wrong).is_err(), "{wrong}");
    }
}
