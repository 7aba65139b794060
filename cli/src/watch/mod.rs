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

use crate::engine::{Engine, Method};
use crate::failure::{Failure, warn};
use crate::output::{Output, Outputs, Request};
use crate::reading::Reading;
use crate::source::{self, Origins};
use crate::stdin::{self, StdinUse};
use crate::summary::Summary;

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
    reading: Reading,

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
        let stdin = source::stdin_use(self.file.as_slice());
        let input = source::inputs(self.file.as_slice()).remove(0);
        let mut reader = UpdateReader::new(input, &self.reading.options(stdin)?)?;
        let files = self.file.iter().cloned().chain(self.reading.vertex_list()).collect();
        let requests = [Request::Stdout, Request::Trace(&self.engine.trace)];
        let (mut outputs, [stdout, trace]) = Outputs::open(requests, &Origins { files, stdin })?;

        // A header that declares vertices has been read by the first update.
        let first =
            iter::from_fn(|| next_batch(&mut reader)).find(|it| !matches!(it.as_deref(), Ok([])));
        let vertices = reader.declared_vertices();
        let may_pause = reader.may_block() && !(stdin != StdinUse::None && stdin::is_a_file());
        let mut batches: Batches = match first {
            Some(first) => {
                Box::new(iter::once(first).chain(iter::from_fn(move || next_batch(&mut reader))))
            }
            None => Box::new(iter::empty()),
        };
        if may_pause && self.every.is_none() {
            batches = pauses::with_reports(batches)?;
        }
        let (watch, key) = match self.subject {
            Subject::Triangles => (Watch::triangles(), "triangles"),
            Subject::Components => (Watch::components(), "components"),
        };
        let watch = self.every.into_iter().fold(watch.vertices(vertices), Watch::every);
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

/// Prints warnings as they come, since the stream may never end.
fn next_batch(reader: &mut UpdateReader<'_>) -> Option<Batch> {
    let batch = reader.next();
    reader.take_warnings().iter().for_each(warn);
    if batch.is_none() && reader.skipped_lines() > 0 {
        warn(format_args!("malformed lines skipped: {}", reader.skipped_lines()));
    }
    Some(batch?.map_err(Error::from))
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
