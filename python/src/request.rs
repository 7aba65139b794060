//! What to read, and how: `dynpipe._input.Request`, as the reader's input and options.

use std::path::PathBuf;
use std::sync::Arc;

use dynpipe::Config;
use dynpipe_algos::Runner;
use dynpipe_algos::forest::absent_weight;
use dynpipe_formats::{Column, Input, Options};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::capsule;
use crate::table::ArrowColumns;

/// The name of a table in messages.
pub(crate) const TABLE_NAME: &str = "table";

#[derive(FromPyObject)]
pub(crate) struct Request<'py> {
    data: Data<'py>,
    columns: Option<(ColumnChoice, ColumnChoice)>,
    weight: Option<ColumnChoice>,
    time: Option<ColumnChoice>,
    time_format: Option<String>,
    /// As `Options::set` takes them.
    settings: Vec<String>,
    vertices: Option<PathBuf>,
    bipartite: bool,
    workers: Option<usize>,
    host_memory: Option<u64>,
    temp_dir: Option<PathBuf>,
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
                let table = ArrowColumns::new(schema, batches, self.bipartite);
                Ok(vec![Input::columns(TABLE_NAME, Arc::new(table))])
            }
        }
    }

    pub(crate) fn options(&self) -> PyResult<Options> {
        let wrong = |error: dynpipe_formats::Error| PyValueError::new_err(error.to_string());
        let mut settings = self.settings.iter();
        let mut options = settings
            .try_fold(Options::default(), |options, it| options.set(it))
            .map_err(wrong)?
            .bipartite(self.bipartite);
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
        if let Some(path) = &self.vertices {
            options = options.vertices(path);
        }
        Ok(options)
    }

    /// The same for a forest.
    pub(crate) fn weighted_options(&self, is_maximum: bool) -> PyResult<Options> {
        Ok(self.options()?.weighted(true).absent_weight(absent_weight(is_maximum)))
    }

    /// Workers are never pinned, since the process has other work for its cores.
    pub(crate) fn config(&self) -> Config {
        self.workers.into_iter().fold(Config::new(), Config::workers)
    }

    pub(crate) fn runner(&self) -> Runner {
        let runner = Runner::default().config(self.config());
        let runner = self.host_memory.into_iter().fold(runner, Runner::memory);
        self.temp_dir.iter().fold(runner, Runner::temp_dir)
    }
}

/// A setting that helps after a refusal, as the keyword that gives it.
pub(crate) fn as_keyword(name: &str, value: Option<&str>) -> String {
    let column = |column: &str| match column.parse() {
        Ok(Column::Number(number)) => (number - 1).to_string(),
        _ if matches!(column, "A" | "B" | "COLUMN") => column.into(),
        _ => format!("{column:?}"),
    };
    let keyword = name.replace('-', "_");
    match (name, value) {
        ("no-header", _) => "header=False".into(),
        (_, None) => format!("{keyword}=True"),
        ("columns", Some(both)) => {
            format!("columns=({})", Vec::from_iter(both.split(',').map(column)).join(", "))
        }
        ("weight" | "vertex-column", Some(value)) => format!("{keyword}={}", column(value)),
        (_, Some(value)) => format!("{keyword}={value:?}"),
    }
}
