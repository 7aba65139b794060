//! The jobs of `dynpipe-algos` on several hosts.

use std::io::{self, Write};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use dynpipe::{Fault, Stats};
use dynpipe_algos::{Graph, LineInput, Runner, dedup, triangles};
use dynpipe_formats::{Input, Options, Report};

use crate::cluster::{Cluster, Finished};
use crate::error::Error;
use crate::net::Mesh;

/// How often a caller that waits for a job looks whether the run has failed.
const POLL: Duration = Duration::from_millis(50);

/// The answer of [`Cluster::triangles`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Triangles {
    /// The vertices that the input names or declares.
    pub vertices: u64,
    /// The distinct edges, loops left out.
    pub edges: u64,
    /// The triangles.
    pub triangles: u64,
    /// The share of the paths of two edges that a third closes, or 0 if there are none.
    pub transitivity: f64,
    /// What reading found, with the number of edges read.
    pub report: Report,
}

/// What a job on a thread of its own tells the caller.
enum Event<R> {
    Output(Vec<u8>),
    Done(Result<R, Fault>, Box<Stats>),
}

impl Cluster {
    /// A runner with this host's [workers](Self::config) and [memory](Self::memory).
    pub fn runner(&self) -> Runner {
        let runner = Runner::default().config(self.config.clone());
        let shared = || self.share_of_free_memory().filter(|_| self.neighbours() > 1);
        self.memory.or_else(|| Some(shared()? / 4 * 3)).into_iter().fold(runner, Runner::memory)
    }

    /// Runs `body` on every host, with a runner that shares its components, forests, triangles and
    /// `dedup::lines` with the others. Hosts that give another `name` are turned away.
    ///
    /// Hosts that have the same files each read a share. A host that has none passes an empty input,
    /// and host 0 then reads for all. Only host 0 gets the answers, and the run ends when its `body`
    /// returns. A failure on any host cancels the runner.
    ///
    /// ```
    /// use dynpipe_algos::{Graph, components};
    ///
    /// # let address = std::net::TcpListener::bind("127.0.0.1:0")?.local_addr()?.to_string();
    /// # let file = tempfile::NamedTempFile::new()?;
    /// # std::fs::write(&file, "ann bob\neve joe\n")?;
    /// let cluster = dynpipe_cluster::Cluster::new([address], 0)?;
    /// let finished = cluster.job("components", &mut cluster.runner(), |runner| {
    ///     Ok(components::find(Graph::open(&file)?, runner)?)
    /// })?;
    /// assert_eq!(finished.answer.map(|found| found.count()), Some(2));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// On every host: the first failure of any, or the loss of one.
    pub fn job<R>(
        &self,
        name: &str,
        runner: &mut Runner,
        body: impl FnOnce(&mut Runner) -> Result<R, Fault>,
    ) -> Result<Finished<R>, Error> {
        let mesh = self.share(name, runner)?;
        let outcome = body(runner);
        runner.set_peers(None);
        self.finish(&mesh, outcome, runner.stats().clone())
    }

