//! The graph jobs.

use std::ffi::{c_char, c_void};
use std::mem;
use std::sync::Mutex;

use dynpipe::Config;
use dynpipe_algos::{JobControl, Method, bitriangles, components, forest, triangles};

use crate::arguments::{self, Out, lock};
use crate::graph::{Graph, GraphKind, Vertex};
use crate::settings::{self, Settings};
use crate::status::{DYNPIPE_OK, Result, Status, guard};
use crate::warnings::warn;

/// Runs graph jobs with the same settings, and lets another thread cancel them.
#[derive(Debug)]
pub struct Runner {
    jobs: Mutex<dynpipe_algos::Runner>,
    control: JobControl,
}

/// The connected components of a graph.
#[repr(C)]
#[derive(Debug)]
pub struct Components {
    /// How many there are.
    pub count: u64,
    /// The vertices in the largest.
    pub largest: u64,
    /// The vertices in all.
    pub vertices: u64,
}

/// The triangles of a graph. Loops and repeated edges do not count.
#[repr(C)]
#[derive(Debug)]
pub struct Triangles {
    /// How many there are.
    pub count: u64,
    /// The vertices of the graph.
    pub vertices: u64,
    /// Its distinct edges.
    pub edges: u64,
    /// The share of the paths of two edges that a third edge closes.
    pub transitivity: f64,
}

/// A minimum spanning forest.
#[repr(C)]
#[derive(Debug)]
pub struct Forest {
    /// The sum of its weights.
    pub weight: f64,
    /// Its edges.
    pub edges: u64,
    /// Its vertices, which are all of the graph's.
    pub vertices: u64,
    /// Its trees.
    pub components: u64,
}

/// The cycles of six edges in a bipartite graph.
#[repr(C)]
#[derive(Debug)]
pub struct Bitriangles {
    /// The low 64 bits of their number.
    pub count: u64,
    /// The high 64 bits.
    pub count_high: u64,
    /// The distinct edges of the graph.
    pub edges: u64,
}

/// Gets a vertex, and the least vertex of its component.
pub type LabelCallback = Option<
    unsafe extern "C" fn(state: *mut c_void, vertex: *const Vertex, component: *const Vertex),
>;
/// Gets a vertex, the triangles that it is in, and its clustering coefficient.
pub type TrianglesCallback = Option<
    unsafe extern "C" fn(
        state: *mut c_void,
        vertex: *const Vertex,
        triangles: u64,
        clustering: f64,
    ),
>;
/// Gets an edge of a forest.
pub type EdgeCallback = Option<
    unsafe extern "C" fn(state: *mut c_void, a: *const Vertex, b: *const Vertex, weight: f64),
>;

impl Runner {
    fn new(config: Config) -> Self {
        let jobs = dynpipe_algos::Runner::new(Method::Pipe).config(config);
        Self { control: jobs.control(), jobs: Mutex::new(jobs) }
    }
}

/// Reads the graph and runs a job on it. A null runner has the default settings.
unsafe fn run<'a, T>(
    runner: *mut Runner,
    graph: *const Graph,
    kind: GraphKind,
    job: impl FnOnce(
        dynpipe_algos::Graph<'static>,
        &mut dynpipe_algos::Runner,
    ) -> std::result::Result<T, dynpipe_algos::Error>,
) -> Result<(T, &'a Graph)> {
    let default = Runner::new(Config::new());
    // SAFETY: the program keeps the header's rules, and the job consumes the opened graph.
    unsafe {
        let graph = arguments::reference(graph, "graph")?;
        let mut jobs = lock(&runner.as_ref().unwrap_or(&default).jobs, "running a job")?;
        let found = job(graph.open(kind)?, &mut jobs)?;
        let warnings = jobs.stats().warnings.clone();
        // The callback may start another job on this runner.
        drop(jobs);
        if graph.on_warning.is_some() {
            warn(warnings, graph.on_warning, graph.warning_state)?;
        }
        Ok((found, graph))
    }
}

/// Makes a runner, and sets `*runner`, to null on an error. It runs one job at a time. Each job also
/// takes null for a runner with the default settings.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynpipe_runner_new(
    settings: *const Settings,
    runner: *mut *mut Runner,
) -> Status {
    // SAFETY: the program keeps the header's rules.
    guard(|| unsafe {
        let runner = Out::new(runner, "runner")?;
        runner.set(std::ptr::null_mut());
        runner.set(Box::into_raw(Box::new(Runner::new(settings::config(settings)?))));
        Ok(DYNPIPE_OK)
    })
}

/// Sets how many bytes a count of triangles may hold, and the folder for the rest. Zero and null leave
/// them as they are: at first most of the free memory, and the system's folder.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynpipe_runner_set_memory(
    runner: *mut Runner,
    bytes: u64,
    temp_dir: *const c_char,
) -> Status {
    // SAFETY: the program keeps the header's rules.
    guard(|| unsafe {
        let folder = arguments::text(temp_dir, "temp_dir")?;
        let mut jobs = lock(&arguments::reference(runner, "runner")?.jobs, "running a job")?;
        if bytes > 0 {
            *jobs = mem::take(&mut *jobs).memory(bytes);
        }
        *jobs = folder.into_iter().fold(mem::take(&mut *jobs), dynpipe_algos::Runner::temp_dir);
        Ok(DYNPIPE_OK)
    })
}

