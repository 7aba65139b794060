//! What a job gives back to Python.

use std::sync::Arc;

use arrow_array::builder::LargeBinaryBuilder;
use arrow_array::{ArrayRef, RecordBatch, StringArray, UInt64Array};
use dynpipe_formats::{Name, Report, Side};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::capsule::ArrowRows;

pub(crate) type NamedColumns = Vec<(String, ArrayRef)>;

#[pyclass(frozen)]
pub(crate) struct Answer {
    /// By the names of the fields of the result's class.
    #[pyo3(get)]
    pub figures: Py<PyDict>,
    #[pyo3(get)]
    pub warnings: Vec<String>,
    #[pyo3(get)]
    pub missing_ends: u64,
    /// The source and target columns that were read, from 0.
    #[pyo3(get)]
    pub columns: Option<[usize; 2]>,
    /// Many callers want only the figures, so the table is made on demand.
    pub make_rows: Box<dyn Fn() -> NamedColumns + Send + Sync>,
}

impl Answer {
    pub(crate) fn new(figures: Bound<'_, PyDict>, report: &Report) -> Self {
        let columns = report.files.first().and_then(|file| file.columns);
        Self {
            figures: figures.unbind(),
            warnings: report.warnings.clone(),
            missing_ends: report.missing_ends,
            columns: columns.map(|columns| columns.map(|column| column - 1)),
            make_rows: Box::new(Vec::new),
        }
    }

    pub(crate) fn with_rows(self, rows: impl Fn() -> NamedColumns + Send + Sync + 'static) -> Self {
        Self { make_rows: Box::new(rows), ..self }
    }
}

#[pymethods]
impl Answer {
    fn rows(&self, py: Python<'_>) -> PyResult<ArrowRows> {
        let batch = py.detach(|| RecordBatch::try_from_iter((self.make_rows)()));
        batch.map(ArrowRows).map_err(|error| PyRuntimeError::new_err(error.to_string()))
    }
}

pub(crate) fn column(name: &str, array: impl arrow_array::Array + 'static) -> (String, ArrayRef) {
    (name.into(), Arc::new(array))
}

/// A column of vertices: integers until the first name that is none, and then all as bytes.
#[derive(Default)]
pub(crate) struct NameColumn {
    integers: Vec<u64>,
    texts: Option<LargeBinaryBuilder>,
    /// Empty unless the graph is bipartite.
    sides: Vec<Side>,
    buffer: Vec<u8>,
}

impl NameColumn {
    pub(crate) fn push(&mut self, name: Name<'_>) {
        self.sides.extend(name.side());
        if let (None, Some(integer)) = (&self.texts, name.as_integer()) {
            return self.integers.push(integer);
        }
        let texts = self.texts.get_or_insert_default();
        self.integers.drain(..).for_each(|integer| texts.append_value(integer.to_string()));
        self.buffer.clear();
        name.write_to(&mut self.buffer);
        texts.append_value(&self.buffer);
    }

    /// The column, and in a bipartite graph one more with the side of each vertex.
    pub(crate) fn finish(self, name: &str) -> NamedColumns {
        let mut columns = vec![match self.texts {
            Some(mut texts) => column(name, texts.finish()),
            None => column(name, UInt64Array::from(self.integers)),
        }];
        if !self.sides.is_empty() {
            let word = |&side| if side == Side::Left { "source" } else { "target" };
            let sides = StringArray::from_iter_values(self.sides.iter().map(word));
            columns.push(column(&format!("{name}_side"), sides));
        }
        columns
    }
}
