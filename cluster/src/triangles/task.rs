//! What travels the pipe that counts triangles.

use dynpipe_algos::__cluster::Lists;
use serde::{Deserialize, Serialize};

/// In the order of first use.
#[derive(Serialize, Deserialize)]
pub(super) enum Task {
    /// Takes the generator to the last host, leaving filters on each.
    Begin,
    /// The ends of edges that no host has taken yet.
    Edges(#[serde(with = "as_bytes")] Vec<u32>),
    /// The input is over. The number of edges is an estimate.
    Size { vertices: usize, edges: usize },
    /// The ranks of the next vertices.
    Ranks(#[serde(with = "as_bytes")] Vec<u32>),
    /// Turn your edges into rows.
    BuildRows { rank_bound: usize },
    /// Add your part of these lists. Returns to host 0.
    Gather(#[serde(with = "ListsFields")] Lists),
    /// Count your edges that lie within one of these lists.
    Count(#[serde(with = "ListsFields")] Lists),
    /// Add your count. Returns to host 0.
    Total(u64),
}

impl Task {
    pub(super) fn bytes(&self) -> usize {
        match self {
            Self::Edges(numbers) | Self::Ranks(numbers) => 4 * numbers.capacity(),
            Self::Gather(lists) | Self::Count(lists) => {
                4 * (lists.bounds.capacity() + lists.members.capacity())
            }
            _ => 0,
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Lists")]
struct ListsFields {
    first: u32,
    #[serde(with = "as_bytes")]
    bounds: Vec<u32>,
    #[serde(with = "as_bytes")]
    members: Vec<u32>,
}

/// Numbers as one string of bytes, since serde would make a call for each.
mod as_bytes {
    use serde::{Deserialize, Deserializer, Serializer};
    use serde_bytes::ByteBuf;

    pub(super) fn serialize<S: Serializer>(numbers: &[u32], out: S) -> Result<S::Ok, S::Error> {
        let bytes = Vec::from_iter(numbers.iter().map(|number| number.to_le_bytes()));
        out.serialize_bytes(bytes.as_flattened())
    }

    pub(super) fn deserialize<'a, D: Deserializer<'a>>(input: D) -> Result<Vec<u32>, D::Error> {
        let bytes = ByteBuf::deserialize(input)?;
        Ok(bytes.as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes)).collect())
    }
}
