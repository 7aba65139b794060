//! One job: a few pipelines, one after another, on one set of workers.

use std::convert::Infallible;
use std::{io, panic, thread};

use dynpipe::{Config, Fault, Pipe, Pipeline, Pool, Results, layers};

use crate::control::{JobControl, Phase};
use crate::lend::lend;
use crate::{Error, Method, Runner};

/// Starting a worker costs about as much as this much input does, a few times over.
const BYTES_PER_WORKER: u64 = 1 << 20;
/// The most batches in a link between stages whose items are whole blocks, which bounds memory.
const BLOCK_SLOTS: usize = 3;

/// Its stages may borrow only what outlives `'a`. Phases share their data through `Arc`.
pub(crate) struct Job<'r, 'a> {
    runner: &'r mut Runner,
    /// None on the calling thread.
    pool: Option<&'r Pool<'a>>,
    config: Config,
    /// The most lanes that a parallel map has.
    pub(crate) workers: usize,
}

impl Runner {
    /// Runs a job over so many bytes of input, if that is known.
    ///
    /// Unless the workers were chosen, it starts only as many as the input can use, and none for a
    /// small one. The paper's programs get them all, since their work can far exceed their input.
    pub(crate) fn job<'a, R>(
        &mut self,
        input_bytes: Option<u64>,
        body: impl FnOnce(&mut Job<'_, 'a>) -> Result<R, Error>,
    ) -> Result<R, Error> {
        self.control.check()?;
        let (config, method) = (self.config.clone(), self.method);
        let useful =
            input_bytes.filter(|_| method == Method::Pipe && config.chosen_workers().is_none());
        let useful =
            useful.map(|bytes| usize::try_from(bytes / BYTES_PER_WORKER).unwrap_or(usize::MAX));
        if method == Method::Sequential || useful.is_some_and(|useful| useful < 2) {
            return body(&mut Job { runner: self, pool: None, config, workers: 1 });
        }
        let most = config.chosen_workers().unwrap_or_else(|| config.parallelism());
        let workers = useful.map_or(most, |useful| useful.min(most));
        let config = config.workers(workers);
        Pool::scope(config.clone(), |pool| {
            body(&mut Job { runner: self, pool: Some(pool), config, workers })
        })?
    }
}

