//! How a program describes a graph, and how it gets vertices back.

use std::ffi::{CStr, c_char, c_void};
use std::ops::Range;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;

use dynpipe_formats::{Columns, Input, Name, Options, Report, Value, Values};

use crate::arguments;
use crate::status::{Error, Result, c_string};
pub use crate::warnings::WarningCallback;

/// An undirected graph, in a file or in arrays. Set what you do not use to zero.
#[repr(C)]
#[derive(Debug)]
pub struct Graph {
    /// A file or a folder, in any format that the command reads. Null if the graph is in arrays.
    pub path: *const c_char,
    /// Optional: the column of each edge's one end, by its name or by its number from 1.
    pub source_column: *const c_char,
    /// The column of the other end. Set both or neither.
    pub target_column: *const c_char,
    /// Optional: the column of the weights, for a forest.
    pub weight_column: *const c_char,
    /// Optional: keeps only the edges that meet a condition, such as "score>=0.9".
    pub condition: *const c_char,
    /// One end of each edge. The arrays are not copied.
    pub sources: *const u64,
    /// The other end of each edge.
    pub targets: *const u64,
    /// The weight of each edge. A forest needs them.
    pub weights: *const f64,
    /// The length of the arrays.
    pub edge_count: usize,
    /// Optional. It is called on the caller's thread.
    pub on_warning: WarningCallback,
    /// For `on_warning`.
    pub warning_state: *mut c_void,
    /// Optional: the command's reading flags without their dashes, such as "exact-names" or "null=NA", with a
    /// null pointer after the last. A refusal names those that help.
    pub settings: *const *const c_char,
}

/// A vertex, as the input names it. It is valid during the callback that gets it.
#[repr(C)]
#[derive(Debug)]
pub struct Vertex {
    /// Its name, if `text` is null. In arrays, every name is a number.
    pub number: u64,
    /// Its name, with a NUL after it, unless that is a plain number.
    pub text: *const c_char,
    /// The bytes in `text`, without that NUL.
    pub length: usize,
}

impl Vertex {
    /// A text goes to `buffer`, which must stay as it is for as long as the vertex is used.
    pub(crate) fn new(name: Name<'_>, buffer: &mut Vec<u8>) -> Self {
        if let Some(number) = name.as_integer() {
            return Self { number, text: std::ptr::null(), length: 0 };
        }
        buffer.clear();
        name.write_to(buffer);
        buffer.push(0);
        Self { number: 0, text: buffer.as_ptr().cast(), length: buffer.len() - 1 }
    }
}

/// How a job sees the graph.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum GraphKind {
    Plain,
    Weighted,
    Bipartite,
}

impl Graph {
    /// The graph's pointers must be valid until the result has been dropped.
    pub(crate) unsafe fn open(&self, kind: GraphKind) -> Result<dynpipe_algos::Graph<'static>> {
        let is_weighted = kind == GraphKind::Weighted;
        let mut options = Options::default()
            .weighted(is_weighted)
            .absent_weight(dynpipe_algos::forest::absent_weight(false))
            .bipartite(kind == GraphKind::Bipartite);
        // SAFETY: the caller has promised the pointers.
        unsafe {
            let source = parse(self.source_column, "source_column")?;
            match (source, parse(self.target_column, "target_column")?) {
                (Some(source), Some(target)) => options = options.columns(source, target),
                (None, None) => {}
                _ => return Err(Error::argument("set both `source_column` and `target_column`")),
            }
            if let Some(column) =
                parse(self.weight_column, "weight_column")?.filter(|_| is_weighted)
            {
                options = options.weight_column(column);
            }
            if let Some(condition) = parse(self.condition, "condition")? {
                options = options.condition(condition);
            }
            let mut next = self.settings;
            while !next.is_null()
                && let Some(setting) = arguments::text(*next, "settings")?
            {
                options = options
                    .set(setting)
                    .map_err(|error| Error::argument(format!("`settings`: {error}")))?;
                next = next.add(1);
            }
            Ok(dynpipe_algos::Graph::read([self.input(is_weighted)?], &options)?)
        }
    }

    unsafe fn input(&self, needs_weights: bool) -> Result<Input<'static>> {
        if !self.path.is_null() {
            if !self.sources.is_null() || !self.targets.is_null() || !self.weights.is_null() {
                return Err(Error::argument("a graph has either a `path` or arrays"));
            }
            // SAFETY: it is not null, so it ends in NUL.
            return Ok(Input::path(path(unsafe { CStr::from_ptr(self.path) })));
        }
        let has_weights = needs_weights || !self.weights.is_null();
        let weight_count = if has_weights { self.edge_count } else { 0 };
        // SAFETY: the slices outlive the job, whose threads end before it returns.
        let arrays = unsafe {
            Arrays {
                sources: arguments::slice(self.sources, self.edge_count, "sources")?,
                targets: arguments::slice(self.targets, self.edge_count, "targets")?,
                weights: arguments::slice(self.weights, weight_count, "weights")?,
            }
        };
        Ok(Input::columns("the arrays", Arc::new(arrays)))
    }

    pub(crate) fn warn(&self, report: &Report) {
        let Some(on_warning) = self.on_warning else { return };
        let missing = format!(
            "{} rows had a missing end, and gave only their other vertex",
            report.missing_ends
        );
        for warning in report.warnings.iter().chain((report.missing_ends > 0).then_some(&missing)) {
            // SAFETY: the callback gets its own state, and a string that outlives the call.
            unsafe { on_warning(self.warning_state, c_string(warning).as_ptr()) };
        }
    }
}

unsafe fn parse<T: FromStr<Err = dynpipe_formats::Error>>(
    text: *const c_char,
    name: &str,
) -> Result<Option<T>> {
    // SAFETY: the caller has promised the pointer.
    let parsed = unsafe { arguments::text(text, name) }?.map(str::parse).transpose();
    parsed.map_err(|error| Error::argument(format!("`{name}`: {error}")))
}

#[cfg(unix)]
fn path(text: &CStr) -> PathBuf {
    <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(text.to_bytes()).into()
}

#[cfg(not(unix))]
fn path(text: &CStr) -> PathBuf {
    text.to_string_lossy().into_owned().into()
}

struct Arrays {
    sources: &'static [u64],
    targets: &'static [u64],
    /// Empty if there are none.
    weights: &'static [f64],
}

impl Columns for Arrays {
    fn names(&self) -> Vec<String> {
        let count = if self.weights.len() == self.rows() { 3 } else { 2 };
        ["source", "target", "weight"].into_iter().take(count).map(String::from).collect()
    }

    fn rows(&self) -> usize {
        self.sources.len()
    }

    fn read(&self, column: usize, rows: Range<usize>) -> std::result::Result<Values<'_>, String> {
        Ok(match column {
            0 => Values::Unsigned(self.sources[rows].into()),
            1 => Values::Unsigned(self.targets[rows].into()),
            _ => Values::Any(self.weights[rows].iter().copied().map(Value::Double).collect()),
        })
    }
}
