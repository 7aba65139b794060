//! What this library keeps in a checkpoint's note, ahead of the program's own.
//!
//! To the engine every key and state is a string of bytes, so it cannot tell that a C struct has another
//! size. The note therefore has the sizes. docs/c.md defines it.

use dynpipe::checkpoint::{decode, encode};

use super::refuse;
use crate::assembly::AnyStage;
use crate::status::Result;

const MAGIC: &[u8] = b"dynpipe C 1\n";

/// A keyed stage's name, the size of its keys and that of its states.
type Sizes = (String, u64, u64);

/// What checkpoints need to know of a chain.
pub(crate) struct ChainLayout {
    keyed: Vec<Sizes>,
    /// The name of a pipe, if there is one. Its states are pointers, which cannot be saved.
    pipe: Option<String>,
}

impl ChainLayout {
    pub(crate) fn of(stages: &[AnyStage]) -> Self {
        let keyed = stages.iter().filter_map(AnyStage::keying);
        let keyed = keyed.map(|it| (it.name.clone(), it.key.size as u64, it.start.len() as u64));
        let pipe = stages.iter().find_map(|stage| match stage {
            AnyStage::Callbacks(stage, name) if stage.stage.map.is_none() => Some(name.clone()),
            _ => None,
        });
        Self { keyed: keyed.collect(), pipe }
    }

    fn check_can_be_saved(&self) -> Result<()> {
        self.pipe.as_ref().map_or(Ok(()), |name| {
            Err(refuse(format!("the stage `{name}` has a generator, which no checkpoint can hold")))
        })
    }

    /// The whole note for a checkpoint of this chain.
    pub(crate) fn note(&self, own: &[u8]) -> Result<Vec<u8>> {
        self.check_can_be_saved()?;
        let mut note = MAGIC.to_vec();
        encode(&(&self.keyed, own), &mut note).map_err(refuse)?;
        Ok(note)
    }

    /// Refuses saved state that no stage takes, or that has another size.
    pub(super) fn check(&self, note: &Note) -> Result<()> {
        self.check_can_be_saved()?;
        note.keyed.iter().try_for_each(|saved @ (name, key, state)| {
            match self.keyed.iter().find(|(other, ..)| other == name) {
                Some(sizes) if sizes == saved => Ok(()),
                Some((_, key_now, state_now)) => Err(refuse(format!(
                    "the stage `{name}` was saved with keys of {key} bytes and states of {state}, \
                     and now has {key_now} and {state_now}"
                ))),
                None => Err(refuse(format!(
                    "the checkpoint has state for `{name}`, and no keyed stage has that name"
                ))),
            }
        })
    }
}

pub(super) struct Note<'a> {
    keyed: Vec<Sizes>,
    /// The program's part.
    pub own: &'a [u8],
}

impl<'a> Note<'a> {
    pub(super) fn read(note: &'a [u8]) -> Result<Self> {
        let read = note.strip_prefix(MAGIC).and_then(|rest| decode(rest).ok());
        let foreign =
            || refuse("the checkpoint was not taken through this version of the C interface");
        read.map(|(keyed, own)| Self { keyed, own }).ok_or_else(foreign)
    }
}
