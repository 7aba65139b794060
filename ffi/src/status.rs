//! Status codes, their messages and the version check.

use std::any::Any;
use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char};
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// The version of this interface. It rises when something is added, and nothing is ever taken away.
pub const DYNPIPE_INTERFACE_VERSION: u32 = 2;

/// How a call went. Errors are negative, and `dynpipe_message` describes them.
pub type Status = i32;

/// The call did what it was asked to.
pub const DYNPIPE_OK: Status = 0;
/// The stream has ended, and every result has been received.
pub const DYNPIPE_END: Status = 1;
/// There was no room, or no result, within the timeout. Call again.
pub const DYNPIPE_WOULD_BLOCK: Status = 2;
/// An argument is null or makes no sense, or the call is not allowed here.
pub const DYNPIPE_ERROR_ARGUMENT: Status = -1;
/// A callback failed the run.
pub const DYNPIPE_ERROR_FAILED: Status = -2;
/// The run or the job was cancelled.
pub const DYNPIPE_ERROR_CANCELLED: Status = -3;
/// The run outlasted the `timeout_ms` of its settings.
pub const DYNPIPE_ERROR_TIMED_OUT: Status = -4;
/// The run could not start: a bad setting, a core that is not there, or no more threads.
pub const DYNPIPE_ERROR_SETUP: Status = -5;
/// The run is over, so nothing more can be sent. `dynpipe_receive` tells why.
pub const DYNPIPE_ERROR_CLOSED: Status = -6;
/// A graph cannot be read.
pub const DYNPIPE_ERROR_INPUT: Status = -7;
/// The library is older than the header.
pub const DYNPIPE_ERROR_VERSION: Status = -8;
/// A bug in dynpipe. Free the handle, and please report the message.
pub const DYNPIPE_ERROR_INTERNAL: Status = -9;
/// A checkpoint cannot be taken, saved or read, or does not fit the chain.
pub const DYNPIPE_ERROR_CHECKPOINT: Status = -10;
/// A job outgrew its memory, and a temporary file could not be written or read.
pub const DYNPIPE_ERROR_TEMP_FILE: Status = -11;

thread_local! {
    static MESSAGE: RefCell<CString> = RefCell::default();
}

/// A negative status and its message.
#[derive(Clone, Debug)]
pub(crate) struct Error {
    pub status: Status,
    pub message: String,
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn new(status: Status, message: impl Display) -> Self {
        Self { status, message: message.to_string() }
    }

    pub(crate) fn argument(message: impl Display) -> Self {
        Self::new(DYNPIPE_ERROR_ARGUMENT, message)
    }

    /// Keeps the message for `dynpipe_message`.
    #[cold]
    pub(crate) fn record(&self) -> Status {
        // A call from a destructor may come after this thread's storage is gone.
        _ = MESSAGE.try_with(|message| message.replace(c_string(&self.message)));
        self.status
    }
}

impl From<dynpipe::Error> for Error {
    fn from(error: dynpipe::Error) -> Self {
        let status = match error.kind() {
            dynpipe::ErrorKind::Failed => DYNPIPE_ERROR_FAILED,
            dynpipe::ErrorKind::Cancelled => DYNPIPE_ERROR_CANCELLED,
            dynpipe::ErrorKind::TimedOut => DYNPIPE_ERROR_TIMED_OUT,
            dynpipe::ErrorKind::Setup => DYNPIPE_ERROR_SETUP,
            dynpipe::ErrorKind::Checkpoint => DYNPIPE_ERROR_CHECKPOINT,
            _ => DYNPIPE_ERROR_INTERNAL,
        };
        Self::new(status, error)
    }
}

impl From<dynpipe_formats::Error> for Error {
    fn from(error: dynpipe_formats::Error) -> Self {
        let as_setting = |name: &str, value: Option<&str>| {
            format!("the setting {:?}", Vec::from_iter([name].into_iter().chain(value)).join("="))
        };
        Self::new(DYNPIPE_ERROR_INPUT, error.spelled(as_setting))
    }
}

impl From<dynpipe_algos::Error> for Error {
    fn from(error: dynpipe_algos::Error) -> Self {
        match error {
            dynpipe_algos::Error::Engine(error) => error.into(),
            dynpipe_algos::Error::Input(error) => error.into(),
            dynpipe_algos::Error::Cancelled => Self::new(DYNPIPE_ERROR_CANCELLED, error),
            dynpipe_algos::Error::TempFile(_) => Self::new(DYNPIPE_ERROR_TEMP_FILE, error),
            _ => Self::new(DYNPIPE_ERROR_INPUT, error),
        }
    }
}

pub(crate) fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

#[cold]
fn panicked(panic: Box<dyn Any + Send>) -> Error {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    let text = text.or_else(|| panic.downcast_ref::<&str>().copied());
    Error::new(DYNPIPE_ERROR_INTERNAL, text.unwrap_or("dynpipe panicked"))
}

/// Runs the body of an exported function, and turns its error or panic into a status.
#[inline(always)]
pub(crate) fn guard(body: impl FnOnce() -> Result<Status>) -> Status {
    let outcome = catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|panic| Err(panicked(panic)));
    outcome.unwrap_or_else(|error| error.record())
}

/// Describes the last error that a call on this thread returned, in UTF-8. It is never null, and is
/// valid until the thread's next call of dynpipe.
#[unsafe(no_mangle)]
pub extern "C" fn dynpipe_message() -> *const c_char {
    MESSAGE.try_with(|message| message.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// The library's version, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn dynpipe_version() -> *const c_char {
    let version = concat!(env!("CARGO_PKG_VERSION"), "\0");
    CStr::from_bytes_with_nul(version.as_bytes()).unwrap_or_default().as_ptr()
}

/// Checks that the library has all that the header declares. Pass `DYNPIPE_INTERFACE_VERSION`.
#[unsafe(no_mangle)]
pub extern "C" fn dynpipe_check_version(interface_version: u32) -> Status {
    if (1..=DYNPIPE_INTERFACE_VERSION).contains(&interface_version) {
        return DYNPIPE_OK;
    }
    let message = format!(
        "the program needs interface {interface_version}, and the library has {DYNPIPE_INTERFACE_VERSION}"
    );
    Error::new(DYNPIPE_ERROR_VERSION, message).record()
}
