//! What a plot shows.

use super::axis::Axis;
use crate::measure::runs::Spread;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Style {
    /// Each value holds until the next.
    Steps,
    /// A line through the medians, with a marker and whiskers at each.
    Line,
    /// Markers and whiskers alone. The series stand side by side in the rows of a named y axis.
    Dots,
    /// A filled box over each spread.
    Boxes,
}

/// The kinds of event, which are black and grey in every plot.
pub(crate) const MARKS: [&str; 2] = ["migration", "checkpoint"];

pub(super) type Point = (Spread, Spread);

#[derive(Default)]
pub(super) struct Series {
    pub(super) label: String,
    pub(super) points: Vec<Point>,
    /// The rows of a plot of dots, or otherwise the x values, at which a run passed a limit.
    pub(super) over_limit: Vec<f64>,
    /// The x values of events, which are drawn as ticks above the plot.
    pub(super) marks: Vec<f64>,
}

pub(crate) struct Plot {
    pub(super) title: String,
    pub(super) caption: String,
    pub(super) axes: (Axis, Axis),
    pub(super) style: Style,
    pub(super) series: Vec<Series>,
    /// Grey lines to judge the series by, each with its label and its ends.
    pub(super) guides: Vec<(String, [(f64, f64); 2])>,
}

impl Plot {
    pub(crate) fn new(title: &str, x: Axis, y: Axis, style: Style) -> Self {
        let mut letters = title.chars();
        let title =
            letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect();
        let (caption, series, guides) = Default::default();
        Self { title, caption, axes: (x, y), style, series, guides }
    }

    /// Dots in rows, with the first name at the bottom, to be judged by a line at 1.
    pub(crate) fn of_ratios(title: &str, names: impl IntoIterator<Item: ToString>) -> Self {
        let (x, y) = (Axis::log("ratio of times"), Axis::names("", names));
        let mut plot = Self::new(title, x, y, Style::Dots);
        plot.guide("equal times", [(1.0, -0.5), (1.0, plot.axes.1.name_count() as f64 - 0.5)]);
        plot
    }

    /// Sets a line of small print under the title.
    pub(crate) fn caption(self, caption: &str) -> Self {
        Self { caption: caption.into(), ..self }
    }

    /// Gives these series the first colours, whether or not they have any points.
    pub(crate) fn with_series(mut self, labels: impl IntoIterator<Item: ToString>) -> Self {
        let labels = Vec::from_iter(labels.into_iter().map(|label| label.to_string()));
        labels.iter().for_each(|label| _ = self.series_named(label));
        self.series.sort_by_key(|it| labels.iter().take_while(|&label| *label != it.label).count());
        self
    }

    pub(crate) fn mark(&mut self, label: &str, x: f64) {
        self.series_named(label).marks.push(x);
    }

    pub(crate) fn add(&mut self, label: &str, x: impl Into<Spread>, y: impl Into<Spread>) {
        self.series_named(label).points.push((x.into(), y.into()));
    }

    /// Adds what the runs of a case come to, in this row or at this x. A case with none has passed a limit.
    pub(crate) fn add_runs(&mut self, label: &str, at: f64, runs: Spread) {
        match self.style {
            _ if runs.median.is_nan() => self.over_limit(label, at),
            Style::Dots => self.add(label, runs, at),
            _ => self.add(label, at, runs),
        }
    }

    /// Marks a run that was given up, in this row or at this x.
    pub(crate) fn over_limit(&mut self, label: &str, at: f64) {
        self.series_named(label).over_limit.push(at);
    }

    pub(crate) fn guide(&mut self, label: &str, ends: [(f64, f64); 2]) {
        self.guides.push((label.into(), ends));
    }

    pub(super) fn is_empty(&self) -> bool {
        self.series.iter().all(Series::is_empty)
    }

    fn series_named(&mut self, label: &str) -> &mut Series {
        let known = self.series.iter().position(|series| series.label == label);
        let index = known.unwrap_or_else(|| {
            self.series.push(Series { label: label.into(), ..Series::default() });
            self.series.len() - 1
        });
        &mut self.series[index]
    }
}

impl Series {
    pub(super) fn is_empty(&self) -> bool {
        self.points.is_empty() && self.over_limit.is_empty() && self.marks.is_empty()
    }
}
