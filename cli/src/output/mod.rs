//! Everything that a command writes. Files appear together at the end, or not at all.

mod draft;
mod glob;
mod place;
mod request;
mod standard;
mod stream;

use std::io::{self, BufWriter, Write};
use std::path::Path;

use dynpipe::TraceEvent;
use dynpipe_formats::write::{Compressor, Table};
use same_file::Handle;

pub(crate) use self::request::Request;
pub(crate) use self::stream::Output;
use crate::failure::{Failure, warn};
use crate::source::Origins;
use crate::stdin::{self, StdinUse};
use crate::summary::Summary;

/// The end of the help of each command that writes tables.
pub(crate) const FORMATS: &str = "\
An OUT is tab-separated with a header row, or what its name ends in: .csv, .jsonl or .parquet.
A further .gz or .zst compresses text, and - is standard output.";

/// The outputs that have been written in full.
#[derive(Default)]
pub(crate) struct Outputs {
    written: Vec<Output>,
    warnings: Vec<String>,
    takes_stdout: bool,
    has_no_file_argument: bool,
}

impl Outputs {
    /// Opens the outputs that were asked for, so that a bad one is refused before any work.
    pub(crate) fn open<const N: usize>(
        requests: [Request<'_>; N],
        origins: &Origins,
    ) -> Result<(Self, [Option<Output>; N]), Failure> {
        let mut opened: [Option<Output>; N] = [const { None }; N];
        for (index, request) in requests.into_iter().enumerate() {
            let Some(path) = request.path() else { continue };
            let name = stream::name(path);
            let refuse = |why: &str| Err(Failure::WrongCall(format!("{name}: {why}")));
            if is_input(path, origins) {
                return refuse("this output is also an input");
            } else if !matches!(request, Request::Appended(_))
                && let Some(flag) = glob::flag_that_took(path, &origins.files)
            {
                return refuse(&format!(
                    "not replaced, since it looks like the first of the FILEs that one pattern gave; put an OUT before \
                     them, or write {flag}={name} if this is the OUT"
                ));
            }
            let output = Output::open(
                path,
                request.format(&name)?,
                matches!(request, Request::Appended(_)),
            )?;
            if opened.iter().flatten().any(|other| other.collides_with(&output)) {
                return refuse("two outputs cannot go to the same place");
            }
            opened[index] = Some(output);
        }
        if opened.iter().flatten().any(Output::is_file) {
            opened.iter_mut().flatten().for_each(Output::outlast_reader);
        }
        let takes_stdout = opened.iter().flatten().any(Output::is_stdout);
        if is_input("-".as_ref(), origins) {
            return Err(Failure::WrongCall("standard output: this output is also an input".into()));
        }
        let has_no_file_argument = origins.stdin == StdinUse::ByDefault;
        Ok((Self { takes_stdout, has_no_file_argument, ..Self::default() }, opened))
    }

    /// Has `fill` write a whole table.
    pub(crate) fn add_table<T>(
        &mut self,
        mut output: Output,
        raw_names: bool,
        fill: impl FnOnce(&mut Table<'_>) -> Result<T, dynpipe_algos::Error>,
    ) -> Result<T, Failure> {
        let (name, format) = (output.name.clone(), output.format.raw_names(raw_names));
        let mut table = Table::new(&mut output, format);
        let result = fill(&mut table)?;
        if let count @ 1.. = table.escaped_names() {
            self.warnings.push(format!(
                "{name}: put ' before names that a spreadsheet would run as formulas ({count} in all); \
                 --raw-names keeps them as they are"
            ));
        }
        drop(table);
        self.written.push(output);
        Ok(result)
    }

    pub(crate) fn add_trace(
        &mut self,
        output: Option<Output>,
        events: &[TraceEvent],
    ) -> io::Result<()> {
        let Some(mut output) = output else { return Ok(()) };
        let mut text = BufWriter::new(Compressor::for_name(&output.name.clone(), &mut output));
        dynpipe::write_trace(events, &mut text)?;
        text.into_inner()?.finish()?;
        self.written.push(output);
        Ok(())
    }

    /// Gives the files their names, and then prints the warnings and the summary.
    pub(crate) fn finish(self, mut summary: Summary<'_>, as_json: bool) -> Result<(), Failure> {
        self.check_forgotten_out()?;
        self.written.iter().try_for_each(Output::settle)?;
        self.written.into_iter().try_for_each(Output::publish)?;
        summary.warnings.extend(self.warnings);
        summary.warnings.iter().for_each(warn);
        let mut text = Vec::new();
        if as_json { summary.write_json(&mut text) } else { summary.write_plain(&mut text) }?;
        Ok(if self.takes_stdout {
            io::stderr().write_all(&text)
        } else {
            Output::stdout()?.write_all(&text)
        }?)
    }

    /// In `--labels pairs.csv`, the file was meant as the input.
    fn check_forgotten_out(&self) -> Result<(), Failure> {
        match self.written.iter().find(|output| output.replaces_data()) {
            Some(Output { name, .. }) if self.has_no_file_argument && stdin::is_blank() => {
                Err(Failure::WrongCall(format!(
                    "{name}: not replaced, since no FILE was named and standard input was empty; \
                     if it is the input, put an OUT before it, or else name - as the FILE"
                )))
            }
            _ => Ok(()),
        }
    }
}

/// Only regular files count: a terminal may well be both read and written.
fn is_input(output: &Path, origins: &Origins) -> bool {
    let output = if output == "-" { Handle::stdout().ok() } else { regular_file(output) };
    let is_regular = |handle: &Handle| handle.as_file().metadata().is_ok_and(|data| data.is_file());
    let Some(output) = output.filter(is_regular) else { return false };
    let stdin = (origins.stdin != StdinUse::None).then(Handle::stdin).and_then(Result::ok);
    origins
        .files
        .iter()
        .filter_map(|path| regular_file(path))
        .chain(stdin)
        .any(|input| input == output)
}

/// Opening anything else could block, or end a named pipe's stream.
fn regular_file(path: &Path) -> Option<Handle> {
    path.is_file().then(|| Handle::from_path(path).ok())?
}
