//! `dynpipe watch`.

mod reports;
mod signals;
mod span;

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, ValueEnum};
use dynpipe::Control;
use dynpipe_algos::forest::absent_weight;
use dynpipe_algos::live::{Follower, State, UpdateReader, Watch};
use dynpipe_formats::{Column, Input, Options, TimeFormat};

use self::reports::Reports;
use self::signals::Interruption;
use self::span::{Amount, parse_amount, parse_span};
use crate::engine::{Engine, Method};
use crate::failure::{Failure, warn};
use crate::output::{Outputs, Request};
use crate::reading;
use crate::source::{self, Origins};
use crate::stdin::{self, Stdin, StdinUse};
use crate::summary::Summary;

/// Long enough that a writer in full flow is seldom taken to pause, and too short to notice.
const PAUSE: Duration = Duration::from_millis(10);

const EXAMPLES: &str = "\
Each line is an update: `a b` or `+ a b` inserts an edge, `- a b` deletes it, and `?` asks for a
report. A report is a line of JSON. One also comes at the end, and when the input pauses.
For a forest, an insert is `a b weight`, and inserting an edge again changes its weight.
A SPAN is a number with a unit: 200ms, 30s, 5m, 12h, 7d.

Examples:
  tail -f calls.log | dynpipe watch triangles
  dynpipe watch components updates.txt --window 1000000 --every 100000
  dynpipe watch forest links.csv --weight delay --every 1000
  dynpipe watch components calls.csv --time at --window 7d --every 1d --reports daily.csv --state state/";

