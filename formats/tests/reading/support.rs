//! Short ways to read some bytes and to check what comes of it.

use std::io::Write;

use dynpipe_formats::{Error, ErrorKind, Input, Options};

use crate::graph::{Graph, read_all};

/// Reads one file, and checks on the way that tiny blocks give the same outcome.
#[track_caller]
pub(crate) fn read_with(
    name: &str,
    bytes: impl AsRef<[u8]>,
    options: &Options,
) -> Result<Graph, Error> {
    let read = |options: &Options| read_all([Input::bytes(name, bytes.as_ref())], options);
    let outcome = read(options);
    assert_eq!(outcome, read(&options.clone().block_bytes(3)), "{}", bytes.as_ref().escape_ascii());
    outcome
}

#[track_caller]
pub(crate) fn read(name: &str, bytes: impl AsRef<[u8]>) -> Result<Graph, Error> {
    read_with(name, bytes, &Options::default())
}

pub(crate) fn exact() -> Options {
    Options::default().exact_names(true)
}

/// Asserts a refusal that holds `words`, and the edges that each of its remedies gives, as far as they are listed.
#[track_caller]
pub(crate) fn asks(name: &str, text: &str, words: &str, readings: &[&str]) {
    let error = read(name, text).refuses(words);
    assert!((readings.len()..=5).contains(&error.remedies().len()), "{error}");
    for (remedy, edges) in error.remedies().iter().zip(readings) {
        let options =
            remedy.settings.iter().try_fold(Options::default(), |options, it| options.set(it));
        read_with(name, text, &options.unwrap()).is(edges);
    }
}

pub(crate) fn columns(source: &str, target: &str) -> Options {
    Options::default().columns(source.parse().unwrap(), target.parse().unwrap())
}

pub(crate) fn conditions(tests: &[&str]) -> Options {
    tests.iter().map(|test| test.parse().unwrap()).fold(Options::default(), Options::condition)
}

impl Graph {
    /// The edges, joined by `, `, without the loops that stand for lone vertices.
    pub(crate) fn proper_edges(&self) -> String {
        let is_proper = |edge: &&String| edge.split_once('~').is_some_and(|(a, b)| a != b);
        Vec::from_iter(self.edges.iter().filter(is_proper).cloned()).join(", ")
    }
}

pub(crate) trait Outcome {
    /// Asserts the edges, joined by `, `, and that there is no warning.
    fn is(self, edges: &str) -> Graph;
    /// Asserts the edges, and that there is one warning, which holds `words`.
    fn warns(self, edges: &str, words: &str) -> Graph;
    /// Asserts a refusal whose message holds `words`.
    fn refuses(self, words: &str) -> Error;
    /// Asserts an error on this line, whose message holds `words`.
    fn fails(self, kind: ErrorKind, line: impl Into<Option<u64>>, words: &str) -> Error;
}

impl Outcome for Result<Graph, Error> {
    #[track_caller]
    fn is(self, edges: &str) -> Graph {
        let graph = self.unwrap();
        assert_eq!((&*graph.edges.join(", "), &*graph.report.warnings), (edges, &[][..]));
        graph
    }

    #[track_caller]
    fn warns(self, edges: &str, words: &str) -> Graph {
        let graph = self.unwrap();
        assert_eq!(graph.edges.join(", "), edges);
        let warnings = &graph.report.warnings;
        assert!(matches!(&warnings[..], [one] if one.contains(words)), "{warnings:?}");
        graph
    }

    #[track_caller]
    fn refuses(self, words: &str) -> Error {
        let error = self.unwrap_err();
        assert!(error.to_string().contains(words), "{error}");
        error
    }

    #[track_caller]
    fn fails(self, kind: ErrorKind, line: impl Into<Option<u64>>, words: &str) -> Error {
        let error = self.unwrap_err();
        assert_eq!((error.kind(), error.line()), (kind, line.into()), "{error}");
        assert!(error.file().is_some() && error.to_string().contains(words), "{error}");
        error
    }
}

type Archiver = fn(&[u8]) -> Vec<u8>;

pub(crate) const ARCHIVERS: [Archiver; 3] = [gzip, zstd, bzip2];

pub(crate) fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn zstd(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
    encoder.include_checksum(true).unwrap();
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn bzip2(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// The path from 0 to `edges`, an edge a line.
pub(crate) fn path(edges: u32) -> String {
    (0..edges).map(|from| format!("{from} {}\n", from + 1)).collect()
}
