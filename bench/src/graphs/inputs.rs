//! The four graphs, in memory and as files.

use std::io::{self, BufWriter, Write};
use std::rc::Rc;

use dynpipe_algos::generate;
use dynpipe_formats::Edge;
use flate2::Compression;
use flate2::write::GzEncoder;
use tempfile::{NamedTempFile, TempPath};

use crate::Size;
use crate::comparison::{Lazy, lazy};

const SEED: u64 = 1;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Kron,
    Uniform,
    Grid,
    Dense,
}

impl Kind {
    pub(super) const ALL: [Self; 4] = [Self::Kron, Self::Uniform, Self::Grid, Self::Dense];

    pub(super) fn name(self) -> &'static str {
        ["kron", "uniform", "grid", "dense"][self as usize]
    }

    pub(super) fn edges(self, size: Size) -> Lazy<Vec<Edge>> {
        let scale = size.pick(9, 20);
        lazy(move || match self {
            Self::Kron => generate::kron(scale, 16 << scale, SEED).collect(),
            Self::Uniform => generate::uniform(2 << scale, 16 << scale, SEED).collect(),
            Self::Grid => generate::grid([size.pick(60, 2500); 2], 0.65, 0.05, SEED).collect(),
            Self::Dense => generate::gnp(size.pick(100, 3000), 0.5, SEED).collect(),
        })
    }
}

/// How an edge list is written.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Spelling {
    Plain,
    LargeIds,
    Names,
    Gzip,
}

/// A temporary file. Having just been written, it is in the page cache.
pub(super) fn file(edges: &Lazy<Vec<Edge>>, spelling: Spelling) -> Lazy<TempPath> {
    let edges = Rc::clone(edges);
    lazy(move || save(&edges, spelling).expect("the temporary folder takes the graph"))
}

fn save(edges: &[Edge], spelling: Spelling) -> io::Result<TempPath> {
    let mut file = NamedTempFile::new()?;
    if spelling == Spelling::Gzip {
        let mut archive = GzEncoder::new(&mut file, Compression::default());
        write(edges, spelling, &mut archive)?;
        archive.finish()?;
    } else {
        write(edges, spelling, &mut file)?;
    }
    // Otherwise the system would write it back while the clock runs.
    file.as_file().sync_all()?;
    Ok(file.into_temp_path())
}

fn write(edges: &[Edge], spelling: Spelling, out: &mut dyn Write) -> io::Result<()> {
    // An odd factor keeps the ids distinct.
    let spread = |id: u32| (u64::from(id) + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mut out = BufWriter::with_capacity(1 << 20, out);
    for &[a, b] in edges {
        match spelling {
            Spelling::Plain | Spelling::Gzip => writeln!(out, "{a} {b}")?,
            Spelling::LargeIds => writeln!(out, "{} {}", spread(a), spread(b))?,
            Spelling::Names => writeln!(out, "user-{a:x} user-{b:x}")?,
        }
    }
    out.flush()
}
