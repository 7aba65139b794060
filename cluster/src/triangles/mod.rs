//! Counting triangles in a graph that no host holds whole.
//!
//! An edge belongs to the host that its hash names, so repeats meet and even a hub is spread
//! evenly. Vertices are ranked by falling degree, and `R(a)` is the list of `a`'s better-ranked
//! neighbours. A triangle is an edge with both ends in some `R(a)`, so each host can count those on
//! its own edges as the lists go by. Host 0 [drives](driver) this by sending [`Task`]s round the
//! ring.

mod counter;
mod driver;
mod edges;
mod holder;
mod lists;

use std::sync::{Arc, mpsc};

use dynpipe::{Context, Filter, Generator, Outcome, Spawner, Step};
use dynpipe_formats::{Options, Report};
use serde::{Deserialize, Serialize};

use self::counter::Counter;
use self::driver::Driver;
use self::holder::Holder;
use self::lists::Lists;
use crate::cluster::{Cluster, Finished, Plan};
use crate::error::Error;
use crate::stretch::{Growth, Site};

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
            generator: Spread,
            growth: Growth::Directed(Spread::settle),
            budget: u64::MAX,
            config: self.config_for_large_items(),
        };
        let ((reply, replies), (answer, answered)) = (mpsc::channel(), mpsc::channel());
        let options = options.clone();
        self.carry_out(
            plan,
            move |pipe| Ok(answer.send(Driver { pipe, replies }.count(inputs, &options)?)?),
            move |tasks| {
                tasks.for_each(|task| drop(reply.send(task)));
                Ok(answered.try_recv()?)
            },
        )
    }
}

/// What travels the pipe, in the order of first use.
#[derive(Serialize, Deserialize)]
enum Task {
    /// Takes the generator to the last host, leaving filters on each.
    Begin,
    /// Edges that no host has taken yet.
    Edges(Vec<edges::Packed>),
    /// The input is over, and had this many vertices.
    Vertices(u32),
    /// Drop the repeats in this bucket, and count the ends of the rest.
    Settle(usize),
    /// Add your degrees of the vertices from this one on. Returns to host 0.
    Degrees(usize, Vec<u32>),
    /// The ranks of the vertices from this one on.
    Ranks(usize, Vec<u32>),
    /// Rename the ends in this bucket to their ranks.
    Relabel(usize),
    /// Move this bucket into the rows.
    File(usize),
    /// Add your part of these lists. Returns to host 0.
    Gather(Lists),
    /// Count your edges that lie within one of these lists.
    Count(Lists),
    /// Add your count. Returns to host 0.
    Total(u64),
}

impl Task {
    fn bytes(&self) -> usize {
        match self {
            Self::Edges(edges) => 8 * edges.capacity(),
            Self::Degrees(_, values) | Self::Ranks(_, values) => 4 * values.capacity(),
            Self::Gather(lists) | Self::Count(lists) => lists.bytes(),
            _ => 0,
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Spread;

impl Spread {
    /// The size of the input is not known, so every host takes its share from the start.
    fn settle(&mut self, task: &mut Task, site: &Arc<Site>, cx: &mut Spawner<Part>) -> bool {
        if !matches!(task, Task::Begin) {
            return false;
        }
        let (rows, counters) = (Arc::default(), site.config.parallelism());
        cx.spawn(Part::Holder(Holder::new(Arc::clone(site), Arc::clone(&rows), counters)));
        for turn in 0..counters {
            cx.spawn(Part::Counter(Counter::new(Arc::clone(&rows), turn, counters)));
        }
        !site.is_last()
    }
}

impl Generator for Spread {
    type Filter = Part;

    fn item(&mut self, task: Task, cx: &mut Spawner<Part>) -> Outcome {
        if matches!(task, Task::Degrees(..) | Task::Gather(_) | Task::Total(_)) {
            cx.emit(task);
        }
        Ok(Step::Next)
    }
}

/// A host has one holder, and after it a counter for each worker.
enum Part {
    Holder(Holder),
    Counter(Counter),
}

impl Filter for Part {
    type Item = Task;
    type Out = Task;

    fn item(&mut self, mut task: Task, cx: &mut Context<Self>) -> Outcome {
        match self {
            Self::Holder(holder) => holder.work(&mut task)?,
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
