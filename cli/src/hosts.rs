//! `triangles` and `dedup` over several hosts.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io, process, thread};

use clap::Args;
use dynpipe_cluster::{Cluster, ErrorKind, Finished};

use crate::engine::{Engine, Method};
use crate::failure::{Failure, in_file, warn};
use crate::output::{Outputs, Request};
use crate::reading::GraphFiles;
use crate::source::Source;
use crate::summary::Summary;

/// Long enough for a failed run to return by itself, which takes at most two seconds.
const STALL: Duration = Duration::from_secs(4);

#[derive(Args)]
#[group(skip)]
#[command(next_help_heading = "Several hosts (start the same command on each)")]
pub(crate) struct Hosts {
    /// The hosts, one address:port a line; the first reads the input and prints the answer
    #[arg(long, value_name = "FILE", requires = "host_index", conflicts_with = "trace")]
    hosts: Option<PathBuf>,

    /// Which of them this is, from 0
    #[arg(long, value_name = "I", requires = "hosts")]
    host_index: Option<usize>,

    /// The secret that hosts prove to each other; required unless every address is loopback
    #[arg(long, value_name = "FILE", requires = "hosts")]
    secret_file: Option<PathBuf>,

    /// The budget for this host's filters, such as 512M or 8G
    #[arg(long, value_name = "SIZE", requires = "hosts", value_parser = parse_size)]
    host_memory: Option<u64>,

    /// How long to wait for the other hosts at the start [default: 10]
    #[arg(long, value_name = "SECONDS", requires = "hosts", value_parser = clap::value_parser!(u32).range(1..))]
    host_wait: Option<u32>,
}

/// This process as one of the hosts.
pub(crate) struct Host {
    cluster: Cluster,
    is_first: bool,
    shows_stats: bool,
}

impl Hosts {
    /// None without `--hosts`.
    pub(crate) fn host(&self, engine: &Engine) -> Result<Option<Host>, Failure> {
        let (Some(list), Some(index)) = (&self.hosts, self.host_index) else { return Ok(None) };
        if engine.method != Method::Pipe {
            return Err(Failure::WrongCall("only `--method pipe` runs on several hosts".into()));
        }
        let text = fs::read_to_string(list).map_err(|error| in_file(list.display(), error))?;
        let mut cluster = Cluster::new(addresses(&text), index)
            .map_err(|error| Failure::WrongCall(format!("{}: {error}", list.display())))?
            .config(engine.placement.config())
            .on_failure(exit_if_stalled);
        match &self.secret_file {
            Some(path) => cluster = cluster.secret(read_secret(path)?),
            None if cluster.needs_secret() => {
                let message = "--secret-file is required unless every address is loopback";
                return Err(Failure::WrongCall(message.into()));
            }
            None => {}
        }
        let cluster = self.host_memory.into_iter().fold(cluster, Cluster::memory);
        let patience = self.host_wait.map(|seconds| Duration::from_secs(seconds.into()));
        let cluster = patience.into_iter().fold(cluster, Cluster::patience);
        Ok(Some(Host { cluster, is_first: index == 0, shows_stats: engine.stats }))
    }
}

impl Host {
    pub(crate) fn triangles(self, graph: &GraphFiles, as_json: bool) -> Result<(), Failure> {
        let finished = self.cluster.triangles(graph.inputs(), &graph.options()?)?;
        let Some(found) = &finished.answer else { return self.tell_stats(&finished, as_json) };
        let summary = Summary::default()
            .with("vertices", found.vertices)
            .with("edges_read", found.report.edges_read)
            .with("edges", found.edges)
            .with("triangles", found.triangles)
            .with("transitivity", found.transitivity)
            .with_report(&found.report);
        Outputs::default().finish(self.with_stats(summary, &finished), as_json)
    }

    pub(crate) fn dedup(self, files: &[PathBuf], as_json: bool) -> Result<(), Failure> {
        // The files need not exist on the other hosts.
        let (inputs, origins) =
            if self.is_first { Source::all(files)? } else { Default::default() };
        let (_, [Some(stdout)]) = Outputs::open([Request::Stdout], &origins)? else {
            return Ok(());
        };
        self.tell_stats(&self.cluster.dedup(inputs, stdout)?, as_json)
    }

    fn with_stats<'a, R>(&self, summary: Summary<'a>, finished: &'a Finished<R>) -> Summary<'a> {
        summary
            .with_any("bytes_sent", self.shows_stats.then_some(finished.bytes_sent))
            .with_engine(&finished.stats, self.shows_stats)
    }

    /// Standard output is for the answer alone.
    fn tell_stats<R>(&self, finished: &Finished<R>, as_json: bool) -> Result<(), Failure> {
        let (summary, out) = (self.with_stats(Summary::default(), finished), &mut io::stderr());
        summary.warnings.iter().for_each(warn);
        Ok(if as_json && self.shows_stats {
            summary.write_json(out)
        } else {
            summary.write_plain(out)
        }?)
    }
}

impl From<dynpipe_cluster::Error> for Failure {
    fn from(error: dynpipe_cluster::Error) -> Self {
        match error.kind() {
            ErrorKind::Setup => Self::WrongCall(error.to_string()),
            ErrorKind::Full => Self::Other(format!("{error}; --host-memory sets a budget")),
            _ => Self::Other(error.to_string()),
        }
    }
}

/// Ends the process if a failed run does not return, because nobody reads its output.
fn exit_if_stalled(error: &dynpipe_cluster::Error) {
    thread::sleep(STALL);
    // On a thread, since standard error may go to the same stalled pipe.
    let failure = Failure::from(error.clone());
    drop(thread::Builder::new().spawn(move || failure.report()));
    thread::sleep(STALL / 8);
    process::exit(1);
}

fn addresses(list: &str) -> impl Iterator<Item = &str> {
    let lines = list.trim_start_matches('\u{feff}').lines();
    let entries = lines.map(|line| line.split_once('#').map_or(line, |(entry, _)| entry).trim());
    entries.filter(|entry| !entry.is_empty())
}

/// Whitespace at the end is left out, since editors differ in what they put there.
fn read_secret(path: &Path) -> Result<Vec<u8>, Failure> {
    match fs::read(path).map_err(|error| in_file(path.display(), error))?.trim_ascii_end() {
        [] => Err(Failure::WrongCall(format!("{}: the secret is empty", path.display()))),
        secret => Ok(secret.into()),
    }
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

#[test]
fn a_list_may_have_comments_and_blank_lines() {
    let list = "\u{feff}# rack 1\r\na:1\r\n\r\n [::1]:2  # spare\n";
    assert_eq!(addresses(list).collect::<Vec<_>>(), ["a:1", "[::1]:2"]);
}
