//! The one message that bad input gets.

use std::borrow::Borrow;
use std::io;

/// Why a graph could not be read. It displays as the file, the line, the cause and the flags that
/// help, and then any rows that show the matter.
#[derive(Debug, Clone, PartialEq, Eq, derive_more::Display)]
#[display("{}", self.spelled(as_flag))]
pub struct Error(Box<Details>);

#[derive(Debug, Clone, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    file: Option<String>,
    line: Option<u64>,
    cause: String,
    remedies: Vec<Remedy>,
    /// The first rows as they were split, a line for each.
    rows: String,
}

/// One reading of an input that was refused.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Remedy {
    /// What chooses it, each as [`Options::set`](crate::Options::set) takes it: `header`, or `columns=2,3`.
    pub settings: Vec<String>,
    /// When it is right, such as "if it names the columns".
    pub condition: String,
}

/// The class of an [`Error`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The system could not open or read an input.
    Io,
    /// An archive or an encoding is truncated or corrupt.
    Corrupt,
    /// The input is in a format that this crate does not read.
    Unsupported,
    /// The input has several readings, and an option must choose.
    Ambiguous,
    /// A line breaks the rules of its format.
    Malformed,
    /// The data contradicts a header, or another file.
    Mismatch,
    /// A line is too long, or there are too many vertices.
    Limit,
    /// An option has a value that makes no sense.
    Options,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, cause: impl Into<String>) -> Self {
        let (cause, remedies, rows) = (cause.into(), Vec::new(), String::new());
        Self(Box::new(Details { kind, file: None, line: None, cause, remedies, rows }))
    }

    pub(crate) fn ambiguous(cause: impl Into<String>) -> Self {
        Self::new(ErrorKind::Ambiguous, cause)
    }

    pub(crate) fn malformed(cause: impl Into<String>) -> Self {
        Self::new(ErrorKind::Malformed, cause)
    }

    pub(crate) fn mismatch(cause: impl Into<String>) -> Self {
        Self::new(ErrorKind::Mismatch, cause)
    }

    pub(crate) fn unsupported(cause: impl Into<String>) -> Self {
        Self::new(ErrorKind::Unsupported, cause)
    }

    pub(crate) fn options(cause: impl Into<String>) -> Self {
        Self::new(ErrorKind::Options, cause)
    }

    pub(crate) fn remedy(mut self, setting: impl Into<String>, condition: &str) -> Self {
        let remedy = Remedy { settings: vec![setting.into()], condition: condition.into() };
        self.0.remedies.push(remedy);
        self
    }

    /// Adds a setting to the last remedy.
    pub(crate) fn and(mut self, setting: &str) -> Self {
        self.0.remedies.last_mut().into_iter().for_each(|last| last.settings.push(setting.into()));
        self
    }

    pub(crate) fn showing(mut self, rows: String) -> Self {
        self.0.rows = rows;
        self
    }

    /// For a format whose feature was left out of the build.
    #[cfg(not(all(feature = "graphml", feature = "parquet")))]
    pub(crate) fn not_built(format: impl std::fmt::Display) -> Self {
        Self::unsupported(format!("this build lacks the feature `{format}`"))
    }

    /// One of ours that has passed through a reader comes out as it was.
    pub(crate) fn io(error: impl Borrow<io::Error>) -> Self {
        let ours = error.borrow().get_ref().and_then(|inner| inner.downcast_ref::<Self>());
        ours.cloned().unwrap_or_else(|| Self::new(ErrorKind::Io, error.borrow().to_string()))
    }

    pub(crate) fn in_file(mut self, file: &str) -> Self {
        self.0.file = Some(file.to_owned());
        self
    }

    pub(crate) fn at_line(mut self, line: u64) -> Self {
        self.0.line = Some(line);
        self
    }

    /// Turns a line counted from the start of a block into one counted from the start of the file.
    pub(crate) fn after_lines(mut self, lines: u64) -> Self {
        self.0.line = self.0.line.map(|line| line + lines);
        self
    }

    /// The reverse of [`after_lines`](Self::after_lines).
    pub(crate) fn before_lines(mut self, lines: u64) -> Self {
        self.0.line = self.0.line.map(|line| line.saturating_sub(lines).max(1));
        self
    }

    /// The class of the error.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The name of the input at fault, if one is.
    pub fn file(&self) -> Option<&str> {
        self.0.file.as_deref()
    }

    /// The line at fault, from 1, if one is. In Parquet it is the row.
    pub fn line(&self) -> Option<u64> {
        self.0.line
    }

    /// The likely readings of an [ambiguous](ErrorKind::Ambiguous) input.
    pub fn remedies(&self) -> &[Remedy] {
        &self.0.remedies
    }

    /// The whole message, in which `spell` words each setting of a remedy, from its name and its value.
    pub fn spelled(&self, spell: impl Fn(&str, Option<&str>) -> String) -> String {
        let Details { file, line, cause, remedies, rows, .. } = &*self.0;
        let spell = |setting: &String| match setting.split_once('=') {
            Some((name, value)) => spell(name, Some(value)),
            None => spell(setting, None),
        };
        let mut message = String::from_iter(file.iter().map(|file| format!("{file}: ")));
        message.extend(line.map(|line| format!("line {line}: ")));
        message += cause;
        for (index, Remedy { settings, condition }) in remedies.iter().enumerate() {
            let lead = if index == 0 { "; pass" } else { ", or" };
            let settings = Vec::from_iter(settings.iter().map(spell)).join(" ");
            message += format!("{lead} {settings} {condition}").trim_end();
        }
        message + rows
    }
}

/// As it is typed in a shell.
fn as_flag(name: &str, value: Option<&str>) -> String {
    let is_bare = |char: char| char.is_ascii_alphanumeric() || "_,+%-".contains(char);
    match value {
        None => format!("--{name}"),
        Some(value) if name != "null" && value.chars().all(is_bare) => format!("--{name} {value}"),
        // `--` on its own would end the flags.
        Some(value @ "--") => format!("--{name}='{value}'"),
        Some(value) => format!("--{name} '{}'", value.replace('\'', r"'\''")),
    }
}

impl std::error::Error for Error {}
