//! `dynpipe gen`.

use std::io::{self, BufWriter, Write};

use clap::{Args, Subcommand, value_parser};
use dynpipe_algos::generate;
use dynpipe_formats::Edge;

use crate::failure::Failure;
use crate::output::Output;

const EXAMPLES: &str = "\
Examples:
  dynpipe gen kron --scale 16 --seed 7 > kron.txt
  dynpipe gen gnp --vertices 1000 --probability 0.1 | dynpipe triangles

The defaults give the graphs of the benchmarks.";

/// Print a random graph as an edge list; a seed gives the same bytes in every release
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    kind: Kind,

    /// The seed
    #[arg(long, value_name = "N", default_value_t = 1, global = true)]
    seed: u64,
}

#[derive(Subcommand)]
enum Kind {
    /// Graph500's skewed graph, with shuffled ids, repeats and loops
    Kron {
        /// There are 2^N ids
        #[arg(long, value_name = "N", default_value_t = 20, value_parser = value_parser!(u32).range(..=32))]
        scale: u32,
        /// The number of lines for each id
        #[arg(long, value_name = "N", default_value_t = 16)]
        edge_factor: u32,
    },
    /// Edges with both ends random
    Uniform {
        /// The number of ids
        #[arg(long, value_name = "N", default_value_t = 1 << 21, value_parser = value_parser!(u32).range(1..))]
        vertices: u32,
        /// The number of lines [default: 8 for each id]
        #[arg(long, value_name = "N")]
        edges: Option<u64>,
    },
    /// A lattice like a road map, in the order of its vertices
    Grid {
        /// The vertices in a row
        #[arg(long, value_name = "N", default_value_t = 2500)]
        width: u16,
        /// The number of rows [default: the width]
        #[arg(long, value_name = "N")]
        height: Option<u16>,
        /// The probability of each side of a cell
        #[arg(long, value_name = "P", default_value_t = 0.65, value_parser = parse_probability)]
        sides: f64,
        /// The probability of a cell's diagonal
        #[arg(long, value_name = "P", default_value_t = 0.05, value_parser = parse_probability)]
        diagonals: f64,
    },
    /// Separate groups of friends, with skewed degrees and many triangles
    Social {
        /// The number of groups
        #[arg(long, value_name = "N", default_value_t = 89)]
        groups: u32,
        /// The mean number of ids in a group
        #[arg(long, value_name = "N", default_value_t = 10_000)]
        size: u16,
        /// The mean number of friends
        #[arg(long, value_name = "N", default_value_t = 77)]
        degree: u8,
    },
    /// G(n, p): every pair of vertices is an edge with the same probability
    Gnp {
        /// The number of ids
        #[arg(long, value_name = "N", default_value_t = 3000)]
        vertices: u32,
        /// The probability of each edge
        #[arg(long, value_name = "P", default_value_t = 0.5, value_parser = parse_probability)]
        probability: f64,
    },
}

impl Arguments {
    pub(crate) fn run(self) -> Result<(), Failure> {
        let seed = self.seed;
        Ok(match self.kind {
            Kind::Kron { scale, edge_factor } => {
                print(generate::kron(scale, u64::from(edge_factor) << scale, seed))
            }
            Kind::Uniform { vertices, edges } => {
                print(generate::uniform(vertices, edges.unwrap_or(8 * u64::from(vertices)), seed))
            }
            Kind::Grid { width, height, sides, diagonals } => {
                print(generate::grid([width, height.unwrap_or(width)], sides, diagonals, seed))
            }
            Kind::Social { groups, size, degree } => {
                print(generate::social(groups, size, degree, seed))
            }
            Kind::Gnp { vertices, probability } => {
                print(generate::gnp(vertices, probability, seed))
            }
        }?)
    }
}

fn print(edges: impl Iterator<Item = Edge>) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, Output::stdout()?);
    for (id, after) in edges.flat_map(|[a, b]| [(a, b" "), (b, b"\n")]) {
        out.write_all(itoa::Buffer::new().format(id).as_bytes())?;
        out.write_all(after)?;
    }
    out.flush()
}

fn parse_probability(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|p| (0.0..=1.0).contains(p)).ok_or("expected a number from 0 to 1")
}
