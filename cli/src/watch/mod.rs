//! `dynpipe watch`.

mod pauses;

use std::io::{self, BufWriter, Write};
use std::num::NonZeroU64;
use std::path::PathBuf;
use std::task::Poll;
use std::{iter, thread};

use clap::{Args, ValueEnum};
use dynpipe::Control;
use dynpipe_algos::Error;
use dynpipe_algos::live::{Label, Report, Update, UpdateReader, Watch};
use dynpipe_formats::Input;
use same_file::Handle;

use crate::engine::{Engine, Method};
use crate::failure::{Failure, warn};
use crate::output::{Output, Outputs};
use crate::summary::Summary;
use crate::syntax::Syntax;

const EXAMPLES: &str = "\
Each line is an update: `a b` or `+ a b` inserts an edge, `- a b` deletes it, and `?` asks for a
report. A report is a line of JSON. One also comes at the end, and when the input pauses.

Examples:
  tail -f calls.log | dynpipe watch triangles
  dynpipe watch components updates.txt --window 1000000 --every 100000";

/// Keep an exact count while edges come and go
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Arguments {
    /// What to count
    #[arg(value_enum)]
    subject: Subject,

    /// The updates; none, or -, is standard input
    file: Option<PathBuf>,

    /// Report after every N updates, instead of when the input pauses
    #[arg(long, value_name = "N")]
    every: Option<NonZeroU64>,

    /// Keep only the edges that the last N inserts name
    #[arg(long, value_name = "N")]
    window: Option<NonZeroU64>,

    /// Print what --stats reports as JSON too
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    syntax: Syntax,

    #[command(flatten)]
    engine: Engine,
}

#[derive(Clone, Copy, ValueEnum)]
enum Subject {
    Triangles,
    Components,
}

type Batch = Result<Vec<Update<Label>>, Error>;
type Batches = Box<dyn Iterator<Item = Batch> + Send>;

impl Arguments {
    pub(crate) fn run(self) -> Result<(), Failure> {
        if self.engine.method == Method::Paper {
            let cause = "the paper has no program for watch; --method is pipe or sequential";
            return Err(Failure::WrongCall(cause.into()));
        }
        let file = self.file.as_ref().filter(|path| *path != "-");
        let input = file.map_or_else(Input::stdin, Input::path);
        let reader = UpdateReader::new(input, &self.syntax.options()).map_err(Error::from)?;
        let paths = [&Some("-".into()), &self.engine.trace];
        let (mut outputs, [stdout, trace]) =
            Outputs::open(paths, &Vec::from_iter(file.cloned()), file.is_none())?;

        let may_pause = reader.may_block() && !(file.is_none() && stdin_is_a_file());
        let mut batches = with_warnings(reader);
        if may_pause && self.every.is_none() {
            batches = pauses::with_reports(batches)?;
        }
        let (watch, key) = match self.subject {
            Subject::Triangles => (Watch::triangles(), "triangles"),
            Subject::Components => (Watch::components(), "components"),
        };
        let watch = self.every.into_iter().fold(watch, Watch::every);
        let watch = self.window.into_iter().fold(watch, Watch::window);
        let watch = watch.config(self.engine.placement.config().trace(trace.is_some()));
        let printer = Printer { out: BufWriter::new(stdout.expect("it was asked for")), key };
        let control = match self.engine.method {
            Method::Sequential => printer.sequential(&watch, batches).map(|()| None)?,
            _ => Some(printer.piped(&watch, batches)?),
        };

        let events = control.as_ref().map(Control::trace).unwrap_or_default();
        let stats = control.as_ref().map(Control::stats).unwrap_or_default();
        outputs.add_trace(trace, &events)?;
        let summary = Summary::default().with_engine(self.engine.stats.then_some(&stats));
        outputs.finish(summary, self.json && self.engine.stats)
    }
}

fn stdin_is_a_file() -> bool {
    Handle::stdin().and_then(|stdin| stdin.as_file().metadata()).is_ok_and(|data| data.is_file())
}

/// Prints warnings as they come, since the stream may never end.
fn with_warnings(mut reader: UpdateReader<'static>) -> Batches {
    Box::new(iter::from_fn(move || {
        let batch = reader.next();
        reader.take_warnings().iter().for_each(warn);
        if batch.is_none() && reader.skipped_lines() > 0 {
            warn(format_args!("malformed lines skipped: {}", reader.skipped_lines()));
        }
        Some(batch?.map_err(Error::from))
    }))
}

/// Buffers reports while more are at hand, and flushes before any wait.
struct Printer {
    out: BufWriter<Output>,
    key: &'static str,
}

impl Printer {
    fn print(&mut self, Report { updates, vertices, count, .. }: Report) -> io::Result<()> {
        writeln!(
            self.out,
            r#"{{"updates":{updates},"vertices":{vertices},"{}":{count}}}"#,
            self.key
        )
    }

    fn sequential(mut self, watch: &Watch, batches: Batches) -> Result<(), Error> {
        let mut graph = watch.sequential();
        for batch in batches {
            for update in batch? {
                graph.apply(update)?.map_or(Ok(()), |report| self.print(report))?;
            }
            self.out.flush()?;
        }
        self.print(graph.report())?;
        Ok(self.out.flush()?)
    }

    /// The workers have been joined when this returns.
    fn piped(mut self, watch: &Watch, batches: Batches) -> Result<Control, Error> {
        let (mut sender, mut reports) = watch.start()?;
        // Never joined: when the output closes, it may be in a read that nothing can interrupt.
        thread::Builder::new().name("feeder".into()).spawn(move || {
            for batch in batches {
                match batch.map(|updates| sender.send(updates)) {
                    Ok(Ok(())) => {}
                    Ok(Err(_)) => return,
                    Err(Error::Input(error)) => return sender.fail(error),
                    Err(error) => return sender.fail(error),
                }
            }
            sender.finish();
        })?;
        loop {
            let next = match reports.try_recv() {
                Ok(Poll::Ready(Some(report))) => Some(report),
                _ => self.out.flush().map(|()| reports.recv())??,
            };
            match next {
                Some(report) => self.print(report)?,
                None => return Ok(reports.control()),
            }
        }
    }
}