/// Keep an exact count, or a spanning forest, while edges come and go
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Arguments {
    /// What to count
    #[arg(value_enum)]
    subject: Subject,

    /// The updates; none, or -, is standard input
    file: Option<PathBuf>,

    /// Report after every N updates, or at each multiple of a span, instead of when the input pauses
    #[arg(long, value_name = "N|SPAN", value_parser = parse_amount)]
    every: Option<Amount>,

    /// Report each period even of a gap of over 10,000 in which nothing changes
    #[arg(long, requires = "every")]
    all_periods: bool,
    /// Keep only the edges that the last N inserts name, or those inserted within a span
    #[arg(long, value_name = "N|SPAN", value_parser = parse_amount)]
    window: Option<Amount>,

    /// For a forest: the column of weights [default: one named like `weight`, or the third of three]
    #[arg(long, value_name = "COLUMN")]
    weight: Option<Column>,

    /// Keep the forest of greatest weight instead
    #[arg(long)]
    maximum: bool,

    /// The column with each row's time: Unix time, ISO 8601 or the like, in UTC unless it has an offset
    #[arg(long, value_name = "COLUMN")]
    time: Option<Column>,

    /// Other times: s, ms, us or ns since 1970, a spreadsheet's days, or a pattern such as '%d/%m/%Y %H:%M'
    #[arg(long, value_name = "FORMAT", requires = "time")]
    time_format: Option<TimeFormat>,

    /// How far rows may be out of time order [default: 0s]
    #[arg(long, value_name = "SPAN", requires = "time", value_parser = parse_span)]
    lateness: Option<Duration>,

    /// Append the reports to this file, as JSON lines, or as CSV or TSV by its extension
    #[arg(long, value_name = "OUT")]
    reports: Option<PathBuf>,

    /// Save the state in this folder, and go on from it when the same command is run again
    #[arg(long, value_name = "DIR")]
    state: Option<PathBuf>,

    /// How often to save, besides at the end, and at any stop [default: 10s]
    #[arg(long, value_name = "SPAN", requires = "state", value_parser = parse_span)]
    save_every: Option<Duration>,

    /// Print what --stats reports as JSON too
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    reading: dynpipe_formats::Flags,

    #[command(flatten)]
    engine: Engine,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Subject {
    Triangles,
    Components,
    Forest,
}

impl Arguments {
    pub(crate) fn run(self) -> Result<(), Failure> {
        self.check()?;
        let stdin = source::stdin_use(self.file.as_slice());
        let reader = self.reader(stdin)?;
        let files = self.file.iter().cloned().chain(self.reading.vertex_list()).collect();
        let path = self.reports.as_deref().unwrap_or("-".as_ref());
        let delimiter = reports::delimiter_for(path)?;
        let requests = [Request::Appended(path), Request::Trace(&self.engine.trace)];
        let (mut outputs, [output, trace]) = Outputs::open(requests, &Origins { files, stdin })?;
        let mut output = output.expect("it was asked for");
        if self.state.is_some() {
            output.give_up_when(Interruption::has_come);
        }
        let mut reports = Reports::new(output, delimiter, self.subject, self.time.is_some())?;

        let mut follower = Follower::new(&self.watch(), reader).on_warning(|warning| warn(warning));
        if self.every.is_none() && !(stdin != StdinUse::None && stdin::is_a_file()) {
            follower = follower.report_at_pauses(PAUSE);
        }
        let interruption = self
            .state
            .as_ref()
            .map(|_| Interruption::stop_on_signal(follower.stopper()))
            .transpose()?;
        let follower = self.state().into_iter().fold(follower, Follower::state);
        let control = match self.engine.method {
            Method::Sequential => follower.run_sequential(&mut reports).map(|()| None)?,
            _ => match (follower.run(&mut reports).map_err(Failure::from), &interruption) {
                // Ctrl-C ends the reader of the reports too.
                (Err(Failure::ClosedPipe), Some(interruption)) => {
                    return Ok(interruption.pass_on()?);
                }
                (outcome, _) => Some(outcome?),
            },
        };

        let events = control.as_ref().map(Control::trace).unwrap_or_default();
        let stats = control.as_ref().map(Control::stats).unwrap_or_default();
        outputs.add_trace(trace, &events)?;
        let summary = Summary::default().with_engine(&stats, self.engine.stats);
        outputs.finish(summary, self.json && self.engine.stats)?;
        Ok(interruption.as_ref().map_or(Ok(()), Interruption::pass_on)?)
    }

    fn check(&self) -> Result<(), Failure> {
        let has_span =
            [self.every, self.window].iter().any(|it| matches!(it, Some(Amount::Span(_))));
        let is_count = self.subject != Subject::Forest;
        let cause = match self.engine.method {
            Method::Paper if is_count => {
                "the papers have no program for this count; --method is pipe or sequential"
            }
            _ if is_count && (self.weight.is_some() || self.maximum) => {
                "--weight and --maximum are for `watch forest`"
            }
            Method::Sequential if self.state.is_some() => {
                "--state cannot go with --method sequential"
            }
            _ if has_span && self.time.is_none() => "a span for --window or --every needs --time",
            _ => return Ok(()),
        };
        Err(Failure::WrongCall(cause.into()))
    }

    fn reader(&self, stdin: StdinUse) -> Result<UpdateReader<'static>, Failure> {
        let options =
            reading::options(&self.reading, stdin)?.lateness(self.lateness.unwrap_or_default());
        let options = options.time_format(self.time_format.clone().unwrap_or_default());
        let options = self.time.iter().cloned().fold(options, Options::time_column);
        let options = options
            .weighted(self.subject == Subject::Forest)
            .absent_weight(absent_weight(self.maximum));
        let options = self.weight.iter().cloned().fold(options, Options::weight_column);
        // A redirected file starts from its top in every run, so it must be resumed as a file.
        let input = match self.state.is_some() && stdin != StdinUse::None {
            true if stdin::is_a_file() => Input::path("/dev/stdin"),
            true => Stdin::new(stdin).into_stoppable_input(),
            false => source::inputs(self.file.as_slice()).remove(0),
        };
        Ok(UpdateReader::new(input, &options)?)
    }

    fn watch(&self) -> Watch {
        let watch = match self.subject {
            Subject::Triangles => Watch::triangles(),
            Subject::Components => Watch::components(),
            Subject::Forest if self.maximum => Watch::maximum_forest(),
            Subject::Forest => Watch::minimum_forest(),
        };
        let watch = if let Method::Paper = self.engine.method { watch.paper() } else { watch };
        let watch = match self.every {
            Some(Amount::Count(count)) => watch.every(count),
            Some(Amount::Span(span)) => watch.every_span(span),
            None => watch,
        };
        let watch = match self.window {
            Some(Amount::Count(count)) => watch.window(count),
            Some(Amount::Span(span)) => watch.window_span(span),
            None => watch,
        };
        watch
            .all_periods(self.all_periods)
            .config(self.engine.placement.config().trace(self.engine.trace.is_some()))
    }

    /// The flags are stored with the state, so their spelling here must not change.
    fn state(&self) -> Option<State> {
        let mut flags = self.reading.describe();
        flags.extend(self.time.iter().map(|column| format!("--time {column}")));
        flags.extend(self.time_format.iter().map(|format| format!("--time-format {format}")));
        flags.extend(self.reports.iter().map(|path| format!("--reports {}", path.display())));
        flags.extend(self.weight.iter().map(|column| format!("--weight {column}")));
        let state = State::new(self.state.as_ref()?).options(flags.join(" "));
        Some(self.save_every.into_iter().fold(state, State::every))
    }
}
