//! Stages with a state for each key, on the engine's keyed methods.

mod bytes;
pub(crate) mod process;
pub mod windows;

use std::ffi::{c_char, c_void};

use self::bytes::{Bytes, Word};
use crate::arguments;
use crate::item::{ItemField, ItemType};
use crate::stage::check_sizes;
use crate::status::{Error, Result};

/// The most bytes in the state of a key or a window.
pub const DYNPIPE_MAX_STATE_SIZE: usize = 1_048_576;

/// A stage that has a state for each key, or for each of a key's windows. Set what you do not use to
/// zero.
///
/// A state is plain bytes, with an alignment of 8. The library moves it, copies it, saves it in
/// checkpoints and frees it, so it must not own other memory. All workers run the stage's callbacks at
/// once, though never with the same state.
#[repr(C)]
#[derive(Debug, Clone, Copy)]
pub struct KeyedStage {
    /// `sizeof(dynpipe_keyed)`.
    pub struct_size: usize,
    /// Required, and not that of another keyed stage. It names the stage in errors and checkpoints.
    pub name: *const c_char,
    /// The size of an item. Its type may need an alignment of at most 8.
    pub item_size: usize,
    /// The size of a result.
    pub result_size: usize,
    /// Where an item has its key.
    pub key_offset: usize,
    /// The size of the key. Keys are compared byte by byte, so padding and the rest of a text's array
    /// must be zeros.
    pub key_size: usize,
    /// The size of a state, which may be 0.
    pub state_size: usize,
    /// Optional: each state begins as a copy of this, and otherwise as zeros.
    pub start: *const c_void,
    /// Optional: what the callbacks have in common. It must stay valid until `dynpipe_free` returns.
    pub shared: *mut c_void,
}

/// A [`KeyedStage`] that has been checked, with copies of what it points to.
#[derive(Clone)]
pub(crate) struct Keying {
    pub name: String,
    pub items: ItemType,
    /// With the keys that the next stage wants.
    pub results: ItemType,
    pub key: ItemField,
    /// The first value of each state.
    pub start: Vec<u8>,
    shared: *mut c_void,
}

// SAFETY: `shared` is only handed to callbacks, which the header says run on any thread.
unsafe impl Send for Keying {}
// SAFETY: the header also says that they run at once.
unsafe impl Sync for Keying {}

impl Keying {
    pub(crate) unsafe fn new(keyed: *const KeyedStage) -> Result<Self> {
        // SAFETY: the caller has promised that the struct and its name are valid.
        let (keyed, name) = unsafe {
            let keyed = arguments::sized(keyed, "keyed")?;
            (keyed, arguments::text(keyed.name, "name")?)
        };
        let name = name.filter(|name| !name.is_empty());
        let name = name.ok_or_else(|| Error::argument("a keyed stage needs a `name`"))?;
        let key = ItemField { offset: keyed.key_offset, size: keyed.key_size };
        check_sizes(keyed.item_size, keyed.result_size).map_err(|flaw| refuse(name, flaw))?;
        if key.size == 0 || !key.is_within(keyed.item_size) {
            return Err(refuse(name, "needs a key of at least one byte, within the item"));
        } else if keyed.state_size > DYNPIPE_MAX_STATE_SIZE {
            return Err(refuse(name, "has a `state_size` above DYNPIPE_MAX_STATE_SIZE"));
        }
        let mut start = vec![0; keyed.state_size];
        if !keyed.start.is_null() {
            // SAFETY: the caller has promised that it points to a state.
            unsafe { keyed.start.copy_to_nonoverlapping(start.as_mut_ptr().cast(), start.len()) };
        }
        let [items, results] =
            [keyed.item_size, keyed.result_size].map(|size| ItemType { size, keys: None });
        Ok(Self { name: name.into(), items, results, key, start, shared: keyed.shared })
    }

    /// Whether a key and a state each fit a [`Word`].
    fn is_narrow(&self) -> bool {
        self.key.size.max(self.start.len()) <= Word::MOST
    }
}

fn refuse(name: &str, flaw: &str) -> Error {
    Error::argument(format!("the stage `{name}` {flaw}"))
}

/// Evaluates `$method` with `$by_key`, a pipeline of `$slot` after `key_by`, and with the `$start` of its
/// states. The types of both depend on the stage's sizes, and no function can name that of `$by_key`.
macro_rules! by_key {
    ($slot:ty, $keying:expr, |$by_key:ident, $start:ident| $method:expr) => {{
        use $crate::keyed::bytes::{Bytes, LentKey, WideState, Word};

        let (input, key) = (dynpipe::input::<$slot>().persistent(), $keying.key);
        if $keying.is_narrow() {
            // SAFETY: the key is within the item, and the program has promised to set all its bytes.
            let $by_key = input.key_by(move |item| Word::of(unsafe { key.bytes(item) }));
            let $start = Word::of(&$keying.start);
            dynpipe::Pipeline::<$slot, $slot>::from($method)
        } else {
            // SAFETY: the key is within the item, and the program has promised to set all its bytes.
            let $by_key = input.key_by_ref(move |item| LentKey::new(unsafe { key.bytes(item) }));
            let $start = WideState::of(&$keying.start);
            dynpipe::Pipeline::<$slot, $slot>::from($method)
        }
    }};
}
use by_key;
