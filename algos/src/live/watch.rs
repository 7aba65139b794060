//! What to count, and the ways to feed it.

use std::hash::Hash;
use std::iter;
use std::num::NonZeroU64;
use std::time::Duration;

use dynpipe::{Config, Metrics, Pipe, Pipeline, Place, Receiver, Results, Sender};

use super::batch::Batch;
use super::chunk::{Chunk, HeapSize};
use super::chunker::Chunker;
use super::components::Components;
use super::forest;
use super::ledger::{Ledger, LedgerStage};
use super::settings::{Length, Settings};
use super::triangles::{TriangleCount, Triangles};
use super::{Report, Sequential, Update, UpdateReader, WeightedUpdate};
use crate::Error;
use crate::job::chunks;

const BATCH_UPDATES: usize = 1024;
/// Every triangle filter looks at every change, and keeps a row for every vertex. Beyond this many,
/// that outweighs its part of the intersections.
const USEFUL_TRIANGLE_FILTERS: usize = 8;
/// The one stage that keeps a forest's edges in order cannot feed more.
const USEFUL_FOREST_LANES: usize = 5;
const FOREST_SLOTS: usize = 4;

#[derive(Clone, Copy, Debug)]
enum Subject {
    Triangles,
    Components,
    /// Each weight is multiplied by `sign`.
    Forest {
        sign: f64,
        is_paper: bool,
    },
}

/// The settings of a live count.
///
/// It reports at each [`Update::Report`], after [every](Self::every) so many updates, and at the end.
///
/// | the updates are | call |
/// | --- | --- |
/// | in memory | [`run`](Self::run) |
/// | lines of a file or a stream | [`read`](Self::read), or a [`Follower`](super::Follower) for pauses and a saved state |
/// | pushed as they happen | [`start`](Self::start), or [`start_timed`](Self::start_timed) |
/// | applied one by one, with no workers | [`sequential`](Self::sequential) |
///
/// ```
/// use std::num::NonZeroU64;
///
/// use dynpipe_algos::live::{Update, Watch};
///
/// let two = NonZeroU64::new(2).unwrap();
/// let calls = [("ann", "bo"), ("cy", "di"), ("bo", "cy"), ("di", "ed"), ("flo", "gus")];
/// let counts: Vec<_> = Watch::components().window(two).every(two).run(
///     calls.map(|(a, b)| Update::Insert(a, b)),
///     |reports| reports.map(|report| (report.updates, report.count)).collect(),
/// )?;
/// assert_eq!(counts, [(2, 2), (4, 2), (5, 2)]);
/// # Ok::<(), dynpipe_algos::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Watch {
    subject: Subject,
    settings: Settings,
    triangle_filters: Option<usize>,
    config: Config,
    metrics: Option<Metrics>,
}

impl Watch {
    /// Counts triangles.
    pub fn triangles() -> Self {
        let config = Config::new();
        Self {
            subject: Subject::Triangles,
            settings: Settings::default(),
            triangle_filters: None,
            config,
            metrics: None,
        }
    }

    /// Counts connected components.
    pub fn components() -> Self {
        Self { subject: Subject::Components, ..Self::triangles() }
    }

    /// Keeps a minimum spanning forest, and reports its [weight](Report::weight) and its trees.
    ///
    /// Inserts must have weights: from a [reader](dynpipe_formats::Options::weighted), or through the
    /// methods that take a [`WeightedUpdate`]. Inserting an edge again changes its weight.
    ///
    /// ```
    /// use dynpipe_algos::live::{Watch, WeightedUpdate::*};
    ///
    /// let updates = [Insert(1, 2, 5.0), Insert(2, 3, 1.0), Insert(3, 1, 2.0), Report, Delete(2, 3)];
    /// let weights: Vec<_> = Watch::minimum_forest()
    ///     .run_weighted(updates, |reports| reports.filter_map(|it| it.weight()).collect())?;
    /// assert_eq!(weights, [3.0, 7.0]);
    /// # Ok::<(), dynpipe_algos::Error>(())
    /// ```
    pub fn minimum_forest() -> Self {
        Self::forest(1.0)
    }

    /// Like [`minimum_forest`](Self::minimum_forest), for the greatest weight.
    pub fn maximum_forest() -> Self {
        Self::forest(-1.0)
    }

    fn forest(sign: f64) -> Self {
        let settings = Settings { has_weights: true, ..Settings::default() };
        Self { subject: Subject::Forest { sign, is_paper: false }, settings, ..Self::triangles() }
    }

