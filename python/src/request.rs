//! What to read, and how: `dynpipe._input.Request`, as the reader's input and options.

use std::path::PathBuf;
use std::sync::Arc;

use dynpipe::Config;
use dynpipe_formats::{Column, Input, Options};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::capsule;
use crate::table::Table;

/// The name of a table in messages.
pub(crate) const TABLE_NAME: &str = "table";

#[derive(FromPyObject)]
pub(crate) struct Request<'py> {
    data: Data<'py>,
    columns: Option<(ColumnChoice, ColumnChoice)>,
    weight: Option<ColumnChoice>,
    time: Option<ColumnChoice>,
    time_format: Option<String>,
    conditions: Vec<String>,
    nulls: Vec<String>,
    format: Option<String>,
    delimiter: Option<char>,
    header: Option<bool>,
    vertices: Option<PathBuf>,
    bipartite: bool,
    skip_bad_lines: bool,
    workers: Option<usize>,
}

#[derive(FromPyObject)]
enum Data<'py> {
    Paths(Vec<PathBuf>),
    Table(Bound<'py, PyAny>),
}

#[derive(FromPyObject)]
enum ColumnChoice {
    /// From 0, as is usual in Python.
    Position(usize),
    Name(String),
}

impl From<&ColumnChoice> for Column {
    fn from(choice: &ColumnChoice) -> Self {
        match choice {
            ColumnChoice::Position(position) => Self::Number(position.saturating_add(1)),
            ColumnChoice::Name(name) => Self::Name(name.clone()),
        }
    }
}

impl Request<'_> {
    pub(crate) fn inputs(&self) -> PyResult<Vec<Input<'static>>> {
        match &self.data {
            Data::Paths(paths) => Ok(paths.iter().map(Input::path).collect()),
            Data::Table(table) => {
                let (schema, batches) = capsule::import(table)?;
                let table = Table::new(schema, batches, self.bipartite);
                Ok(vec![Input::columns(TABLE_NAME, Arc::new(table))])
            }
        }
    }

    pub(crate) fn options(&self) -> PyResult<Options> {
        let wrong = |error: dynpipe_formats::Error| PyValueError::new_err(error.to_string());
        let mut options =
            Options::default().bipartite(self.bipartite).skip_bad_lines(self.skip_bad_lines);
        options = self.nulls.iter().fold(options, Options::null);
        for condition in &self.conditions {
            options = options.condition(condition.parse().map_err(wrong)?);
        }
        if let Some((source, target)) = &self.columns {
            options = options.columns(source.into(), target.into());
        }
        if let Some(column) = &self.weight {
            options = options.weight_column(column.into());
        }
        if let Some(column) = &self.time {
            options = options.time_column(column.into());
        }
        if let Some(format) = &self.time_format {
            options = options.time_format(format.parse().map_err(wrong)?);
        }
        if let Some(format) = &self.format {
            options = options.format(format.parse().map_err(wrong)?);
        }
        if let Some(delimiter) = self.delimiter {
            let byte = u8::try_from(delimiter).ok().filter(u8::is_ascii);
            options =
                options.delimiter(byte.ok_or(PyValueError::new_err("--delimiter must be ASCII"))?);
        }
        if let Some(header) = self.header {
            options = options.header(header);
        }
        if let Some(path) = &self.vertices {
            options = options.vertices(path);
        }
        Ok(options)
    }

    /// Workers are never pinned, since the process has other work for its cores.
    pub(crate) fn config(&self) -> Config {
        self.workers.into_iter().fold(Config::new(), Config::workers)
    }
}
