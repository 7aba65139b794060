//! Everything that a command writes. Files appear together at the end, or not at all.

mod draft;
mod stream;
mod table;

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use dynpipe::TraceEvent;
use same_file::Handle;

pub(crate) use self::stream::Output;
pub(crate) use self::table::Table;
use crate::failure::{Failure, warn};
use crate::summary::Summary;
use crate::trace;

/// The outputs that have been written in full.
#[derive(Default)]
pub(crate) struct Outputs {
    written: Vec<Output>,
    warnings: Vec<String>,
    takes_stdout: bool,
}

impl Outputs {
    /// Opens the outputs that were asked for, so that a bad one is refused before any work.
    pub(crate) fn open<const N: usize>(
        paths: [&Option<PathBuf>; N],
        input_files: &[PathBuf],
        reads_stdin: bool,
    ) -> Result<(Self, [Option<Output>; N]), Failure> {
        let mut opened: [Option<Output>; N] = [const { None }; N];
        for (index, path) in paths.into_iter().enumerate() {
            let Some(path) = path else { continue };
            let refuse = |why| Err(Failure::WrongCall(format!("{}: {why}", stream::name(path))));
            if is_input(path, input_files, reads_stdin) {
                return refuse("this output is also an input");
            }
            let output = Output::open(path)?;
            if opened.iter().flatten().any(|other| other.collides_with(&output)) {
                return refuse("two outputs cannot go to the same place");
            }
            opened[index] = Some(output);
        }
        if opened.iter().flatten().any(Output::is_file) {
            opened.iter_mut().flatten().for_each(Output::outlast_reader);
        }
        let takes_stdout = opened.iter().flatten().any(Output::is_stdout);
        Ok((Self { takes_stdout, ..Self::default() }, opened))
    }

    pub(crate) fn add_table(&mut self, table: Table) -> io::Result<()> {
        let (output, warning) = table.finish()?;
        self.written.push(output);
        self.warnings.extend(warning);
        Ok(())
    }

    pub(crate) fn add_trace(
        &mut self,
        output: Option<Output>,
        events: &[TraceEvent],
    ) -> io::Result<()> {
        let Some(mut output) = output.map(BufWriter::new) else { return Ok(()) };
        trace::write(events, &mut output)?;
        self.written.push(output.into_inner()?);
        Ok(())
    }

    /// Gives the files their names, and then prints the warnings and the summary.
    pub(crate) fn finish(mut self, mut summary: Summary<'_>, as_json: bool) -> Result<(), Failure> {
        self.written.iter_mut().try_for_each(Output::settle)?;
        self.written.into_iter().try_for_each(Output::publish)?;
        summary.warnings.extend(self.warnings);
        summary.warnings.iter().for_each(warn);
        let out: &mut dyn Write =
            if self.takes_stdout { &mut io::stderr() } else { &mut Output::stdout() };
        if as_json { summary.write_json(out) } else { summary.write_plain(out) }?;
        Ok(out.flush()?)
    }
}

/// Only regular files count: a terminal may well be both read and written.
fn is_input(output: &Path, input_files: &[PathBuf], reads_stdin: bool) -> bool {
    let output = if output == "-" { Handle::stdout().ok() } else { regular_file(output) };
    let is_regular = |handle: &Handle| handle.as_file().metadata().is_ok_and(|data| data.is_file());
    let Some(output) = output.filter(is_regular) else { return false };
    let stdin = reads_stdin.then(Handle::stdin).and_then(Result::ok);
    input_files
        .iter()
        .filter_map(|path| regular_file(path))
        .chain(stdin)
        .any(|input| input == output)
}

/// Opening anything else could block, or end a named pipe's stream.
fn regular_file(path: &Path) -> Option<Handle> {
    path.is_file().then(|| Handle::from_path(path).ok())?
}