    /// Has the pipe keep a forest by [DP_Kruskal](crate::forest::paper), which is far slower. The
    /// counts have no such program, and stay as they are.
    pub fn paper(mut self) -> Self {
        if let Subject::Forest { is_paper, .. } = &mut self.subject {
            *is_paper = true;
        }
        self
    }

    /// Also reports whenever the inserts and deletes so far are a multiple of this.
    pub fn every(self, updates: NonZeroU64) -> Self {
        Self { settings: Settings { every: Some(Length::Count(updates)), ..self.settings }, ..self }
    }

    /// Instead reports at each multiple of this span since 1970, from the first after the earliest update
    /// to the first after the latest, and not otherwise at the end. A report at time t has the updates
    /// before t. They must have times.
    pub fn every_span(self, span: Duration) -> Self {
        Self { settings: Settings { every: Some(nanos(span)), ..self.settings }, ..self }
    }

    /// Keeps only the edges that the last so many inserts name, and that were not deleted since.
    /// Repeats and self-loops count among those inserts.
    pub fn window(self, inserts: NonZeroU64) -> Self {
        Self {
            settings: Settings { window: Some(Length::Count(inserts)), ..self.settings },
            ..self
        }
    }

    /// Instead keeps the edges that were inserted within this span of time: for a periodic report at t,
    /// from t − span on. The updates must have times.
    pub fn window_span(self, span: Duration) -> Self {
        Self { settings: Settings { window: Some(nanos(span)), ..self.settings }, ..self }
    }

    /// Lets times be this far behind the latest before them. Updates are held back for so long, and are
    /// applied in order of time. A later one is an error. A reader's own lateness counts too.
    pub fn lateness(self, lateness: Duration) -> Self {
        let lateness = lateness.as_nanos().try_into().unwrap_or(u64::MAX);
        Self { settings: Settings { lateness, ..self.settings }, ..self }
    }

    /// Says that the graph has so many vertices, and that updates name no others. Those without an
    /// edge then count too, each as a component.
    pub fn vertices(self, vertices: u64) -> Self {
        Self { settings: Settings { declared: vertices, ..self.settings }, ..self }
    }

    /// Sets the workers, their cores and the like. A forest keeps its links at four
    /// [slots](Config::ring_slots), because its items grow with the graph.
    pub fn config(self, config: Config) -> Self {
        Self { config, ..self }
    }

    /// Has the pipes count their work in these metrics.
    pub fn metrics(self, metrics: &Metrics) -> Self {
        Self { metrics: Some(metrics.clone()), ..self }
    }

    /// Divides the triangle count among at most this many filters, from 1 to 64. The default is one
    /// for each worker that can run at once, up to 8.
    pub fn triangle_filters(self, filters: usize) -> Self {
        Self { triangle_filters: Some(filters.clamp(1, 64)), ..self }
    }

