//! What a stored checkpoint says of its writer: the format and the program.

pub(super) const FORMAT: u32 = 2;

/// Who wrote a checkpoint. Only the same name can read it, at that version or a later one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Program {
    /// What the program is called.
    pub name: String,
    /// Raise it whenever the program's results or the meaning of any state change, and
    /// [migrate](crate::Pipeline::migrate) the states that need it.
    pub version: u32,
}

impl Program {
    /// That version of the program with that name.
    pub fn new(name: impl Into<String>, version: u32) -> Self {
        Self { name: name.into(), version }
    }
}
