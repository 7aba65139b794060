//! One job: a few pipelines, one after another, on one set of workers.

use std::convert::Infallible;
use std::ops::Range;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{io, iter, panic, thread};

use dynpipe::{Config, Control, Fault, Pipe, Pipeline, Pool, Receiver, Results, Sender, layers};
use dynpipe_formats::write::Table;

use crate::control::{JobControl, Phase};
use crate::encoder::Encoder;
use crate::hosts::Hosts;
use crate::lend::lend;
use crate::{Error, Method, Runner};

/// Starting a worker costs about as much as this much input does. With `n` workers a job then takes
/// `input / n + n` such units, which is least at the square root of the input.
const START_BYTES: u64 = 256 << 10;
/// Below this much input, a job runs on the calling thread.
pub(crate) const SMALL_BYTES: u64 = 2 << 20;
/// What a long stream of lines counts as. One thread reads it, and that keeps 16 workers busy.
pub(crate) const LONG_STREAM_BYTES: u64 = bytes_for_workers(16);
/// The most batches in a link between stages whose items are whole blocks, which bounds memory.
const BLOCK_SLOTS: usize = 4;
const STALL_CHECK: Duration = Duration::from_millis(20);
/// The ids in one task. A multiple of 64, so that a task has whole words of a bit set.
const TASK_IDS: usize = 1 << 15;
/// The rows of an output in one task.
const TASK_ROWS: usize = 1 << 11;

/// The input for which a job starts so many workers.
pub(crate) const fn bytes_for_workers(workers: usize) -> u64 {
    let bytes = (workers * workers) as u64 * START_BYTES;
    if bytes < SMALL_BYTES { SMALL_BYTES } else { bytes }
}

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
        let config = self.config.clone();
        let Some(workers) = self.workers_for(input_bytes) else {
            return body(&mut Job { runner: self, pool: None, config, workers: 1 });
        };
        let config = config.workers(workers);
        Pool::scope(config.clone(), |pool| {
            body(&mut Job { runner: self, pool: Some(pool), config, workers })
        })?
    }

    /// How many workers a job over so many bytes starts, unless it runs on the calling thread.
    pub(crate) fn workers_for(&self, input_bytes: Option<u64>) -> Option<usize> {
        let most = self.config.parallelism();
        match (self.method, self.config.chosen_workers(), input_bytes) {
            (Method::Sequential, ..) | (Method::Pipe, None, Some(..SMALL_BYTES)) => None,
            (_, Some(chosen), _) => Some(chosen),
            (Method::Pipe, None, Some(bytes)) => {
                Some((bytes / START_BYTES).isqrt().min(most as u64) as usize)
            }
            _ => Some(most),
        }
    }
}

impl<'r, 'a> Job<'r, 'a> {
    pub(crate) fn method(&self) -> Method {
        self.runner.method
    }

    pub(crate) fn has_threads(&self) -> bool {
        self.pool.is_some()
    }

    pub(crate) fn control(&self) -> &JobControl {
        &self.runner.control
    }

    /// What the caller allows, or else what is free.
    pub(crate) fn memory(&self) -> Option<u64> {
        self.runner.memory.or_else(crate::free_memory)
    }

    pub(crate) fn hosts(&self) -> Hosts {
        self.runner.hosts.clone()
    }

    pub(crate) fn encoder(&self) -> Encoder<'r, 'a> {
        Encoder::new(self.pool, self.config.clone())
    }

