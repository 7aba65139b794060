//! Counting triangles in a graph that no host holds whole.
//!
//! An edge belongs to the host that its hash names, so repeats meet and even a hub is spread
//! evenly. The steps are those of one host, in `dynpipe-algos`: the *row* of a vertex holds its
//! neighbours of better rank, and a triangle is an edge with both ends in one row.
//!
//! Take the triangle `c < b < a`, with its three edges on three hosts. The row of `a` goes round the
//! hosts once, and gathers `b` and `c` from the two that have those edges. Then it goes round again, and
//! the host that has the edge from `b` to `c` counts the triangle. Host 0 [drives](driver) this by
//! sending [`Task`]s.

mod counter;
mod driver;
mod share;
mod store;
mod task;

use std::sync::{Arc, mpsc};

use dynpipe::{Context, Filter, Generator, Outcome, Spawner, Step};
use dynpipe_algos::{Graph, Runner};
use dynpipe_formats::{Options, Report};
use serde::{Deserialize, Serialize};

use self::counter::Counter;
use self::driver::Driver;
use self::store::EdgeStore;
use self::task::Task;
use crate::cluster::{Cluster, Finished, Plan};
use crate::error::Error;
use crate::local::{Growth, HostContext};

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

impl Cluster {
    /// Counts the triangles of the graph in `inputs`, which only host 0 reads, and only once.
    ///
    /// The edges are divided in proportion to the hosts' [budgets](Self::memory). Without budgets
    /// they are divided evenly, and memory is not limited.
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
        inputs: impl IntoIterator<Item = dynpipe_formats::Input<'static>> + Send + 'static,
        options: &Options,
    ) -> Result<Finished<Triangles>, Error> {
        let plan = Plan {
            job: "dynpipe triangles",
            generator: SpawnOnEveryHost,
            growth: Growth::ByJob(SpawnOnEveryHost::spawn_filters),
            budget: u64::MAX,
            config: self.config_for_large_items(),
        };
        let ((reply, replies), (answer, answered)) = (mpsc::channel(), mpsc::channel());
        let (options, mut runner) =
            (options.clone(), Runner::default().config(self.config.clone()));
        self.run_plan(
            plan,
            move |pipe| {
                let graph = Graph::read(inputs, &options)?;
                Ok(answer.send(Driver { pipe, replies }.count(graph, &mut runner)?)?)
            },
            move |tasks| {
                tasks.for_each(|task| drop(reply.send(task)));
                Ok(answered.try_recv()?)
            },
        )
    }
}

#[derive(Serialize, Deserialize)]
struct SpawnOnEveryHost;

impl SpawnOnEveryHost {
    /// The size of the input is not known, so every host takes its share from the start.
    fn spawn_filters(
        &mut self,
        task: &mut Task,
        host: &Arc<HostContext>,
        cx: &mut Spawner<Part>,
    ) -> Result<bool, Error> {
        if !matches!(task, Task::Begin) {
            return Ok(false);
        }
        let (rows, counters) = (Arc::default(), host.config.parallelism());
        cx.spawn(Part::Store(EdgeStore::new(Arc::clone(host), Arc::clone(&rows))));
        for turn in 0..counters {
            cx.spawn(Part::Counter(Counter::new(Arc::clone(&rows), turn, counters)));
        }
        Ok(!host.is_last())
    }
}

impl Generator for SpawnOnEveryHost {
    type Filter = Part;

    fn item(&mut self, task: Task, cx: &mut Spawner<Part>) -> Outcome {
        if matches!(task, Task::Gather(_) | Task::Total(_)) {
            cx.emit(task);
        }
        Ok(Step::Next)
    }
}

/// A host has one store, and after it a counter for each worker.
enum Part {
    Store(EdgeStore),
    Counter(Counter),
}

impl Filter for Part {
    type Item = Task;
    type Out = Task;

    fn item(&mut self, mut task: Task, cx: &mut Context<Self>) -> Outcome {
        match self {
            Self::Store(store) => store.work(&mut task)?,
            Self::Counter(counter) => counter.work(&mut task)?,
        }
        cx.pass(task);
        Ok(Step::Next)
    }

    fn item_bytes(task: &Task) -> usize {
        task.bytes()
    }

    fn out_bytes(task: &Task) -> usize {
        task.bytes()
    }
}
