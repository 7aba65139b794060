//! How a job is run, and what the engine did for it.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use dynpipe::{Config, Control, Stats, TraceEvent, TraceKind, Warning};

use crate::control::JobControl;
use crate::hosts::{Hosts, Peers};

/// The three programs for each problem. They give the same answers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// The tuned pipe.
    #[default]
    Pipe,
    /// The paper's program, to the letter.
    Paper,
    /// The tuned pipe's parser and kernels on the calling thread, with no engine.
    Sequential,
}

/// Runs jobs by one [`Method`], and adds up what the engine did for them.
///
/// ```
/// use dynpipe::Config;
/// use dynpipe_algos::{Method, Runner, components};
///
/// let mut runner = Runner::new(Method::Pipe).config(Config::new().workers(2));
/// components::find(&[[1, 2], [3, 4]], &mut runner)?;
/// assert_eq!(runner.stats().workers.len(), 2);
/// # Ok::<(), dynpipe_algos::Error>(())
/// ```
#[derive(Debug, Default)]
#[must_use]
pub struct Runner {
    pub(crate) method: Method,
    pub(crate) config: Config,
    pub(crate) control: JobControl,
    pub(crate) memory: Option<u64>,
    pub(crate) temp_dir: Option<PathBuf>,
    pub(crate) hosts: Hosts,
    stats: Stats,
    trace: Vec<TraceEvent>,
    began: Option<Instant>,
}

impl Runner {
    /// A runner with up to one unpinned worker for each core.
    pub fn new(method: Method) -> Self {
        Self { method, ..Self::default() }
    }

    /// Sets the workers, their cores and the like.
    ///
    /// A tuned job is a few pipelines, one after another, and a timeout applies to each. Their
    /// items are whole blocks of work, so they ignore the sizes of batches and links.
    ///
    /// Unless the workers or their cores are chosen, a job starts only as many as its input can use,
    /// and a small one runs on the calling thread.
    pub fn config(self, config: Config) -> Self {
        Self { config, ..self }
    }

    /// Sets how many bytes triangles, `dedup::lines` and `sort::lines` may hold. The rest goes to
    /// disk. By default it is most of the [free memory](crate::free_memory) when the job starts.
    ///
    /// The names of vertices, the counts of each vertex and any one line stay in memory, even beyond this.
    ///
    /// ```
    /// use dynpipe_algos::{Runner, generate, triangles};
    ///
    /// let edges: Vec<_> = generate::gnp(200, 1.0, 1).collect();
    /// let mut runner = Runner::default().memory(50_000);
    /// assert_eq!(triangles::count(&edges, &mut runner)?.count(), 200 * 199 * 198 / 6);
    /// assert!(runner.control().spilled_bytes() > 0);
    /// # Ok::<(), dynpipe_algos::Error>(())
    /// ```
    pub fn memory(self, bytes: u64) -> Self {
        Self { memory: Some(bytes), ..self }
    }

    /// Sets the folder for what does not fit. By default it is the system's, or `/var/tmp` if that
    /// lies in memory. The files have no names there, and end with the job or the process.
    pub fn temp_dir(self, folder: impl Into<PathBuf>) -> Self {
        Self { temp_dir: Some(folder.into()), ..self }
    }

    /// Shares the components, forests, triangles and `dedup::lines` that follow with other hosts, or
    /// with none again. All hosts must run the same jobs, and only the first gets their answers.
    pub fn set_peers(&mut self, peers: Option<Box<dyn Peers>>) {
        self.hosts = Hosts::new(peers);
    }

    /// The sum over every pipeline so far. The peak is that of the longest. Each stage's name begins
    /// with its [phase](crate::Phase), and the time between pipelines counts as the caller's.
    pub fn stats(&self) -> &Stats {
        &self.stats
    }

    /// The timeline of every pipeline so far, if the [configuration](Config::trace) asks for one.
    pub fn trace(&self) -> &[TraceEvent] {
        &self.trace
    }

    /// A handle for following and cancelling this runner's jobs.
    pub fn control(&self) -> JobControl {
        self.control.clone()
    }

    /// The time since the first pipeline began.
    pub(crate) fn elapsed(&mut self) -> Duration {
        let now = Instant::now();
        now - *self.began.get_or_insert(now)
    }

    /// Adds a pipeline that began at `offset` to the statistics and the trace.
    pub(crate) fn record(&mut self, control: &Control, offset: Duration) {
        let mut run = control.stats();
        // The calling thread works alone between two pipelines.
        let between = offset.saturating_sub(self.stats.elapsed);
        run.elapsed += between;
        run.serial += between;
        run.waiting_for_caller += between;
        // The others are about how the job built its pipeline, which the caller cannot change.
        run.warnings.retain(|warning| *warning == Warning::WorkersShareCores);
        let phase = self.control.progress().map(|now| now.phase.to_string()).unwrap_or_default();
        for stage in run.stages.iter_mut().filter(|stage| *stage.name != *phase) {
            stage.name = format!("{phase}: {}", stage.name).into();
        }
        self.stats.add_run(run);
        self.trace.extend(control.trace().into_iter().map(|mut event| {
            event.time += offset;
            if let TraceKind::Ran { since, .. } = &mut event.kind {
                *since += offset;
            }
            event
        }));
    }
}
