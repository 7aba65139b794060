//! Running a job on this host alone, or with others.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io, process, thread};

use clap::Args;
use dynpipe_algos::{Graph, Runner};
use dynpipe_cluster::{Cluster, ErrorKind};

use crate::budget::MemoryFlags;
use crate::engine::{Engine, Method};
use crate::failure::{Failure, in_file, warn};
use crate::summary::Summary;

/// Long enough for a failed run to return by itself, which takes at most two seconds.
const STALL: Duration = Duration::from_secs(4);

#[derive(Args, Default)]
#[group(skip)]
#[command(next_help_heading = "Several hosts (start the same command on each)")]
pub(crate) struct HostFlags {
    /// The hosts, one address:port a line; each reads a share of the files, and the first gives the answer
    #[arg(long, value_name = "FILE", requires = "host_index", conflicts_with = "trace")]
    hosts: Option<PathBuf>,

    /// Which of them this is, from 0
    #[arg(long, value_name = "I", requires = "hosts")]
    host_index: Option<usize>,

    /// The secret that keys the traffic; required unless every address is loopback
    #[arg(long, value_name = "FILE", requires = "hosts")]
    secret_file: Option<PathBuf>,

    /// Where this host listens, such as 0.0.0.0 for every interface [default: its address in the list]
    #[arg(long, value_name = "ADDRESS", requires = "hosts")]
    listen: Option<String>,

    /// How long to wait for the other hosts at the start [default: 10]
    #[arg(long, value_name = "SECONDS", requires = "hosts", value_parser = clap::value_parser!(u32).range(1..))]
    host_wait: Option<u32>,
}

/// This process, as the only host or as one of several.
pub(crate) struct Host {
    pub(crate) runner: Runner,
    cluster: Option<Cluster>,
    is_first: bool,
    bytes_sent: Option<u64>,
    shows_stats: bool,
}

impl HostFlags {
    pub(crate) fn host(&self, engine: &Engine, budget: &MemoryFlags) -> Result<Host, Failure> {
        let cluster = self.cluster(engine)?;
        Ok(Host {
            runner: budget.limit(cluster.as_ref().map_or_else(|| engine.runner(), Cluster::runner)),
            cluster,
            is_first: self.host_index.unwrap_or(0) == 0,
            bytes_sent: None,
            shows_stats: engine.stats,
        })
    }

    fn cluster(&self, engine: &Engine) -> Result<Option<Cluster>, Failure> {
        let (Some(list), Some(index)) = (&self.hosts, self.host_index) else { return Ok(None) };
        if engine.method != Method::Pipe {
            return Err(Failure::WrongCall("only `--method pipe` runs on several hosts".into()));
        }
        // Packets pass between many threads.
        crate::memory::HEAP.be_frugal();
        let text = fs::read_to_string(list).map_err(|error| in_file(list.display(), error))?;
        let cluster = Cluster::new(addresses(&text), index)
            .map_err(|error| Failure::WrongCall(format!("{}: {error}", list.display())))?
            .config(engine.placement.config())
            .on_failure(exit_if_stalled);
        let mut cluster = self.listen.iter().try_fold(cluster, |it, address| it.listen(address))?;
        match &self.secret_file {
            Some(path) => cluster = cluster.secret(read_secret(path)?),
            None if cluster.needs_secret() => {
                let message = "--secret-file is required unless every address is loopback";
                return Err(Failure::WrongCall(message.into()));
            }
            None => {}
        }
        let patience = self.host_wait.map(|seconds| Duration::from_secs(seconds.into()));
        Ok(Some(patience.into_iter().fold(cluster, Cluster::patience)))
    }
}

impl Host {
    /// Runs a job. The first host `leads` it and gets the answer. The others `help`, and get none.
    pub(crate) fn run<R>(
        &mut self,
        name: &str,
        lead: impl FnOnce(&mut Runner) -> Result<R, Failure>,
        help: impl FnOnce(&mut Runner) -> Result<(), dynpipe_algos::Error>,
    ) -> Result<Option<R>, Failure> {
        let Some(cluster) = &self.cluster else { return lead(&mut self.runner).map(Some) };
        let mut wrong_call = None;
        let finished = cluster.job(name, &mut self.runner, |runner| {
            let outcome = match self.is_first {
                true => lead(runner).map(Some),
                false => help(runner).map(|()| None).map_err(Failure::from),
            };
            match outcome {
                Ok(answer) => Ok(answer),
                Err(Failure::ClosedPipe) => Ok(None),
                Err(Failure::WrongCall(message)) => Err(wrong_call.insert(message).clone().into()),
                Err(Failure::Other(message)) => Err(message.into()),
            }
        });
        let finished = finished.map_err(|it| wrong_call.map_or(it.into(), Failure::WrongCall))?;
        self.bytes_sent = Some(finished.bytes_sent);
        Ok(finished.answer.flatten())
    }

    pub(crate) fn with_stats<'a>(&'a self, summary: Summary<'a>) -> Summary<'a> {
        let spilled = Some(self.runner.control().spilled_bytes()).filter(|&bytes| bytes > 0);
        summary
            .with_any("bytes_sent", self.bytes_sent.filter(|_| self.shows_stats))
            .with_any("bytes_spilled", spilled.filter(|_| self.shows_stats))
            .with_engine(self.runner.stats(), self.shows_stats)
    }

    /// For a host without an answer. Standard output is for that alone.
    pub(crate) fn tell_stats(&self, as_json: bool) -> Result<(), Failure> {
        let (summary, out) = (self.with_stats(Summary::default()), &mut io::stderr());
        summary.warnings.iter().for_each(warn);
        Ok(if as_json && self.shows_stats {
            summary.write_json(out)
        } else {
            summary.write_plain(out)
        }?)
    }
}

/// A host that cannot open the graph lets the first read for it.
pub(crate) fn or_none<E>(graph: Result<Graph<'static>, E>) -> Graph<'static> {
    graph.unwrap_or_else(|_| Graph::from(&[]))
}

impl From<dynpipe_cluster::Error> for Failure {
    fn from(error: dynpipe_cluster::Error) -> Self {
        match error.kind() {
            ErrorKind::Setup => Self::WrongCall(error.to_string()),
            _ => Self::Other(error.to_string()),
        }
    }
}

/// Ends the process if a failed run does not return, because its input or its output is stalled.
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

#[test]
fn a_list_may_have_comments_and_blank_lines() {
    let list = "\u{feff}# rack 1\r\na:1\r\n\r\n [::1]:2  # spare\n";
    assert_eq!(addresses(list).collect::<Vec<_>>(), ["a:1", "[::1]:2"]);
}
