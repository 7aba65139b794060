//! Counts that follow a changing graph.

use std::num::NonZeroU64;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use arrow_array::{Float64Array, TimestampNanosecondArray, UInt64Array};
use dynpipe::Control;
use dynpipe_algos::live::{Report, Sequential, UpdateReader, Watch, WeightedUpdate};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::answer::{Answer, NamedColumns, column};
use crate::request::Request;
use crate::wait;

/// A number of updates, or a length of time.
#[derive(FromPyObject)]
pub(crate) enum Length {
    Updates(NonZeroU64),
    Time(Duration),
}

fn new_watch(job: &str, maximum: bool) -> PyResult<Watch> {
    match (job, maximum) {
        ("triangles", false) => Ok(Watch::triangles()),
        ("components", false) => Ok(Watch::components()),
        ("forest", false) => Ok(Watch::minimum_forest()),
        ("forest", true) => Ok(Watch::maximum_forest()),
        ("triangles" | "components", true) => {
            Err(PyValueError::new_err("only a forest has a maximum"))
        }
        _ => Err(PyValueError::new_err(format!("`{job}` is not triangles, components or forest"))),
    }
}

#[pyfunction]
pub(crate) fn watch(
    py: Python<'_>,
    request: Request<'_>,
    job: &str,
    maximum: bool,
    every: Option<Length>,
    window: Option<Length>,
    lateness: Option<Duration>,
) -> PyResult<Answer> {
    let mut watch = new_watch(job, maximum)?.config(request.config());
    watch = match every {
        Some(Length::Updates(updates)) => watch.every(updates),
        Some(Length::Time(span)) => watch.every_span(span),
        None => watch,
    };
    watch = match window {
        Some(Length::Updates(inserts)) => watch.window(inserts),
        Some(Length::Time(span)) => watch.window_span(span),
        None => watch,
    };
    let is_forest = job == "forest";
    let options = request
        .weighted_options(maximum)?
        .weighted(is_forest)
        .lateness(lateness.unwrap_or_default());
    let Ok([input]) = <[_; 1]>::try_from(request.inputs()?) else {
        return Err(PyValueError::new_err("updates come from one file, and not from several"));
    };
    // Whichever thread comes second finds it set, and cancels the run.
    let control = Arc::new(OnceLock::<Option<Control>>::new());
    let shared = Arc::clone(&control);
    let job = move || {
        let mut reader = UpdateReader::new(input, &options)?;
        let mut reports = watch.read(&mut reader, |reports| {
            if shared.set(Some(reports.control())).is_err() {
                reports.control().cancel();
            }
            Vec::from_iter(reports)
        })?;
        // The report at the end repeats the one before it, if that was due at the last update.
        reports.dedup_by_key(|report| (report.updates, report.time));
        Ok((reports, reader.take_warnings()))
    };
    let cancel = move || control.get_or_init(|| None).iter().for_each(Control::cancel);
    let (reports, warnings) = wait::interruptibly(py, job, cancel)?;
    let make_rows = Box::new(move || rows(&reports, is_forest));
    Ok(Answer {
        figures: PyDict::new(py).unbind(),
        warnings,
        missing_ends: 0,
        columns: None,
        make_rows,
    })
}

fn rows(reports: &[Report], is_forest: bool) -> NamedColumns {
    let counts =
        |count: fn(&Report) -> u64| UInt64Array::from_iter_values(reports.iter().map(count));
    let mut columns = Vec::new();
    if reports.iter().any(|report| report.time.is_some()) {
        let times = TimestampNanosecondArray::from_iter(reports.iter().map(|report| report.time));
        columns.push(column("time", times.with_timezone("UTC")));
    }
    columns.push(column("updates", counts(|report| report.updates)));
    columns.push(column("vertices", counts(|report| report.vertices)));
    columns.push(column("count", counts(|report| report.count)));
    if is_forest {
        columns.push(column("weight", Float64Array::from_iter(reports.iter().map(Report::weight))));
    }
    columns
}

#[derive(FromPyObject, Hash, PartialEq, Eq)]
enum Vertex {
    #[pyo3(annotation = "int")]
    Integer(i128),
    #[pyo3(annotation = "str")]
    Text(String),
}

/// An update takes about a microsecond, so it runs on the caller's thread and keeps the GIL.
#[pyclass]
pub(crate) struct LiveGraph(Sequential<Vertex>);

#[pymethods]
impl LiveGraph {
    #[new]
    fn new(job: &str, maximum: bool, window: Option<NonZeroU64>) -> PyResult<Self> {
        Ok(Self(window.into_iter().fold(new_watch(job, maximum)?, Watch::window).sequential()))
    }

    fn insert(&mut self, a: Vertex, b: Vertex, weight: f64) -> PyResult<()> {
        self.0
            .apply_weighted(WeightedUpdate::Insert(a, b, weight))
            .map(drop)
            .map_err(wait::exception)
    }

    fn delete(&mut self, a: Vertex, b: Vertex) -> PyResult<()> {
        self.0.apply_weighted(WeightedUpdate::Delete(a, b)).map(drop).map_err(wait::exception)
    }

    fn report(&mut self) -> (u64, u64, u64, Option<f64>) {
        let report = self.0.report();
        (report.updates, report.vertices, report.count, report.weight())
    }
}
