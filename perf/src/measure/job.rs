//! What the experiments run: a program, its input, and the sequential program to check it by.

use std::rc::Rc;
use std::time::{Duration, Instant};
use std::{fmt, thread};

use dynpipe::{Config, Control, Fault, Pipeline, Stats, TraceEvent};
use itertools::Itertools;

use super::offer::{Offer, offer};
use super::one_pipeline::OnePipeline;
use super::options::Common;
use super::runs::{Limit, Limited};
use crate::Result;

pub(crate) const PIPE: &str = "pipe";
pub(crate) const SEQUENTIAL: &str = "sequential";

/// Something to measure, under the name that `--job` and `--jobs` take.
#[derive(Clone)]
#[must_use]
pub struct Job {
    pub(super) name: String,
    methods: Vec<String>,
    pub(super) uses_batch_size: bool,
    pub(crate) is_default: bool,
    /// Whether a sweep tries more than the default settings.
    pub(crate) tries_settings: bool,
    /// The most that `latency` starts.
    pub(crate) most_workers: usize,
    prepare: Rc<Prepare>,
    pub(super) latency: Option<Rc<PrepareOffer>>,
}

/// From a size to the words for the input, and a function that runs a trial on it.
type Prepare = dyn Fn(f64) -> Result<(String, Box<RunTrial>)>;
/// Tells whether the answer was right.
type RunTrial = dyn Fn(&mut Trial) -> Result<bool>;
/// Takes a size, and the most items to offer.
type PrepareOffer = dyn Fn(f64, usize) -> Offer;

/// An input with the programs that work on it, for a job that is more than one [`Pipeline`].
pub trait Workload {
    /// What the programs give. Each run's answer must equal the sequential program's.
    type Answer: PartialEq;

    /// A few words for titles, such as "a million orders". Results are matched by them.
    fn input(&self) -> String;

    /// Runs the baseline.
    fn sequential(&self, trial: &mut Trial) -> std::result::Result<Self::Answer, Fault>;

    /// Runs the parallel program with the trial's [configuration](Trial::config).
    fn parallel(&self, trial: &mut Trial) -> std::result::Result<Self::Answer, Fault>;
}

/// One timed run of a [`Workload`].
#[derive(Debug)]
pub struct Trial {
    method: String,
    config: Config,
    checkpoint_every: Option<Duration>,
    began: Instant,
    pub(super) seconds: f64,
    pub(super) stats: Stats,
    pub(super) trace: Vec<TraceEvent>,
}

impl Trial {
    fn new(method: &str, config: Config) -> Self {
        let (method, began) = (method.into(), Instant::now());
        let (checkpoint_every, seconds, stats, trace) = Default::default();
        Self { method, config, checkpoint_every, began, seconds, stats, trace }
    }

    /// The value of `--method`: `pipe`, `sequential`, or one that the job [has added](Job::method).
    pub fn method(&self) -> &str {
        &self.method
    }

    /// The workers and settings to run with.
    pub fn config(&self) -> Config {
        self.config.clone()
    }

    /// Leaves what has been done so far out of the time, such as copying the input.
    pub fn restart_timer(&mut self) {
        self.began = Instant::now();
    }

    /// Keeps what the engine did, which the diagnosis and `life` need.
    pub fn record(&mut self, stats: Stats, trace: Vec<TraceEvent>) {
        (self.stats, self.trace) = (stats, trace);
    }
}

impl Job {
    /// A job of one pipeline.
    ///
    /// - `input` makes the items. It gets `--size`, which is 1 by default, and the work should grow
    ///   in step with that. Neither making nor copying the items is timed.
    /// - `pipeline` builds the pipeline anew for each run. `latency` keeps its configuration, and
    ///   the other commands set their own.
    /// - `sequential` gives the same results in the same order, on one thread.
    pub fn pipeline<In, Out, Items>(
        name: &str,
        input: impl Fn(f64) -> Items + 'static,
        pipeline: impl Fn() -> Pipeline<'static, In, Out> + 'static,
        sequential: impl Fn(&[In]) -> Vec<Out> + 'static,
    ) -> Self
    where
        In: Clone + Send + 'static,
        Out: PartialEq + Send + 'static,
        Items: IntoIterator<Item = In>,
    {
        let (pipeline, sequential) = (Rc::new(pipeline), Rc::new(sequential));
        let make = Rc::new(move |size, most| OnePipeline {
            items: input(size).into_iter().take(most).collect(),
            pipeline: pipeline.clone(),
            sequential: sequential.clone(),
        });
        let make_offered = Rc::clone(&make);
        Self {
            latency: Some(Rc::new(move |size, most| offer(make_offered(size, most)))),
            ..Self::new(name, move |size| Ok(make(size, usize::MAX)))
        }
    }