    /// Runs a job on workers of its own while these wait, so that its stages may borrow what is local.
    pub(crate) fn nested<'b, R>(
        &mut self,
        input_bytes: u64,
        body: impl FnOnce(&mut Job<'_, 'b>) -> Result<R, Error>,
    ) -> Result<R, Error> {
        self.runner.job(Some(input_bytes), body)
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

    /// Runs a pipeline that has been readied, over a source that never blocks.
    pub(crate) fn run<I: Send + 'a, O: Send + 'a, R>(
        &mut self,
        phase: Phase,
        pipeline: Pipeline<'a, I, O>,
        source: impl Iterator<Item = I> + Send + 'a,
        consume: impl FnOnce(&mut Results<'_, O>) -> R,
    ) -> Result<R, Error> {
        self.try_run(phase, pipeline, source.map(Ok::<I, Infallible>), consume)
    }

    pub(crate) fn try_run<I: Send + 'a, O: Send + 'a, E: Into<Fault>, R>(
        &mut self,
        phase: Phase,
        pipeline: Pipeline<'a, I, O>,
        source: impl Iterator<Item = Result<I, E>> + Send + 'a,
        consume: impl FnOnce(&mut Results<'_, O>) -> R,
    ) -> Result<R, Error> {
        let source = self.counted(phase, source);
        self.follow(|attach| {
            Ok(pipeline.try_run(source, |results| {
                attach(results.control());
                consume(results)
            })?)
        })
    }

    /// Like [`try_run`](Self::try_run) for a source that may block, which this thread reads.
    pub(crate) fn try_drive<I: Send + 'a, O: Send + 'a, E: Into<Fault>, R>(
        &mut self,
        phase: Phase,
        pipeline: Pipeline<'a, I, O>,
        source: impl Iterator<Item = Result<I, E>>,
        consume: impl FnOnce(&mut Results<'_, O>) -> R,
    ) -> Result<R, Error> {
        let source = self.counted(phase, source);
        self.follow(|attach| {
            Ok(pipeline.try_drive(source, |results| {
                attach(results.control());
                consume(results)
            })?)
        })
    }

    /// Begins a phase, whose progress is that of these tasks.
    fn counted<S: Iterator>(
        &self,
        phase: Phase,
        tasks: S,
    ) -> impl Iterator<Item = S::Item> + use<S> {
        let (control, (least, most)) = (self.control().clone(), tasks.size_hint());
        control.begin(phase, most.filter(|&most| most == least));
        tasks.inspect(move |_| control.count_task())
    }

    /// Lets a cancel reach the run that `start` attaches, and adds that run to the statistics.
    fn follow<R>(
        &mut self,
        start: impl FnOnce(&mut dyn FnMut(Control)) -> Result<R, Error>,
    ) -> Result<R, Error> {
        let (since_first, mut run) = (self.runner.elapsed(), None);
        let answer = start(&mut |control| self.control().attach(run.insert(control).clone()));
        run.into_iter().for_each(|run| self.runner.record(&run, since_first));
        self.control().check().and(answer)
    }

    /// Runs a pipeline that has been readied, between a source and a writer that may both block.
    /// This thread reads, and one that is no worker writes.
    ///
    /// If each item has one result, `most_under_way` bounds the items that are read and not written.
    pub(crate) fn copy<I: Send + 'a, O: Send + 'a>(
        &mut self,
        pipeline: Pipeline<'a, I, O>,
        source: impl Iterator<Item = io::Result<I>>,
        most_under_way: Option<usize>,
        mut write: impl FnMut(O) -> io::Result<()> + Send,
    ) -> Result<(), Error> {
        let (source, (report_written, written)) =
            (self.counted(Phase::Reading, source), mpsc::channel());
        let mut write = move |result| {
            write(result).inspect(|()| _ = most_under_way.map(|_| report_written.send(())))
        };
        self.follow(|attach| {
            pipeline.scope(|sender, mut receiver| {
                attach(sender.control());
                thread::scope(|scope| {
                    let writer = thread::Builder::new().spawn_scoped(scope, move || {
                        receiver.iter().try_for_each(|result| Ok::<_, Error>(write(result?)?))
                    })?;
                    feed(sender, source, most_under_way, &written);
                    writer.join().unwrap_or_else(|payload| panic::resume_unwind(payload))
                })
            })?
        })
    }

    /// Runs one of the paper's programs over items that are at hand.
    pub(crate) fn run_items<I: Send + 'a, O: Send + 'a, R>(
        &mut self,
        phase: Phase,
        pipeline: Pipeline<'a, I, O>,
        items: impl Iterator<Item = I> + Send + 'a,
        consume: impl FnOnce(&mut Results<'_, O>) -> R,
    ) -> Result<R, Error> {
        self.run(phase, self.of_items(pipeline), items, consume)
    }

    /// Runs one of the paper's programs whose input depends on its results.
    pub(crate) fn scope<I: Send + 'a, O: Send + 'a, R>(
        &mut self,
        phase: Phase,
        pipeline: Pipeline<'a, I, O>,
        body: impl FnOnce(Sender<I>, Receiver<O>) -> Result<R, Error>,
    ) -> Result<R, Error> {
        let pipeline = self.of_items(pipeline);
        self.control().begin(phase, None);
        self.follow(|attach| {
            pipeline.scope(|sender, receiver| {
                attach(sender.control());
                body(sender, receiver)
            })?
        })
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
        self.run(phase, pipeline, tasks, |end| end.for_each(drop))?;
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
        Ok(self.run(phase, pipeline, tasks, |results| results.try_for_each(take))??)
    }

    /// Does tasks that may fail in parallel, and gives their results in order.
    pub(crate) fn try_map<I: Send + 'a, O: Send + 'a>(
        &mut self,
        phase: Phase,
        tasks: Vec<I>,
        work: impl Fn(I) -> io::Result<O> + Send + Sync + 'a,
    ) -> Result<Vec<O>, Error> {
        if tasks.len() < 2 {
            self.control().check()?;
            return Ok(tasks.into_iter().map(work).collect::<io::Result<_>>()?);
        }
        let work = Arc::new(work);
        let new_worker = move || {
            let work = Arc::clone(&work);
            move |task| work(task)
        };
        let results = self.fold(phase, tasks.into_iter(), new_worker, Vec::new(), Vec::push)?;
        Ok(results.into_iter().collect::<io::Result<_>>()?)
    }

    /// Does the tasks on this thread, with no engine.
    pub(crate) fn one_by_one<I>(
        &self,
        phase: Phase,
        tasks: impl Iterator<Item = I>,
        mut work: impl FnMut(I) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.counted(phase, tasks)
            .try_for_each(|task| work(task).and_then(|()| self.control().check()))
    }

    /// Has lanes `render` the rows in the table's format, and this thread write them in order and end
    /// the table.
    pub(crate) fn write_rows<R: Send + 'a>(
        &mut self,
        rows: impl Iterator<Item = R> + Send + 'a,
        render: &'a (dyn Fn(R, &mut Vec<u8>) + Sync),
        table: &mut Table<'_>,
    ) -> Result<(), Error> {
        let tasks = chunks(rows, TASK_ROWS);
        let render_all = move |task: Vec<R>| {
            let mut text = Vec::with_capacity(32 * task.len());
            task.into_iter().for_each(|row| render(row, &mut text));
            text
        };
        let mut encoder = self.encoder();
        self.for_each(
            Phase::Writing,
            tasks,
            move || render_all,
            |text| encoder.write(table, &text),
        )?;
        Ok(encoder.end(table)?)
    }
}

/// Sends the items, and beyond the first `ahead` waits for one to be `written` before each.
fn feed<I>(
    mut sender: Sender<I>,
    source: impl Iterator<Item = io::Result<I>>,
    ahead: Option<usize>,
    written: &mpsc::Receiver<()>,
) {
    for (count, item) in source.enumerate() {
        // A writer that is stalled cannot tell us that the run was cancelled, or has timed out.
        while ahead.is_some_and(|ahead| count >= ahead)
            && !sender.is_closed()
            && written.recv_timeout(STALL_CHECK) == Err(RecvTimeoutError::Timeout)
        {}
        match item.map(|item| sender.send(item)) {
            Ok(Ok(())) => {}
            // The run is over, and the writer says why.
            Ok(Err(_)) => break,
            Err(unread) => return sender.fail(unread),
        }
    }
    sender.finish();
}

/// The items, so many at a time.
pub(crate) fn chunks<T>(
    items: impl Iterator<Item = T>,
    len: usize,
) -> impl Iterator<Item = Vec<T>> {
    let mut items = items.fuse();
    iter::from_fn(move || {
        let first = items.next()?;
        let mut chunk = Vec::with_capacity(len);
        chunk.extend(iter::once(first).chain(items.by_ref().take(len - 1)));
        Some(chunk)
    })
}

/// The ids below `bound`, in tasks.
pub(crate) fn id_tasks(bound: usize) -> impl ExactSizeIterator<Item = Range<usize>> {
    (0..bound).step_by(TASK_IDS).map(move |first| first..bound.min(first + TASK_IDS))
}

fn in_lanes<'a, I: Send + 'a, O: Send + 'a, W: FnMut(I) -> O + Send + 'a>(
    phase: Phase,
    new_worker: impl Fn() -> W + Send + Sync + 'a,
) -> Pipeline<'a, I, O> {
    let map = layers::par_map_with(new_worker, |work: &mut W, task| work(task));
    Pipeline::new(Pipe::new(map).named(&phase.to_string()))
}

#[test]
fn the_input_for_two_workers_starts_threads() {
    assert!(Runner::default().workers_for(Some(bytes_for_workers(2))).is_some_and(|it| it <= 2));
}
