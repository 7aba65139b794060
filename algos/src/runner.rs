//! How a job is run, and what the engine did for it.

use std::time::{Duration, Instant};

use dynpipe::{Config, Control, StageStats, Stats, TraceEvent, TraceKind};

use crate::control::JobControl;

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
        let (total, run) = (&mut self.stats, control.stats());
        total.filters_spawned += run.filters_spawned;
        total.filters_peak = total.filters_peak.max(run.filters_peak);
        total.migrations += run.migrations;
        total.workers.resize(run.workers.len().max(total.workers.len()), Default::default());
        for (total, worker) in total.workers.iter_mut().zip(run.workers) {
            total.core = worker.core;
            total.busy += worker.busy;
        }
        // The calling thread works alone between two pipelines.
        let between = offset.saturating_sub(total.elapsed);
        total.elapsed += between + run.elapsed;
        total.serial += between + run.serial;
        total.waiting_for_caller += between + run.waiting_for_caller;
        let phase = self.control.progress().map(|now| now.phase.to_string()).unwrap_or_default();
        run.stages.into_iter().for_each(|stage| add_stage(&mut total.stages, &phase, stage));
        self.trace.extend(control.trace().into_iter().map(|mut event| {
            event.time += offset;
            if let TraceKind::Ran { since, .. } = &mut event.kind {
                *since += offset;
            }
            event
        }));
    }
}

fn add_stage(stages: &mut Vec<StageStats>, phase: &str, mut stage: StageStats) {
    if *stage.name != *phase {
        stage.name = format!("{phase}: {}", stage.name).into();
    }
    let Some(total) = stages.iter_mut().find(|known| known.name == stage.name) else {
        return stages.push(stage);
    };
    total.busy += stage.busy;
    total.starved += stage.starved;
    total.blocked += stage.blocked;
    total.serial += stage.serial;
}