    /// Runs over updates that are at hand, and gives what `consume` makes of the reports.
    ///
    /// # Errors
    ///
    /// If the workers cannot start, or the graph outgrows 2³² − 2 vertices or edges.
    pub fn run<V: Hash + Eq + Send, R>(
        &self,
        updates: impl IntoIterator<Item = Update<V>, IntoIter: Send>,
        consume: impl FnOnce(&mut Results<'_, Report>) -> R,
    ) -> Result<R, Error> {
        Ok(self.pipeline(Pipe::new).run(batches::<V, _>(updates.into_iter()), consume)?)
    }

    /// Like [`run`](Self::run), for a forest.
    ///
    /// # Errors
    ///
    /// Also if a weight is not finite.
    pub fn run_weighted<V: Hash + Eq + Send, R>(
        &self,
        updates: impl IntoIterator<Item = WeightedUpdate<V>, IntoIter: Send>,
        consume: impl FnOnce(&mut Results<'_, Report>) -> R,
    ) -> Result<R, Error> {
        Ok(self.pipeline(Pipe::new).run(batches::<V, _>(updates.into_iter()), consume)?)
    }

    /// Like [`run`](Self::run), over a file or a stream. It counts the [vertices](Self::vertices) that
    /// those declare.
    ///
    /// A stream is read by the calling thread, so reports wait while it blocks. To answer a stream
    /// that pauses, use a [`Follower`](super::Follower).
    ///
    /// ```
    /// use dynpipe_algos::live::{UpdateReader, Watch};
    /// use dynpipe_formats::{Input, Options};
    ///
    /// let mut lines = UpdateReader::new(Input::bytes("log", b"a b\nb c\nc a\n"), &Options::default())?;
    /// let last = Watch::triangles().read(&mut lines, |reports| reports.last())?;
    /// assert_eq!(last.map(|report| report.count), Some(1));
    /// # Ok::<(), dynpipe_algos::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Also at a bad line. `consume` gets the reports above it, and none for the end.
    pub fn read<R>(
        &self,
        reader: &mut UpdateReader<'_>,
        consume: impl FnOnce(&mut Results<'_, Report>) -> R,
    ) -> Result<R, Error> {
        let (pipeline, may_block) =
            (self.for_reader(reader).pipeline(Pipe::new), reader.may_block());
        let batches = iter::from_fn(|| Batch::read(reader));
        Ok(if may_block {
            pipeline.try_drive(batches, consume)
        } else {
            let batches = batches.flat_map(|batch| {
                let before_error = batch.is_err().then(|| Ok(Batch::flush()));
                before_error.into_iter().chain([batch.map(Batch::followed)])
            });
            pipeline.try_run(batches, consume)
        }?)
    }

    /// Starts the workers, and gives an end for batches of updates and an end for reports.
    ///
    /// ```
    /// use dynpipe_algos::live::{Update, Watch};
    ///
    /// let (mut updates, mut reports) = Watch::components().start()?;
    /// updates.send(vec![Update::Insert(7, 8), Update::Report])?;
    /// assert_eq!(reports.recv()?.map(|report| report.vertices), Some(2));
    /// updates.finish();
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the workers cannot start.
    #[expect(clippy::type_complexity, reason = "an alias would only hide the engine's two ends")]
    pub fn start<V: Hash + Eq + Send + 'static>(
        &self,
    ) -> Result<(Sender<Vec<Update<V>>>, Receiver<Report>), Error> {
        Ok(self.pipeline(Pipe::new).start()?)
    }

    /// Like [`start`](Self::start), for updates that each have a time in nanoseconds since 1970.
    ///
    /// ```
    /// use std::time::Duration;
    /// use dynpipe_algos::live::{Update::Insert, Watch};
    ///
    /// let span = Duration::from_nanos(10);
    /// let (mut updates, mut reports) = Watch::components().every_span(span).window_span(span).start_timed()?;
    /// updates.send(vec![(3, Insert('a', 'b')), (7, Insert('c', 'd')), (12, Insert('b', 'c'))])?;
    /// updates.finish();
    /// let counts: Result<Vec<_>, _> = reports.iter().map(|it| it.map(|it| (it.time, it.count))).collect();
    /// assert_eq!(counts?, [(Some(10), 2), (Some(20), 1)]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the workers cannot start.
    #[expect(clippy::type_complexity, reason = "an alias would only hide the engine's two ends")]
    pub fn start_timed<V: Hash + Eq + Send + 'static>(
        &self,
    ) -> Result<(Sender<Vec<(i64, Update<V>)>>, Receiver<Report>), Error> {
        Ok(self.pipeline(Pipe::new).start()?)
    }

    /// Like [`start`](Self::start), for a forest.
    ///
    /// # Errors
    ///
    /// If the workers cannot start.
    #[expect(clippy::type_complexity, reason = "an alias would only hide the engine's two ends")]
    pub fn start_weighted<V: Hash + Eq + Send + 'static>(
        &self,
    ) -> Result<(Sender<Vec<WeightedUpdate<V>>>, Receiver<Report>), Error> {
        Ok(self.pipeline(Pipe::new).start()?)
    }

