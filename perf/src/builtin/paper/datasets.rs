//! The graphs of the papers: where to find them, and what stands in for one that is missing.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{fs, iter};

use dynpipe_algos::generate;
use dynpipe_formats::{Block, Edge, Input, Numbering, Options, Reader};
use itertools::Itertools;

use super::approach::Approach;
use super::approach::Problem::{self, Bitriangles, Components, Forests, Streams, Triangles};
use crate::Result;
use crate::measure::options::scaled;

const SNAP: &str = "https://snap.stanford.edu/data/";
const COLOURING: &str = "https://cedric.cnam.fr/~porumbed/graphs/";
const ROADS: &str = "https://www.diag.uniroma1.it/challenge9/data/USA-road-d/";
const KONECT: &str = "http://konect.cc/files/download.tsv.";
/// A stream is cut to this many edges, since the baselines take time in the square of it.
const STREAM_EDGES: u64 = 10_000;
const DEEPEST_FOLDER: usize = 4;

#[derive(Clone, Copy)]
enum StandIn {
    /// This many vertices, with this share of their pairs.
    Dense(u64, f64),
    /// This many random edges, over this many ids.
    Uniform(u64, u64),
    /// A square lattice of this side.
    Road(u64),
    /// This many lines of a Kronecker graph, over about this many ids.
    Skewed(u64, u64),
}

pub(super) struct Dataset {
    pub(super) name: &'static str,
    pub(super) problem: Problem,
    file: RemoteFile,
    stand_in: StandIn,
}