impl<'a> Job<'_, 'a> {
    pub(crate) fn method(&self) -> Method {
        self.runner.method
    }

    pub(crate) fn control(&self) -> &JobControl {
        &self.runner.control
    }

    /// Readies a pipeline whose every item is a batch's worth of work.
    pub(crate) fn of_blocks<I: Send + 'a, O: Send + 'a>(
        &self,
        pipeline: Pipeline<'a, I, O>,
    ) -> Pipeline<'a, I, O> {
        // A serial stage may have to wait for one block of a lane on its worker. Every other lane
        // finishes a block meanwhile, and the link before the stage must hold those.
        let config = self.config.clone().batch_items(self.workers.div_ceil(2));
        self.place(pipeline.config(config.ring_slots(BLOCK_SLOTS)))
    }

    /// Readies a pipeline of single items.
    pub(crate) fn of_items<I: Send + 'a, O: Send + 'a>(
        &self,
        pipeline: Pipeline<'a, I, O>,
    ) -> Pipeline<'a, I, O> {
        self.place(pipeline.config(self.config.clone()))
    }

    fn place<I: Send + 'a, O: Send + 'a>(
        &self,
        pipeline: Pipeline<'a, I, O>,
    ) -> Pipeline<'a, I, O> {
        match self.pool {
            Some(pool) => pipeline.on(pool),
            None => pipeline.on_calling_thread(),
        }
    }

    /// Runs a pipeline that has been readied. A source that may block is read on this thread.
    pub(crate) fn run<I: Send + 'a, O: Send + 'a, E: Into<Fault>, R>(
        &mut self,
        phase: Phase,
        pipeline: Pipeline<'a, I, O>,
        (source, may_block): (impl Iterator<Item = Result<I, E>> + Send + 'a, bool),
        consume: impl FnOnce(&mut Results<'_, O>) -> R,
    ) -> Result<R, Error> {
        let (control, counter) = (self.control().clone(), self.control().clone());
        control.begin(phase, known_length(&source));
        let source = source.inspect(move |_| counter.count_task());
        let (since_first, mut run) = (self.runner.elapsed(), None);
        let consume = |results: &mut Results<'_, O>| {
            control.attach(run.insert(results.control()).clone());
            consume(results)
        };
        let answer = if may_block {
            pipeline.try_drive(source, consume)
        } else {
            pipeline.try_run(source, consume)
        };
        if let Some(run) = run {
            self.runner.record(&run, since_first);
        }
        control.check()?;
        Ok(answer?)
    }

    /// Runs a pipeline that has been readied, between a source and a writer that may both block.
    /// This thread reads, and one that is no worker writes.
    pub(crate) fn copy<I: Send + 'a, O: Send + 'a>(
        &mut self,
        pipeline: Pipeline<'a, I, O>,
        source: impl Iterator<Item = io::Result<I>>,
        mut write: impl FnMut(O) -> io::Result<()> + Send,
    ) -> Result<(), Error> {
        let (control, since_first) = (self.control().clone(), self.runner.elapsed());
        control.begin(Phase::Reading, None);
        let (run, written) = pipeline.scope(|mut sender, mut receiver| {
            let run = sender.control();
            control.attach(run.clone());
            let written = thread::scope(|scope| {
                let writer = thread::Builder::new().spawn_scoped(scope, move || {
                    receiver.iter().try_for_each(|result| Ok::<_, Error>(write(result?)?))
                })?;
                let mut source = source.inspect(|_| control.count_task());
                // An item that cannot be sent means that the run is over, and the writer says why.
                match source.find_map(|item| item.map(|item| sender.send(item).err()).transpose()) {
                    Some(Err(unread)) => sender.fail(unread),
                    _ => sender.finish(),
                }
                drop(source);
                writer.join().unwrap_or_else(|payload| panic::resume_unwind(payload))
            });
            (run, written)
        })?;
        self.runner.record(&run, since_first);
        control.check().and(written)
    }

    /// Runs one of the paper's programs over items that are at hand.
    pub(crate) fn run_items<I: Send + 'a, O: Send + 'a, R>(
        &mut self,
        phase: Phase,
        pipeline: Pipeline<'a, I, O>,
        items: impl Iterator<Item = I> + Send + 'a,
        consume: impl FnOnce(&mut Results<'_, O>) -> R,
    ) -> Result<R, Error> {
        self.run(phase, self.of_items(pipeline), (items.map(Ok::<I, Infallible>), false), consume)
    }

    /// Does the tasks in parallel, and folds their results into `total`, in order. `new_worker` makes
    /// the function that does the tasks of one lane.
    pub(crate) fn fold<I: Send + 'a, O: Send + 'a, W: FnMut(I) -> O + Send + 'a, T: Send + 'a>(
        &mut self,
        phase: Phase,
        tasks: impl Iterator<Item = I> + Send + 'a,
        new_worker: impl Fn() -> W + Send + Sync + 'a,
        mut total: T,
        mut fold: impl FnMut(&mut T, O) + Send + 'a,
    ) -> Result<T, Error> {
        if self.method() == Method::Sequential {
            self.for_each(phase, tasks, new_worker, |result| {
                fold(&mut total, result);
                Ok(())
            })?;
            return Ok(total);
        }
        // On a worker, since waking this thread for each result would take a core from one.
        let (mut total, lender) = lend(total);
        let sink = Pipe::new(layers::sink(move |result| fold(&mut total, result))).named("fold");
        let pipeline = self.of_blocks(in_lanes(phase, new_worker).then(sink));
        self.run(phase, pipeline, (tasks.map(Ok::<I, Infallible>), false), |end| {
            end.for_each(drop)
        })?;
        Ok(lender.take_back())
    }

    /// Like [`fold`](Self::fold), but hands the results to this thread, which may block or fail.
    pub(crate) fn for_each<I: Send + 'a, O: Send + 'a, W: FnMut(I) -> O + Send + 'a>(
        &mut self,
        phase: Phase,
        tasks: impl Iterator<Item = I> + Send + 'a,
        new_worker: impl Fn() -> W + Send + Sync + 'a,
        mut take: impl FnMut(O) -> io::Result<()>,
    ) -> Result<(), Error> {
        if self.method() == Method::Sequential {
            let mut work = new_worker();
            return self.one_by_one(phase, tasks, |task| Ok(take(work(task))?));
        }
        let pipeline = self.of_blocks(in_lanes(phase, new_worker));
        let tasks = (tasks.map(Ok::<I, Infallible>), false);
        Ok(self.run(phase, pipeline, tasks, |results| results.try_for_each(take))??)
    }

    /// Does the tasks on this thread, with no engine.
    pub(crate) fn one_by_one<I>(
        &self,
        phase: Phase,
        mut tasks: impl Iterator<Item = I>,
        mut work: impl FnMut(I) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let control = self.control();
        control.begin(phase, known_length(&tasks));
        tasks.try_for_each(|task| {
            control.count_task();
            work(task).and_then(|()| control.check())
        })
    }
}

fn in_lanes<'a, I: Send + 'a, O: Send + 'a, W: FnMut(I) -> O + Send + 'a>(
    phase: Phase,
    new_worker: impl Fn() -> W + Send + Sync + 'a,
) -> Pipeline<'a, I, O> {
    let map = layers::par_map_with(new_worker, |work: &mut W, task| work(task));
    Pipeline::new(Pipe::new(map).named(&phase.to_string()))
}

fn known_length(items: &impl Iterator) -> Option<usize> {
    let (least, most) = items.size_hint();
    most.filter(|&most| most == least)
}