    /// Any other job. `prepare` gets `--size`. Such a job has every command but `latency`.
    pub fn new<W: Workload + 'static>(
        name: &str,
        prepare: impl Fn(f64) -> std::result::Result<W, Fault> + 'static,
    ) -> Self {
        let prepare = move |size| {
            let workload = prepare(size)?;
            let expected = workload.sequential(&mut Trial::new(SEQUENTIAL, Config::new()))?;
            let input = workload.input();
            let run = move |trial: &mut Trial| Ok(timed(&workload, trial)? == expected);
            Ok((input, Box::new(run) as Box<RunTrial>))
        };
        Self {
            name: name.into(),
            methods: vec![PIPE.into(), SEQUENTIAL.into()],
            uses_batch_size: true,
            is_default: true,
            tries_settings: true,
            most_workers: usize::MAX,
            prepare: Rc::new(prepare),
            latency: None,
        }
    }

    /// Lets `--method` name one more parallel program. The workload tells them apart by
    /// [`Trial::method`].
    pub fn method(mut self, name: &str) -> Self {
        self.methods.push(name.into());
        self
    }

    /// Keeps `scale` from trying batch sizes, for a job that sets its own.
    pub fn ignore_batch_size(self) -> Self {
        Self { uses_batch_size: false, ..self }
    }

    /// Has `scale` run this job only if `--jobs` names it.
    pub fn only_on_request(self) -> Self {
        Self { is_default: false, ..self }
    }

    pub(super) fn check_method(&self, method: &str) -> Result<()> {
        if self.methods.iter().any(|known| known == method) {
            return Ok(());
        }
        let (name, known) = (&self.name, self.methods.join(", "));
        Err(format!("{name} has no method `{method}`; it has {known}").into())
    }

    /// The title names the method, unless that is the usual one.
    pub(super) fn prepare(&self, method: &str, size: f64, common: &Common) -> Result<Prepared> {
        self.check_method(method)?;
        let (input, run) = (self.prepare)(size)?;
        let remark = if method == PIPE { String::new() } else { format!(", method {method}") };
        let title = format!("{} of {input}{remark}", self.name);
        Ok(Prepared { title, run, limit: common.time_limit(), checkpoint_every: None })
    }
}

impl fmt::Debug for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Job").field("name", &self.name).finish_non_exhaustive()
    }
}

/// The flamegraph cuts its stacks at this function, by name.
#[inline(never)]
fn timed<W: Workload>(workload: &W, trial: &mut Trial) -> Result<W::Answer> {
    trial.restart_timer();
    let program = if trial.method == SEQUENTIAL { W::sequential } else { W::parallel };
    program(workload, trial).inspect(|_| trial.seconds = trial.began.elapsed().as_secs_f64())
}

/// The job of this name, or else the first.
pub(super) fn find<'a>(jobs: &'a [Job], name: Option<&str>) -> Result<&'a Job> {
    let found = jobs.iter().find(|job| name.is_none_or(|name| job.name == name));
    Ok(found.ok_or_else(|| match name {
        Some(name) => format!("there is no job `{name}`; there are {}", names(jobs)),
        None => "the harness has no job".into(),
    })?)
}

pub(super) fn names(jobs: &[Job]) -> String {
    jobs.iter().map(|job| &job.name).join(", ")
}

/// A job with its input and the right answer.
pub(super) struct Prepared {
    pub(super) title: String,
    run: Box<RunTrial>,
    limit: Duration,
    /// For a job that is one pipeline.
    pub(super) checkpoint_every: Option<Duration>,
}

impl Prepared {
    /// Runs it once, and checks the answer. The time limit applies to each of the job's pipelines.
    pub(super) fn run(&self, method: &str, config: Config) -> Result<Limited<Trial>> {
        let mut trial = Trial::new(method, config.timeout(self.limit));
        trial.checkpoint_every = self.checkpoint_every;
        let began = Instant::now();
        match (self.run)(&mut trial) {
            Ok(true) => Ok(Ok(trial)),
            Ok(false) => {
                Err(format!("{}: the answer differs from the sequential one", self.title).into())
            }
            // A workload may wrap the engine's timeout in an error of any type.
            Err(_) if began.elapsed() >= self.limit => Ok(Err(Limit::Time(self.limit))),
            Err(error) => Err(format!("{}: {error}", self.title).into()),
        }
    }

    /// For an experiment that has nothing to show without this one run.
    pub(super) fn run_to_end(&self, method: &str, config: Config) -> Result<Trial> {
        let advise = |limit| format!("{}: {limit}; lower --size or raise --time-limit", self.title);
        Ok(self.run(method, config)?.map_err(advise)?)
    }
}

impl<In: Clone + Send + 'static, Out: PartialEq + Send + 'static> Workload
    for OnePipeline<In, Out>
{
    type Answer = Vec<Out>;

    fn input(&self) -> String {
        format!("{} items", self.items.len())
    }

    fn sequential(&self, _: &mut Trial) -> Result<Vec<Out>> {
        Ok((self.sequential)(&self.items))
    }

    fn parallel(&self, trial: &mut Trial) -> Result<Vec<Out>> {
        let (items, pipeline) = (self.items.clone(), (self.pipeline)().config(trial.config()));
        trial.restart_timer();
        let (control, results) = match trial.checkpoint_every {
            None => pipeline.run(items, |all| (all.control(), all.collect()))?,
            Some(every) => run_with_checkpoints(pipeline, items, every)?,
        };
        trial.record(control.stats(), control.trace());
        Ok(results)
    }
}

fn run_with_checkpoints<In: Send + 'static, Out: Send + 'static>(
    pipeline: Pipeline<'static, In, Out>,
    items: Vec<In>,
    every: Duration,
) -> Result<(Control, Vec<Out>)> {
    let (mut sender, mut receiver) = pipeline.start()?;
    let control = sender.control();
    // If a send is refused, the run is over, and the receiver says why.
    thread::spawn(move || {
        let mut last = Instant::now();
        for (index, item) in items.into_iter().enumerate() {
            sender.send(item).ok()?;
            if index % 64 == 0 && last.elapsed() >= every {
                last = sender.checkpoint([]).ok().map(|()| Instant::now())?;
            }
        }
        sender.finish();
        Some(())
    });
    Ok((control, receiver.iter().collect::<std::result::Result<_, _>>()?))
}
