//! The sides of a bipartite graph.

use derive_more::Display;
use serde::{Deserialize, Serialize};

/// One of the two vertex sets of a bipartite graph. It displays as `left` or `right`.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, Display,
)]
#[display(rename_all = "lowercase")]
pub enum Side {
    /// The source column, or the rows of a matrix.
    Left,
    /// The target column, or the columns of a matrix.
    Right,
}

impl Side {
    pub(crate) fn from_bit(bit: u32) -> Self {
        if bit & 1 == 0 { Self::Left } else { Self::Right }
    }
}
