//! State that has serde's traits, in postcard's stable encoding.

use serde::{Deserialize, Serialize};

use crate::Fault;

/// Appends a value, for [`Persist::save`](super::Persist::save).
///
/// The bytes hold no names, so a change to the value's type needs a new [version](super::Program),
/// and [`migrate_from`](super::Persist::migrate_from).
///
/// ```
/// use dynpipe::checkpoint::{decode, encode};
///
/// let mut saved = Vec::new();
/// encode(&("bid", 101.5), &mut saved)?;
/// assert_eq!(decode::<(String, f64)>(&saved)?, ("bid".into(), 101.5));
/// # Ok::<(), dynpipe::Fault>(())
/// ```
#[inline]
pub fn encode<T: Serialize + ?Sized>(value: &T, out: &mut Vec<u8>) -> Result<(), Fault> {
    *out = postcard::to_extend(value, std::mem::take(out))?;
    Ok(())
}

/// The value that [`encode`] wrote, which must be all that there is.
pub fn decode<'a, T: Deserialize<'a>>(saved: &'a [u8]) -> Result<T, Fault> {
    match postcard::take_from_bytes(saved)? {
        (value, []) => Ok(value),
        _ => Err("the saved state is longer than its type".into()),
    }
}
