//! Components and triangles, from the input to the count.

mod inputs;
mod peer;
mod textbook;

use std::path::Path;
use std::rc::Rc;

use dynpipe_algos::{Graph, Method, Runner, components, triangles};
use dynpipe_formats::Edge;
use tempfile::TempPath;

use self::inputs::{Kind, Spelling};
use crate::comparison::{Lazy, lazy};
use crate::cores::pinned;
use crate::{Comparison, Size};

#[derive(Clone, Copy)]
enum Source<'a> {
    Memory(&'a [Edge]),
    File(&'a Path),
}

trait Input: 'static {
    fn source(&self) -> Source<'_>;
}

impl Input for Vec<Edge> {
    fn source(&self) -> Source<'_> {
        Source::Memory(self)
    }
}

impl Input for TempPath {
    fn source(&self) -> Source<'_> {
        Source::File(self)
    }
}

#[derive(Clone, Copy)]
struct Job {
    name: &'static str,
    ours: fn(Graph<'_>, &mut Runner) -> Result<u64, dynpipe_algos::Error>,
    textbook: fn(&[Edge]) -> u64,
    peer: fn(Source<'_>) -> u64,
    /// Over the peer, from a file, for each kind of graph.
    targets: [Option<f64>; 4],
}

const JOBS: [Job; 2] = [
    Job {
        name: "components",
        ours: |graph, runner| Ok(components::find(graph, runner)?.count()),
        textbook: textbook::components,
        peer: peer::components,
        targets: [Some(7.0), Some(6.0), Some(5.0), None],
    },
    Job {
        name: "triangles",
        ours: |graph, runner| Ok(triangles::count(graph, runner)?.count()),
        textbook: textbook::triangles,
        peer: peer::triangles,
        targets: [Some(9.0), Some(5.0), Some(3.5), Some(60.0)],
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

    fn against_all<I: Input>(self, comparison: Comparison, input: &Lazy<I>) -> Comparison {
        comparison
            .with_input("pipe, 2 workers", input, move |input| {
                self.run(input.source(), Method::Pipe, 2)
            })
            .with_input("pipe, 1 worker", input, move |input| {
                self.run(input.source(), Method::Pipe, 1)
            })
            .with_input("sequential", input, move |input| {
                self.run(input.source(), Method::Sequential, 1)
            })
            .with_input("textbook", input, move |input| match input.source() {
                Source::Memory(edges) => (self.textbook)(edges),
                Source::File(path) => (self.textbook)(&textbook::read(path)),
            })
            .with_input("graph crate", input, move |input| (self.peer)(input.source()))
    }

    fn in_each_spelling(
        self,
        mut comparison: Comparison,
        files: &[(&str, Lazy<TempPath>)],
    ) -> Comparison {
        for (spelling, file) in files {
            for (way, method) in [("2 workers", Method::Pipe), ("sequential", Method::Sequential)] {
                let run = move |file: &TempPath| self.run(file.source(), method, 2);
                comparison = comparison.with_input(&format!("{spelling}, {way}"), file, run);
            }
        }
        comparison
    }
}

pub(crate) fn comparisons(size: Size) -> Vec<Comparison> {
    let mut all = Vec::new();
    for kind in Kind::ALL {
        let (edges, graph) = (kind.edges(size), kind.name());
        let spellings = [
            ("plain", Spelling::Plain),
            ("64-bit ids", Spelling::LargeIds),
            ("text names", Spelling::Names),
            ("gzip", Spelling::Gzip),
        ];
        let files = spellings.map(|(name, spelling)| (name, inputs::file(&edges, spelling)));
        for job in JOBS {
            // The textbook program and the peer, which share nothing with it, must agree.
            let known = Rc::clone(&edges);
            let expected = lazy(move || job.run(Source::Memory(&known), Method::Sequential, 1));
            let new = |from: &str, about: &str| {
                let about = format!("The {} of {graph}, {about}.", job.name);
                Comparison::new(format!("{}/{from}/{graph}", job.name), about, Rc::clone(&expected))
            };
            all.push(job.against_all(new("memory", "from edges in memory"), &edges));
            let from_file =
                job.against_all(new("file", "from a text file in the page cache"), &files[0].1);
            all.push(from_file.target(job.targets[kind as usize]));
            if kind == Kind::Kron {
                all.push(
                    job.in_each_spelling(new("formats", "from files written four ways"), &files),
                );
            }
        }
    }
    all
}