    /// Counts the triangles of the graph in `inputs`, as a [job](Self::job). A host that cannot open
    /// them lets host 0 read for it.
    ///
    /// ```
    /// use dynpipe_formats::{Input, Options};
    ///
    /// # let address = std::net::TcpListener::bind("127.0.0.1:0")?.local_addr()?.to_string();
    /// let graph = Input::bytes("graph.txt", b"1 2\n2 3\n3 1\n3 4\n");
    /// let cluster = dynpipe_cluster::Cluster::new([address], 0)?;
    /// let finished = cluster.triangles([graph], &Options::default())?;
    /// assert_eq!(finished.answer.map(|answer| answer.triangles), Some(1));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn triangles(
        &self,
        inputs: impl IntoIterator<Item = Input<'static>> + Send + 'static,
        options: &Options,
    ) -> Result<Finished<Triangles>, Error> {
        let (options, is_first) = (options.clone(), self.index == 0);
        self.detached("dynpipe triangles", io::sink(), move |runner, _| {
            let graph = match Graph::read(inputs, &options) {
                Err(_) if !is_first => Graph::from(&[]),
                graph => graph?,
            };
            let found = triangles::count(graph, runner)?;
            Ok(Triangles {
                vertices: found.vertices(),
                edges: found.edges(),
                triangles: found.count(),
                transitivity: found.transitivity(),
                report: found.report().clone(),
            })
        })
    }

    /// Writes the first occurrence of each line of `inputs`, in order and as they arrive, as a
    /// [job](Self::job). Only host 0 writes. A broken pipe on `output` ends the run without an error.
    ///
    /// ```
    /// # let address = std::net::TcpListener::bind("127.0.0.1:0")?.local_addr()?.to_string();
    /// let mut output = Vec::new();
    /// dynpipe_cluster::Cluster::new([address], 0)?.dedup([&b"b\na\nb\nc"[..]], &mut output)?;
    /// assert_eq!(output, b"b\na\nc\n");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn dedup(
        &self,
        inputs: impl IntoIterator<Item = impl Into<LineInput<'static>>> + Send + 'static,
        output: impl Write,
    ) -> Result<Finished<()>, Error> {
        let finished = self.detached("dynpipe dedup", output, move |runner, output| {
            Ok(dedup::lines(Vec::from_iter(inputs.into_iter().map(Into::into)), output, runner)?)
        });
        Ok(Finished { answer: (self.index == 0).then_some(()), ..finished? })
    }

    /// Runs a job on a thread of its own, so that a failed run does not wait for a read that blocks.
    fn detached<R: Send + 'static>(
        &self,
        name: &str,
        mut output: impl Write,
        body: impl FnOnce(&mut Runner, Relay<R>) -> Result<R, Fault> + Send + 'static,
    ) -> Result<Finished<R>, Error> {
        let (mut runner, (sender, events)) = (self.runner(), mpsc::sync_channel(2));
        let mesh = self.share(name, &mut runner)?;
        mesh.status.spawn("job", move || {
            let outcome = body(&mut runner, Relay(sender.clone()));
            drop(sender.send(Event::Done(outcome, Box::new(runner.stats().clone()))));
        })?;
        loop {
            let written = match events.recv_timeout(POLL) {
                Ok(Event::Done(outcome, stats)) => return self.finish(&mesh, outcome, *stats),
                Ok(Event::Output(text)) => output.write_all(&text).and_then(|()| output.flush()),
                Err(_) => mesh.status.wait_for(Duration::ZERO).transpose().map(|_| Ok(()))?,
            };
            if let Err(error) = written {
                if error.kind() == io::ErrorKind::BrokenPipe {
                    mesh.status.end(Ok(()));
                }
                return self.finish(&mesh, Err(error.into()), Stats::default());
            }
        }
    }

    /// Joins the other hosts, and makes them the runner's peers.
    fn share(&self, name: &str, runner: &mut Runner) -> Result<Mesh, Error> {
        let mut mesh = self.join(&format!("job: {name}"))?;
        let (status, control) = (Arc::clone(&mesh.status), runner.control());
        // A job that waits for another host sees its own cancel only as the end of the run.
        mesh.status.spawn("cancel", move || {
            while status.wait_for(POLL).is_none() {
                if control.is_cancelled() {
                    status.fail(dynpipe_algos::Error::Cancelled);
                }
            }
            status.wait().unwrap_or_else(|_| control.cancel());
        })?;
        runner.set_peers(Some(Box::new(mesh.exchange()?)));
        Ok(mesh)
    }

    /// A job fails also where the run has ended well before it, and that is then no failure.
    fn finish<R>(
        &self,
        mesh: &Mesh,
        outcome: Result<R, Fault>,
        stats: Stats,
    ) -> Result<Finished<R>, Error> {
        let answer =
            outcome.map_err(|fault| mesh.status.end(Err(mesh.status.here.failed_input(&fault))));
        let answer = answer.ok().filter(|_| self.index == 0).inspect(|_| mesh.status.end(Ok(())));
        mesh.status.wait().map(|()| Finished { answer, bytes_sent: mesh.bytes_sent(), stats })
    }
}

/// Hands what a job writes to its caller.
struct Relay<R>(mpsc::SyncSender<Event<R>>);

impl<R> Write for Relay<R> {
    fn write(&mut self, text: &[u8]) -> io::Result<usize> {
        self.0.send(Event::Output(text.into())).or(Err(io::ErrorKind::BrokenPipe))?;
        Ok(text.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