/// From any thread: makes the running job, and every later one, return `DYNPIPE_ERROR_CANCELLED`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynpipe_runner_cancel(runner: *mut Runner) -> Status {
    guard(|| {
        // SAFETY: the program keeps the header's rules.
        unsafe { arguments::reference(runner, "runner") }?.control.cancel();
        Ok(DYNPIPE_OK)
    })
}

/// Frees a runner that no call is using. Null is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynpipe_runner_free(runner: *mut Runner) {
    if !runner.is_null() {
        // SAFETY: `dynpipe_runner_new` made it from a box, and the program gives it up.
        drop(unsafe { Box::from_raw(runner) });
    }
}

/// Finds the connected components, and sets `*found`. Then it calls `each`, unless that is null, for
/// every vertex, on this thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynpipe_find_components(
    runner: *mut Runner,
    graph: *const Graph,
    found: *mut Components,
    each: LabelCallback,
    state: *mut c_void,
) -> Status {
    // SAFETY: the program keeps the header's rules, and the vertices outlive the callback.
    guard(|| unsafe {
        let out = Out::new(found, "found")?;
        let (found, graph) = run(runner, graph, GraphKind::Plain, components::find)?;
        graph.warn(found.report());
        let (count, largest, vertices) = (found.count(), found.largest(), found.vertices());
        out.set(Components { count, largest, vertices });
        if let Some(each) = each {
            let [mut first, mut second] = [Vec::new(), Vec::new()];
            for (vertex, label) in found.labels() {
                each(state, &Vertex::new(vertex, &mut first), &Vertex::new(label, &mut second));
            }
        }
        Ok(DYNPIPE_OK)
    })
}

/// Counts the triangles, and sets `*found`. Then it calls `each`, unless that is null, for every
/// vertex, on this thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynpipe_count_triangles(
    runner: *mut Runner,
    graph: *const Graph,
    found: *mut Triangles,
    each: TrianglesCallback,
    state: *mut c_void,
) -> Status {
    // SAFETY: the program keeps the header's rules, and the vertices outlive the callback.
    guard(|| unsafe {
        let out = Out::new(found, "found")?;
        let query = triangles::Query::new().per_vertex(each.is_some());
        let (found, graph) =
            run(runner, graph, GraphKind::Plain, |graph, runner| query.run(graph, runner))?;
        graph.warn(found.report());
        let (count, vertices, edges) = (found.count(), found.vertices(), found.edges());
        out.set(Triangles { count, vertices, edges, transitivity: found.transitivity() });
        if let Some((each, rows)) = each.zip(found.per_vertex()) {
            let mut buffer = Vec::new();
            for row in rows {
                each(state, &Vertex::new(row.name, &mut buffer), row.triangles, row.clustering);
            }
        }
        Ok(DYNPIPE_OK)
    })
}

/// Finds a minimum spanning forest, and sets `*found`. Then it calls `each`, unless that is null, for
/// every edge of the forest, the lightest first, on this thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynpipe_find_forest(
    runner: *mut Runner,
    graph: *const Graph,
    found: *mut Forest,
    each: EdgeCallback,
    state: *mut c_void,
) -> Status {
    // SAFETY: the program keeps the header's rules, and the vertices outlive the callback.
    guard(|| unsafe {
        let out = Out::new(found, "found")?;
        let (found, graph) = run(runner, graph, GraphKind::Weighted, forest::minimum)?;
        graph.warn(found.report());
        let (edges, vertices) = (found.edge_count(), found.vertices());
        out.set(Forest { weight: found.weight(), edges, vertices, components: found.components() });
        if let Some(each) = each {
            let [mut first, mut second] = [Vec::new(), Vec::new()];
            for edge in found.edges() {
                let (a, b) = (Vertex::new(edge.a, &mut first), Vertex::new(edge.b, &mut second));
                each(state, &a, &b, edge.weight);
            }
        }
        Ok(DYNPIPE_OK)
    })
}

/// Counts the bitriangles, and sets `*found`. The sources are one side of the graph, and the targets
/// the other, even where they have the same names.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynpipe_count_bitriangles(
    runner: *mut Runner,
    graph: *const Graph,
    found: *mut Bitriangles,
) -> Status {
    // SAFETY: the program keeps the header's rules.
    guard(|| unsafe {
        let out = Out::new(found, "found")?;
        let (found, graph) = run(runner, graph, GraphKind::Bipartite, bitriangles::count)?;
        graph.warn(found.report());
        let (count, count_high) = (found.count() as u64, (found.count() >> 64) as u64);
        out.set(Bitriangles { count, count_high, edges: found.edges() });
        Ok(DYNPIPE_OK)
    })
}
