//! What to count, and the ways to feed it.

use std::hash::Hash;
use std::num::NonZeroU64;

use dynpipe::{Config, Pipe, Pipeline, Place, Receiver, Results, Sender};

use super::components::Components;
use super::ledger::{Ledger, LedgerStage};
use super::shares::{Job, Tally};
use super::triangles::Triangles;
use super::{Report, Sequential, Update, UpdateReader};
use crate::Error;
use crate::job::chunks;

const BATCH_UPDATES: usize = 1024;
/// Every triangle filter looks at every change, and keeps a row for every vertex. Beyond this many,
/// that outweighs its part of the intersections.
const USEFUL_TRIANGLE_FILTERS: usize = 8;

#[derive(Clone, Copy, Debug)]
enum Subject {
    Triangles,
    Components,
}

/// The settings of a live count.
///
/// It reports at each [`Update::Report`], after [every](Self::every) so many updates, and at the end.
///
/// | the updates are | call |
/// | --- | --- |
/// | in memory | [`run`](Self::run) |
/// | lines of a file or a stream | [`read`](Self::read) |
/// | pushed as they happen | [`start`](Self::start) |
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
    every: Option<NonZeroU64>,
    window: Option<NonZeroU64>,
    vertices: u64,
    triangle_filters: Option<usize>,
    config: Config,
}

impl Watch {
    /// Counts triangles.
    pub fn triangles() -> Self {
        let config = Config::new();
        Self {
            subject: Subject::Triangles,
            every: None,
            window: None,
            vertices: 0,
            triangle_filters: None,
            config,
        }
    }

    /// Counts connected components.
    pub fn components() -> Self {
        Self { subject: Subject::Components, ..Self::triangles() }
    }

    /// Also reports whenever the inserts and deletes so far are a multiple of this.
    pub fn every(self, updates: NonZeroU64) -> Self {
        Self { every: Some(updates), ..self }
    }

    /// Keeps only the edges that the last so many inserts name, and that were not deleted since.
    /// Repeats and self-loops count among those inserts.
    pub fn window(self, inserts: NonZeroU64) -> Self {
        Self { window: Some(inserts), ..self }
    }

    /// Says that the graph has so many vertices, and that updates name no others. Those without an
    /// edge then count too, each as a component.
    pub fn vertices(self, vertices: u64) -> Self {
        Self { vertices, ..self }
    }

    /// Sets the workers, their cores and the like.
    pub fn config(self, config: Config) -> Self {
        Self { config, ..self }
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
        Ok(self.pipeline().run(chunks(updates.into_iter(), BATCH_UPDATES), consume)?)
    }

    /// Like [`run`](Self::run), over a file or a stream. It counts the [vertices](Self::vertices) that
    /// those declare.
    ///
    /// A stream is read by the calling thread, so reports wait while it blocks. To answer a stream
    /// that pauses, send the reader's batches to [`start`](Self::start) from another thread.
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
        let (first, may_block) = (reader.next(), reader.may_block());
        let pipeline =
            self.clone().vertices(self.vertices.max(reader.declared_vertices())).pipeline();
        let batches = first.into_iter().chain(reader);
        Ok(if may_block {
            pipeline.try_drive(batches, consume)
        } else {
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
        Ok(self.pipeline().start()?)
    }

    /// An empty graph that the calling thread keeps by itself.
    pub fn sequential<V: Hash + Eq>(&self) -> Sequential<V> {
        let ledger = Ledger::new(self.every, self.window, self.vertices);
        match self.subject {
            Subject::Triangles => Sequential::triangles(ledger),
            Subject::Components => Sequential::components(ledger),
        }
    }

    fn pipeline<'a, V: Hash + Eq + Send + 'a>(&self) -> Pipeline<'a, Vec<Update<V>>, Report> {
        let workers = self.useful_config().parallelism();
        let starts = |first| (first..).map(|filter| Place::new(1, filter)).take(workers - 1);
        match self.subject {
            Subject::Triangles => {
                let shares = self.triangle_filters.unwrap_or(workers.min(USEFUL_TRIANGLE_FILTERS));
                // The ledger has a worker to itself if there is one to spare.
                let first = u64::from(shares >= workers);
                self.chain(Triangles { shares: shares as u32 }).layout(starts(first))
            }
            Subject::Components => self.chain(Components).layout(starts(0).take(1)),
        }
    }

    fn chain<'a, V: Hash + Eq + Send + 'a>(
        &self,
        job: impl Job + 'a,
    ) -> Pipeline<'a, Vec<Update<V>>, Report> {
        let ledger = LedgerStage::new(Ledger::new(self.every, self.window, self.vertices), job);
        Pipeline::new(Pipe::new(ledger).named("ledger"))
            .then(Pipe::new(Tally::new(job)).named("shares"))
            .config(self.useful_config())
    }

    /// Unless the workers were chosen, triangles get only as many as they have stages.
    fn useful_config(&self) -> Config {
        // The Input, the ledger and the generator, beside the filters.
        let stages = 3 + self.triangle_filters.unwrap_or(USEFUL_TRIANGLE_FILTERS);
        let config = self.config.clone();
        match (self.subject, config.chosen_workers()) {
            (Subject::Triangles, None) if stages < config.parallelism() => config.workers(stages),
            _ => config,
        }
    }
}