/// The site that has it, the stem of its name, and its ending.
type RemoteFile = [&'static str; 3];

const fn dataset(
    name: &'static str,
    problem: Problem,
    file: RemoteFile,
    stand_in: StandIn,
) -> Dataset {
    Dataset { name, problem, file, stand_in }
}

/// G(n, p), which has no file.
const fn random(name: &'static str, n: u64, p: f64) -> Dataset {
    dataset(name, Forests, [""; 3], StandIn::Dense(n, p))
}

/// Those of one problem are side by side.
#[rustfmt::skip]
pub(super) const DATASETS: [Dataset; 20] = [
    dataset("DSJC1000.1", Triangles, [COLOURING, "DSJC1000.1", "col"], StandIn::Dense(1000, 0.1)),
    dataset("DSJC1000.5", Triangles, [COLOURING, "DSJC1000.5", "col"], StandIn::Dense(1000, 0.5)),
    dataset("DSJC1000.9", Triangles, [COLOURING, "DSJC1000.9", "col"], StandIn::Dense(1000, 0.9)),
    dataset("USA-road-d.NY", Triangles, [ROADS, "USA-road-d.NY", "gr.gz"], StandIn::Road(514)),
    dataset("ego-Facebook", Triangles, [SNAP, "facebook_combined", "txt.gz"], StandIn::Skewed(88_234, 4039)),
    dataset("email-Enron", Components, [SNAP, "email-Enron", "txt.gz"], StandIn::Skewed(183_831, 36_692)),
    dataset("ca-AstroPh", Components, [SNAP, "ca-AstroPh", "txt.gz"], StandIn::Skewed(198_050, 18_772)),
    dataset("web-Google", Components, [SNAP, "web-Google", "txt.gz"], StandIn::Skewed(5_105_039, 875_713)),
    dataset("moreno_crime", Bitriangles, [KONECT, "moreno_crime", "tar.bz2"], StandIn::Uniform(1476, 690)),
    dataset("wang-amazon", Bitriangles, [KONECT, "wang-amazon", "tar.bz2"], StandIn::Uniform(29_062, 13_000)),
    dataset("opsahl-ucforum", Bitriangles, [KONECT, "opsahl-ucforum", "tar.bz2"], StandIn::Uniform(7089, 700)),
    random("gnp-1000-0.1", 1000, 0.1),
    random("gnp-1000-0.5", 1000, 0.5),
    random("gnp-1000-0.9", 1000, 0.9),
    random("gnp-5000-0.1", 5000, 0.1),
    random("gnp-5000-0.5", 5000, 0.5),
    random("gnp-5000-0.9", 5000, 0.9),
    dataset("CollegeMsg", Streams, [SNAP, "CollegeMsg", "txt.gz"], StandIn::Skewed(20_296, 1899)),
    dataset("email-Eu-core-temporal", Streams, [SNAP, "email-Eu-core-temporal", "txt.gz"], StandIn::Skewed(24_929, 986)),
    dataset("soc-sign-bitcoinotc", Streams, [SNAP, "soc-sign-bitcoinotc", "csv.gz"], StandIn::Skewed(35_592, 5881)),
];

pub(super) struct Loaded {
    /// The graph's name, which says so if it is a stand-in.
    pub(super) label: String,
    /// Where it came from, in a sentence.
    pub(super) origin: String,
    pub(super) edges: Vec<Edge>,
}

impl Dataset {
    pub(super) fn load(&self, data: Option<&Path>, size: f64) -> Result<Loaded> {
        let Self { name, file: [site, stem, ending], .. } = self;
        if let (Forests, StandIn::Dense(n, p)) = (self.problem, self.stand_in) {
            let label = format!("G({}; {p})", scaled(n, size.sqrt()));
            let origin = format!("{label} is generated.");
            return Ok(Loaded { label, origin, edges: self.stand_in.generate(size) });
        }
        let file = data.map(|data| find(data, stem, DEEPEST_FOLDER)).transpose()?.flatten();
        let (label, origin, mut edges) = match file {
            Some(file) => {
                (name.to_string(), format!("{name} is {}.", file.display()), read(&file)?)
            }
            None => {
                let unpack = if ending.starts_with("tar") { ", and unpack it" } else { "" };
                let origin = format!(
                    "{name} is missing, and a generated graph stands in for it. Download \
                     {site}{stem}.{ending} into the folder that --data names{unpack}."
                );
                (format!("{name} stand-in"), origin, self.stand_in.generate(size))
            }
        };
        let mut seen = HashSet::new();
        edges.retain(|&[a, b]| match self.problem {
            Bitriangles => seen.insert([a, b]),
            // A loop names a vertex, which matters to components alone.
            problem => (a != b || problem == Components) && seen.insert([a.min(b), a.max(b)]),
        });
        if self.problem == Streams {
            edges.truncate(scaled(STREAM_EDGES, size) as usize);
        }
        Ok(Loaded { label, origin, edges })
    }
}

impl StandIn {
    fn generate(self, size: f64) -> Vec<Edge> {
        let side = |full| scaled(full, size.sqrt());
        match self {
            Self::Dense(full, share) => generate::gnp(side(full) as u32, share, 1).collect(),
            Self::Uniform(lines, ids) => {
                generate::uniform(scaled(ids, size) as u32, scaled(lines, size), 1).collect()
            }
            Self::Road(full) => generate::grid([side(full) as u16; 2], 0.66, 0.03, 1).collect(),
            Self::Skewed(lines, ids) => {
                let scale = scaled(ids, size).next_power_of_two().ilog2();
                generate::kron(scale, scaled(lines, size), 1).collect()
            }
        }
    }
}

/// The first file by name that is called `stem`, with any endings, or as KONECT names it: `out.` and
/// then the stem.
fn find(folder: &Path, stem: &str, depth: usize) -> Result<Option<PathBuf>> {
    let list = || fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect();
    let listed: std::io::Result<Vec<_>> = list();
    let mut paths = listed.map_err(|error| format!("cannot read {}: {error}", folder.display()))?;
    paths.sort();
    for path in paths {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_match = name.strip_prefix("out.").is_some_and(|rest| rest.starts_with(stem))
            || name.strip_prefix(stem).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
        if path.is_file() && is_match {
            return Ok(Some(path));
        }
        if path.is_dir()
            && depth > 0
            && let Some(found) = find(&path, stem, depth - 1)?
        {
            return Ok(Some(found));
        }
    }
    Ok(None)
}

fn read(file: &Path) -> Result<Vec<Edge>> {
    let options = Options::default();
    let mut reader = Reader::new([Input::path(file)], &options)?;
    let (mut numbering, mut block, mut edges) =
        (Numbering::new(&options), Block::default(), Vec::new());
    while reader.read(&mut block)? {
        block.parse();
        numbering.number(&mut block)?;
        edges.extend_from_slice(block.edges());
    }
    numbering.finish()?;
    Ok(edges)
}

impl Approach {
    /// Each once. The sequential program is first, as in the other experiments.
    pub(super) fn names() -> impl Iterator<Item = &'static str> {
        let all = DATASETS.iter().flat_map(|dataset| dataset.problem.approaches());
        iter::once(&Self::Sequential).chain(all).map(|approach| approach.name()).unique()
    }
}
