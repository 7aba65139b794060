//! Components and triangles, from the input to the count.

mod peer;

use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::rc::Rc;

use dynpipe_algos::{Graph, Method, Runner, components, generate, triangles};
use dynpipe_formats::Edge;
use tempfile::{NamedTempFile, TempPath};

use crate::comparison::{Lazy, lazy};
use crate::cores::pinned;
use crate::{Comparison, Size};

#[derive(Clone, Copy)]
enum Source<'a> {
    Memory(&'a [Edge]),
    File(&'a Path),
}

#[derive(Clone, Copy)]
struct Job {
    name: &'static str,
    ours: fn(Graph<'_>, &mut Runner) -> Result<u64, dynpipe_algos::Error>,
    peer: fn(Source<'_>) -> u64,
}

const JOBS: [Job; 2] = [
    Job {
        name: "components",
        ours: |graph, runner| Ok(components::find(graph, runner)?.count()),
        peer: peer::components,
    },
    Job {
        name: "triangles",
        ours: |graph, runner| Ok(triangles::count(graph, runner)?.count()),
        peer: peer::triangles,
    },
];

impl Job {
    fn run(self, source: Source<'_>, method: Method, workers: usize) -> u64 {
        let graph = match source {
            Source::Memory(edges) => edges.into(),
            Source::File(path) => Graph::open(path).expect("the file was just written"),
        };
        (self.ours)(graph, &mut Runner::new(method).config(pinned(workers)))
            .expect("the graph is sound")
    }

    fn against_all<T: 'static>(
        self,
        comparison: Comparison,
        input: &Lazy<T>,
        source: fn(&T) -> Source<'_>,
    ) -> Comparison {
        let ours = |method, workers| move |input: &T| self.run(source(input), method, workers);
        comparison
            .with_input("pipe, 2 workers", input, ours(Method::Pipe, 2))
            .with_input("pipe, 1 worker", input, ours(Method::Pipe, 1))
            .with_input("sequential", input, ours(Method::Sequential, 1))
            .with_input("graph crate", input, move |input| (self.peer)(source(input)))
    }
}

fn graphs(size: Size) -> [(&'static str, Lazy<Vec<Edge>>); 5] {
    let (scale, side, vertices) = size.pick((9, 60, 100), (20, 2500, 3000));
    [
        ("kron", lazy(move || generate::kron(scale, 16 << scale, 1).collect())),
        ("uniform", lazy(move || generate::uniform(2 << scale, 16 << scale, 1).collect())),
        ("grid", lazy(move || generate::grid([side; 2], 0.65, 0.05, 1).collect())),
        (
            "social",
            lazy(move || {
                generate::social(size.pick(3, 89), size.pick(99, 10_000), 77, 1).collect()
            }),
        ),
        ("dense", lazy(move || generate::gnp(vertices, 0.5, 1).collect())),
    ]
}

/// A temporary file. Having just been written, it is in the page cache.
fn save(edges: &[Edge]) -> io::Result<TempPath> {
    let (file, path) = NamedTempFile::new()?.into_parts();
    let mut text = BufWriter::new(file);
    edges.iter().try_for_each(|[a, b]| writeln!(text, "{a} {b}"))?;
    // Otherwise the system would write it back while the clock runs.
    text.into_inner()?.sync_all()?;
    Ok(path)
}

pub(crate) fn comparisons(size: Size) -> Vec<Comparison> {
    let mut all = Vec::new();
    for (graph, edges) in graphs(size) {
        let saved = Rc::clone(&edges);
        let file = lazy(move || save(&saved).expect("the temporary folder takes the graph"));
        for job in JOBS {
            // The peer, which shares nothing with it, must agree.
            let known = Rc::clone(&edges);
            let expected = lazy(move || job.run(Source::Memory(&known), Method::Sequential, 1));
            let new = |from: &str, about: &str| {
                let about = format!("The {} of {graph}, {about}.", job.name);
                Comparison::new(format!("{}/{from}/{graph}", job.name), about, Rc::clone(&expected))
            };
            let in_memory = new("memory", "from edges in memory");
            all.push(job.against_all(in_memory, &edges, |edges| Source::Memory(edges)));
            let from_file = new("file", "from a text file in the page cache");
            all.push(job.against_all(from_file, &file, |path| Source::File(path)));
        }
    }
    all
}
