//! A checkpoint in the program's hands: its position, and its bytes.

pub(crate) mod note;
pub mod store;

use std::ffi::{c_char, c_void};
use std::fmt::Display;
use std::ptr;

use dynpipe::checkpoint::Program;

use self::note::{ChainLayout, Note};
use crate::arguments::{self, Out};
use crate::status::{DYNPIPE_ERROR_CHECKPOINT, DYNPIPE_OK, Error, Result, Status, guard};

/// The keys, states, timers and watermarks of a whole chain, at one point of its input. It outlasts its
/// pipeline, and any threads may use it at once.
#[derive(Clone, Debug)]
pub struct Checkpoint(dynpipe::checkpoint::Checkpoint);

/// Where a checkpoint was taken. The counts go on over all the runs that have resumed from each other.
#[repr(C)]
#[derive(Debug)]
pub struct Position {
    /// `sizeof(dynpipe_position)`, which the program sets.
    pub struct_size: usize,
    /// The items that were sent before it.
    pub items: u64,
    /// The watermarks and rounds that were sent before it.
    pub marks: u64,
    /// The results that came before it.
    pub results: u64,
    /// What was given to `dynpipe_send_checkpoint`. It is valid as long as the checkpoint, and is not
    /// aligned.
    pub note: *const c_void,
    /// The size of the note.
    pub note_size: usize,
}

impl Checkpoint {
    /// A handle for the program, which is null for none.
    pub(crate) fn handle(checkpoint: Option<dynpipe::checkpoint::Checkpoint>) -> Result<*mut Self> {
        let Some(checkpoint) = checkpoint else { return Ok(ptr::null_mut()) };
        Note::read(checkpoint.note())?;
        Ok(Box::into_raw(Box::new(Self(checkpoint))))
    }

    pub(crate) fn checked_for(
        self,
        layout: &ChainLayout,
    ) -> Result<dynpipe::checkpoint::Checkpoint> {
        layout.check(&Note::read(self.0.note())?)?;
        Ok(self.0)
    }
}

fn refuse(message: impl Display) -> Error {
    Error::new(DYNPIPE_ERROR_CHECKPOINT, message)
}

unsafe fn program(name: *const c_char, version: u32) -> Result<Program> {
    // SAFETY: the caller has promised that it is null or valid.
    Ok(Program::new(unsafe { arguments::required_text(name, "program") }?, version))
}

/// Fills `*position`, whose `struct_size` must be set.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynpipe_checkpoint_position(
    checkpoint: *const Checkpoint,
    position: *mut Position,
) -> Status {
    // SAFETY: the program keeps the header's rules.
    guard(|| unsafe {
        let Checkpoint(checkpoint) = arguments::reference(checkpoint, "checkpoint")?;
        let struct_size = arguments::struct_size(position, "position")?;
        let [input] = checkpoint.inputs() else {
            return Err(refuse("the checkpoint does not have exactly one input"));
        };
        let note = Note::read(checkpoint.note())?.own;
        Out::new(position, "position")?.set(Position {
            struct_size,
            items: input.items,
            marks: input.marks,
            results: checkpoint.results(),
            note: note.as_ptr().cast(),
            note_size: note.len(),
        });
        Ok(DYNPIPE_OK)
    })
}

/// Takes the bytes of a checkpoint, which are valid during the call.
pub type BytesCallback =
    Option<unsafe extern "C" fn(state: *mut c_void, bytes: *const c_void, size: usize)>;

/// Calls `take` once, on this thread, with all the bytes of a checkpoint. It first waits for the workers,
/// which save the keys while the run goes on.
///
/// Only the same `program` can read the bytes, at this `version` or a later one. Raise the version
/// whenever the program's results change.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynpipe_checkpoint_to_bytes(
    checkpoint: *const Checkpoint,
    program: *const c_char,
    version: u32,
    take: BytesCallback,
    state: *mut c_void,
) -> Status {
    // SAFETY: the program keeps the header's rules.
    guard(|| unsafe {
        let Checkpoint(checkpoint) = arguments::reference(checkpoint, "checkpoint")?;
        let program = self::program(program, version)?;
        let take = take.ok_or_else(|| Error::argument("`take` is null"))?;
        checkpoint.wait()?;
        let bytes = checkpoint.to_bytes(&program);
        take(state, bytes.as_ptr().cast(), bytes.len());
        Ok(DYNPIPE_OK)
    })
}

/// Reads what `dynpipe_checkpoint_to_bytes` gave, and sets `*checkpoint`, to null on an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynpipe_checkpoint_from_bytes(
    bytes: *const c_void,
    size: usize,
    program: *const c_char,
    version: u32,
    checkpoint: *mut *mut Checkpoint,
) -> Status {
    // SAFETY: the program keeps the header's rules.
    guard(|| unsafe {
        let out = Out::new(checkpoint, "checkpoint")?;
        out.set(ptr::null_mut());
        let bytes = arguments::slice(bytes.cast(), size, "bytes")?;
        let program = self::program(program, version)?;
        let read = dynpipe::checkpoint::Checkpoint::from_bytes(bytes, &program).map_err(refuse)?;
        out.set(Checkpoint::handle(Some(read))?);
        Ok(DYNPIPE_OK)
    })
}

/// Frees a checkpoint. Null is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynpipe_checkpoint_free(checkpoint: *mut Checkpoint) {
    // SAFETY: `Checkpoint::handle` made it from a box, and the program gives it up.
    unsafe { arguments::free(checkpoint) }
}
