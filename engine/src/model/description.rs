//! What the form of a generator says of its state, and of its use of watermarks.

use super::generator::{FormVisitor, Generator};

/// Asks a generator for its [`Description`].
pub(crate) struct Describe;

pub(crate) struct Description {
    pub(crate) is_stateless: bool,
    pub(crate) reads_watermarks: bool,
    pub(crate) is_keyed: bool,
}

impl<G: Generator> FormVisitor<G> for Describe {
    type Output = Description;

    fn general(self) -> Description {
        Description { is_stateless: false, reads_watermarks: true, is_keyed: false }
    }

    fn function(self) -> Description {
        Description { is_stateless: false, reads_watermarks: false, is_keyed: false }
    }

    fn stateless(self) -> Description {
        Description { is_stateless: true, reads_watermarks: false, is_keyed: false }
    }

    fn keyed(self) -> Description {
        Description { is_stateless: false, reads_watermarks: true, is_keyed: true }
    }
}
