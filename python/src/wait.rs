//! Runs a job without the GIL, and stops it on Ctrl-C.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use dynpipe_algos::Error;
use dynpipe_formats::ErrorKind;
use pyo3::exceptions::{PyOSError, PyRuntimeError, PyTypeError, PyValueError};
use pyo3::prelude::*;

use crate::request::{TABLE_NAME, as_keyword};

const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);
/// A cancelled job may be stuck in reading a pipe. After this long it is left to end by itself.
const CANCEL_WAIT: Duration = Duration::from_millis(500);

/// Python runs signal handlers only on its main thread, so the job gets a thread of its own.
pub(crate) fn interruptibly<T: Send + 'static>(
    py: Python<'_>,
    job: impl FnOnce() -> Result<T, Error> + Send + 'static,
    cancel: impl FnOnce() + Send,
) -> PyResult<T> {
    let (sender, receiver) = mpsc::channel();
    let thread =
        thread::Builder::new().name("dynpipe".into()).spawn(move || _ = sender.send(job()))?;
    py.detach(move || {
        let outcome = loop {
            match receiver.recv_timeout(SIGNAL_INTERVAL) {
                Ok(outcome) => break outcome.map_err(exception),
                Err(RecvTimeoutError::Disconnected) => {
                    break Err(PyRuntimeError::new_err("dynpipe panicked, which is a bug"));
                }
                Err(RecvTimeoutError::Timeout) => {}
            }
            if let Err(interrupt) = Python::attach(|py| py.check_signals()) {
                cancel();
                _ = receiver.recv_timeout(CANCEL_WAIT);
                return Err(interrupt);
            }
        };
        // With no thread left, the process can fork. A panic has been reported above.
        _ = thread.join();
        outcome
    })
}

pub(crate) fn exception(error: Error) -> PyErr {
    let message = match &error {
        Error::Input(error) => error.spelled(as_keyword),
        other => other.to_string(),
    };
    match error {
        Error::Input(error) => match error.kind() {
            ErrorKind::Io => PyOSError::new_err(message),
            ErrorKind::Unsupported if error.file() == Some(TABLE_NAME) => {
                PyTypeError::new_err(message)
            }
            _ => PyValueError::new_err(message),
        },
        Error::TempFile(_) => {
            PyOSError::new_err(format!("{message}; temp_dir chooses another folder"))
        }
        Error::Engine(error) if error.kind() != dynpipe::ErrorKind::Setup => {
            PyRuntimeError::new_err(message)
        }
        _ => PyValueError::new_err(message),
    }
}
