//! How a command ends when it has no answer, and what else it says on standard error.

use std::fmt::Display;
use std::io::{self, Write};
use std::panic;
use std::process::ExitCode;

pub(crate) enum Failure {
    /// The arguments make no sense.
    WrongCall(String),
    /// Whoever read the output has gone.
    ClosedPipe,
    Other(String),
}

impl Failure {
    pub(crate) fn report(self) -> ExitCode {
        let (message, code) = match self {
            Self::ClosedPipe => return ExitCode::SUCCESS,
            Self::WrongCall(message) => (message, 2),
            Self::Other(message) => (message, 1),
        };
        say("error", message);
        ExitCode::from(code)
    }
}

/// A damaged Parquet file gets its error alone, without the panic of the decoder that met it.
pub(crate) fn silence_caught_panics() {
    let print = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        if !dynpipe_formats::is_catching_panics() {
            print(panic);
        }
    }));
}

pub(crate) fn warn(warning: impl Display) {
    say("warning", warning);
}

pub(crate) fn note(message: impl Display) {
    say("note", message);
}

fn say(level: &str, message: impl Display) {
    // If standard error is closed, there is nobody left to tell.
    let _ = writeln!(io::stderr(), "dynpipe: {level}: {message}");
}

/// Puts a file's name before an error, and keeps its kind.
pub(crate) fn in_file(name: impl Display, error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("{name}: {error}"))
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::ClosedPipe,
            _ => Self::Other(error.to_string()),
        }
    }
}

impl From<dynpipe_algos::Error> for Failure {
    fn from(error: dynpipe_algos::Error) -> Self {
        use dynpipe_algos::Error;
        match error {
            Error::Io(error) => error.into(),
            Error::Input(error) if error.kind() == dynpipe_formats::ErrorKind::Options => {
                Self::WrongCall(error.to_string())
            }
            Error::TempFile(_) => {
                Self::Other(format!("{error}; --temp-dir chooses another folder"))
            }
            error => Self::Other(error.to_string()),
        }
    }
}

impl From<dynpipe_formats::Error> for Failure {
    fn from(error: dynpipe_formats::Error) -> Self {
        dynpipe_algos::Error::from(error).into()
    }
}
