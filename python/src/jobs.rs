//! The jobs that read a whole graph.

use arrow_array::{Float64Array, UInt64Array};
use dynpipe_algos::{Error, Graph, Runner};
use dynpipe_formats::Options;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::answer::{Answer, NameColumn, column};
use crate::request::Request;
use crate::wait;

fn run<T: Send + 'static>(
    py: Python<'_>,
    request: &Request<'_>,
    options: Options,
    job: impl FnOnce(Graph<'static>, &mut Runner) -> Result<T, Error> + Send + 'static,
) -> PyResult<T> {
    let inputs = request.inputs()?;
    let mut runner = request.runner();
    let control = runner.control();
    let job = move || job(Graph::read(inputs, &options)?, &mut runner);
    wait::interruptibly(py, job, move || control.cancel())
}

#[pyfunction]
pub(crate) fn components(py: Python<'_>, request: Request<'_>) -> PyResult<Answer> {
    let found = run(py, &request, request.options()?, dynpipe_algos::components::find)?;
    let figures = PyDict::new(py);
    figures.set_item("count", found.count())?;
    figures.set_item("largest", found.largest())?;
    figures.set_item("vertices", found.vertices())?;
    Ok(Answer::new(figures, found.report()).with_rows(move || {
        let (mut vertices, mut labels) = (NameColumn::default(), NameColumn::default());
        for (vertex, label) in found.labels() {
            vertices.push(vertex);
            labels.push(label);
        }
        [vertices.finish("vertex"), labels.finish("component")].concat()
    }))
}

#[pyfunction]
pub(crate) fn triangles(
    py: Python<'_>,
    request: Request<'_>,
    per_vertex: bool,
) -> PyResult<Answer> {
    let found = run(py, &request, request.options()?, move |graph, runner| {
        dynpipe_algos::triangles::Query::new().per_vertex(per_vertex).run(graph, runner)
    })?;
    let figures = PyDict::new(py);
    figures.set_item("count", found.count())?;
    figures.set_item("vertices", found.vertices())?;
    figures.set_item("edges", found.edges())?;
    figures.set_item("transitivity", found.transitivity())?;
    figures.set_item("average_clustering", found.average_clustering())?;
    Ok(Answer::new(figures, found.report()).with_rows(move || {
        let mut vertices = NameColumn::default();
        let (mut degrees, mut triangles, mut clustering) = (Vec::new(), Vec::new(), Vec::new());
        for row in found.per_vertex().into_iter().flatten() {
            vertices.push(row.name);
            degrees.push(row.degree);
            triangles.push(row.triangles);
            clustering.push(row.clustering);
        }
        let mut columns = vertices.finish("vertex");
        columns.push(column("degree", UInt64Array::from(degrees)));
        columns.push(column("triangles", UInt64Array::from(triangles)));
        columns.push(column("clustering", Float64Array::from(clustering)));
        columns
    }))
}

#[pyfunction]
pub(crate) fn forest(py: Python<'_>, request: Request<'_>, maximum: bool) -> PyResult<Answer> {
    let job = if maximum { dynpipe_algos::forest::maximum } else { dynpipe_algos::forest::minimum };
    let found = run(py, &request, request.weighted_options(maximum)?, job)?;
    let figures = PyDict::new(py);
    match found.whole_weight() {
        Some(weight) => figures.set_item("weight", weight)?,
        None => figures.set_item("weight", found.weight())?,
    }
    figures.set_item("components", found.components())?;
    figures.set_item("vertices", found.vertices())?;
    Ok(Answer::new(figures, found.report()).with_rows(move || {
        let (mut sources, mut targets) = (NameColumn::default(), NameColumn::default());
        let mut weights = Vec::new();
        for edge in found.edges() {
            sources.push(edge.a);
            targets.push(edge.b);
            weights.push(edge.weight);
        }
        let weights = vec![column("weight", Float64Array::from(weights))];
        [sources.finish("source"), targets.finish("target"), weights].concat()
    }))
}

#[pyfunction]
pub(crate) fn bitriangles(py: Python<'_>, request: Request<'_>) -> PyResult<Answer> {
    let found = run(py, &request, request.options()?, dynpipe_algos::bitriangles::count)?;
    let figures = PyDict::new(py);
    figures.set_item("count", found.count())?;
    figures.set_item("vertices", found.vertices())?;
    figures.set_item("edges", found.edges())?;
    Ok(Answer::new(figures, found.report()))
}