    /// Like [`start_timed`](Self::start_timed), for a forest.
    ///
    /// # Errors
    ///
    /// If the workers cannot start.
    #[expect(clippy::type_complexity, reason = "an alias would only hide the engine's two ends")]
    pub fn start_weighted_timed<V: Hash + Eq + Send + 'static>(
        &self,
    ) -> Result<(Sender<Vec<(i64, WeightedUpdate<V>)>>, Receiver<Report>), Error> {
        Ok(self.pipeline(Pipe::new).start()?)
    }

    /// An empty graph that the calling thread keeps by itself.
    pub fn sequential<V: Hash + Eq>(&self) -> Sequential<V> {
        match self.subject {
            Subject::Triangles => Sequential::triangles(Ledger::new(self.settings)),
            Subject::Components => Sequential::components(Ledger::new(self.settings)),
            Subject::Forest { sign, .. } => Sequential::forest(Ledger::new(self.settings), sign),
        }
    }

    pub(super) fn for_reader(&self, reader: &UpdateReader<'_>) -> Self {
        self.clone().lateness(reader.lateness().max(Duration::from_nanos(self.settings.lateness)))
    }

    /// Reports [each span](Self::every_span) even of a gap of over 10,000 in which nothing changes. Otherwise such a
    /// gap has only its first and its last report.
    pub fn all_periods(mut self, all_periods: bool) -> Self {
        self.settings.reports_all_periods = all_periods;
        self
    }

    /// What a saved state must have in common with this. It is part of the stored format.
    pub(super) fn describe(&self) -> String {
        let subject = match self.subject {
            Subject::Triangles => "triangles",
            Subject::Components => "components",
            Subject::Forest { sign: ..0.0, .. } => "maximum forest",
            Subject::Forest { .. } => "minimum forest",
        };
        format!("{subject}, {}", self.settings.describe())
    }

    /// `first_pipe` makes a pipe of the ledger.
    pub(super) fn pipeline<'a, V: Hash + Eq + Send + 'a, B: Into<Batch<V>> + HeapSize + 'a>(
        &self,
        first_pipe: impl Fn(LedgerStage<V, B>) -> Pipe<LedgerStage<V, B>>,
    ) -> Pipeline<'a, B, Report> {
        let ledger = |triangles| {
            let stage = LedgerStage::new(Ledger::new(self.settings), Chunker::new(triangles));
            Pipeline::new(first_pipe(stage).named("ledger")).input_bytes(B::bytes)
        };
        let of_chunks = |second: Pipeline<'a, Chunk, Report>| second.input_bytes(Chunk::bytes);
        let workers = self.useful_config().parallelism();
        let starts = |first| (first..).map(|filter| Place::new(1, filter)).take(workers - 1);
        // A restored ledger sends all its edges again, so the second pipe needs no saving.
        let chain = match self.subject {
            Subject::Triangles => {
                let shares = self.triangle_filters.unwrap_or(workers.min(USEFUL_TRIANGLE_FILTERS));
                let job = Triangles { shares: shares as u32 };
                let count = Pipe::new(TriangleCount { job, total: 0 }).named("shares").stateless();
                // The ledger has a worker to itself if there is one to spare.
                ledger(Some(job)).then(count).layout(starts(u64::from(shares >= workers)))
            }
            Subject::Components => {
                let count = Pipe::new(Components::default()).named("forest").stateless();
                ledger(None).then(of_chunks(count.into())).layout(starts(0).take(1))
            }
            Subject::Forest { sign, is_paper: false } => {
                ledger(None).then(of_chunks(forest::pipeline(sign))).layout(starts(0).take(1))
            }
            Subject::Forest { sign, .. } => {
                ledger(None).then(of_chunks(forest::paper::pipeline(sign)))
            }
        };
        self.metrics.iter().fold(chain.config(self.useful_config()), Pipeline::metrics)
    }

    /// Unless the workers were chosen, there are only as many as there are stages.
    fn useful_config(&self) -> Config {
        // The Input, the ledger and the generator, beside any filters.
        let stages = match self.subject {
            Subject::Triangles => 3 + self.triangle_filters.unwrap_or(USEFUL_TRIANGLE_FILTERS),
            Subject::Components => 3,
            Subject::Forest { is_paper: false, .. } => 3 + USEFUL_FOREST_LANES,
            Subject::Forest { .. } => usize::MAX,
        };
        let config = match self.subject {
            Subject::Forest { is_paper: false, .. } => self.config.clone().ring_slots(FOREST_SLOTS),
            _ => self.config.clone(),
        };
        match config.chosen_workers() {
            None if stages < config.parallelism() => config.workers(stages),
            _ => config,
        }
    }
}

fn batches<V, U>(updates: impl Iterator<Item = U>) -> impl Iterator<Item = Batch<V>>
where
    Vec<U>: Into<Batch<V>>,
{
    chunks(updates, BATCH_UPDATES).map(|updates| updates.into().followed())
}

/// At least one.
fn nanos(span: Duration) -> Length {
    let nanos = span.as_nanos().try_into().unwrap_or(u64::MAX);
    Length::Nanos(NonZeroU64::new(nanos).unwrap_or(NonZeroU64::MIN))
}
