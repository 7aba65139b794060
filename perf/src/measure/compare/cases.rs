//! The timed rows of a result folder, and finding the same row in another.

use std::collections::BTreeMap;
use std::path::Path;

use itertools::Itertools;
use serde_json::Value;

use crate::Result;
use crate::measure::flamegraph::folded::{self, Folded};
use crate::measure::report::table::text;
use crate::measure::report::{ReportPart, ReportTable, read_parts};

/// For each experiment, the columns that say what was run, and those that say how.
const KEYS: [(&str, &[&str], &[&str]); 7] = [
    ("streams", &["job"], &["method", "workers", "pinned"]),
    ("cards", &["input"], &["approach", "workers"]),
    ("flamegraph", &[], &[]),
    ("scale", &["job"], &["method", "workers", "pinned", "migration", "batch"]),
    ("latency", &["job", "rate"], &["waiting", "percentile"]),
    ("paper", &["problem", "graph", "edges"], &["approach"]),
    ("switch", &[], &["kind"]),
];

pub(super) struct ComparedCase {
    pub(super) experiment: &'static str,
    pub(super) subject: String,
    pub(super) setting: String,
    /// `None` for a column that the table's version lacks, which matches anything.
    key: Vec<Option<Value>>,
    pub(super) unit: &'static str,
    /// Empty if it passed a limit.
    pub(super) samples: Vec<f64>,
    /// The samples are only the least, the median and the most.
    pub(super) is_summary: bool,
}

pub(super) struct ComparedResults {
    pub(super) parts: Vec<ReportPart>,
    pub(super) cases: Vec<ComparedCase>,
}

impl ComparedResults {
    pub(super) fn read(folder: &Path) -> Result<Self> {
        let (mut all, mut cases) = (Vec::new(), Vec::<ComparedCase>::new());
        for keys @ (experiment, ..) in KEYS {
            let parts = read_parts(folder, experiment)?;
            for table in parts.iter().flat_map(|part| &part.tables) {
                for case in
                    (0..table.rows.len()).filter_map(|row| ComparedCase::new(keys, table, row))
                {
                    cases.retain(|earlier| !earlier.matches(&case));
                    cases.push(case);
                }
            }
            all.extend(parts);
        }
        if all.is_empty() {
            let folder = folder.display();
            return Err(format!("{folder} has no results that can be compared").into());
        }
        Ok(Self { parts: all, cases })
    }

    /// The stacks of each job that has a flamegraph.
    pub(super) fn profiles(&self) -> BTreeMap<String, Folded> {
        self.parts.iter().filter_map(|it| Some((it.subjects.join(", "), folded::of(it)?))).collect()
    }

    pub(super) fn find(&self, other: &ComparedCase) -> Option<&ComparedCase> {
        self.cases.iter().find(|case| case.matches(other))
    }
}

impl ComparedCase {
    fn new(
        keys: (&'static str, &[&str], &[&str]),
        table: &ReportTable,
        row: usize,
    ) -> Option<Self> {
        let (experiment, what, how) = keys;
        // The first release called the kind of a switch its way.
        let old_name = |column: &str| table.cell(row, "way").filter(|_| column == "kind");
        let cell = |column: &str| table.cell(row, column).or(old_name(column));
        let unit =
            ["s", "us"].into_iter().find(|unit| cell(&format!("median_{unit}")).is_some())?;
        if cell("status").is_some_and(|status| status == "too few items") {
            return None;
        }
        let words = |columns: &[&str]| {
            columns.iter().filter_map(|&column| describe(column, cell(column)?)).join(", ")
        };
        let figure = |name| cell(&format!("{name}_{unit}"))?.as_f64();
        // Three equal figures were one run.
        let summary = ["min", "median", "max"].into_iter().filter_map(figure).dedup().collect();
        let samples = table.samples.get(row);
        Some(Self {
            experiment,
            subject: Some(words(what)).filter(|it| !it.is_empty()).unwrap_or(table.title.clone()),
            setting: words(how),
            key: what.iter().chain(how).map(|column| cell(column).cloned()).collect(),
            unit,
            is_summary: samples.is_none(),
            samples: samples.cloned().unwrap_or(summary),
        })
    }

    fn matches(&self, other: &Self) -> bool {
        let agree = |(a, b): (&Option<Value>, &Option<Value>)| a.is_none() || b.is_none() || a == b;
        self.experiment == other.experiment && self.key.iter().zip(&other.key).all(agree)
    }
}

fn describe(column: &str, cell: &Value) -> Option<String> {
    let value = text(cell, 7);
    Some(match (column, value.as_str()) {
        (_, "") | ("pinned", "false") | ("migration", "true") | ("method", "pipe") => return None,
        ("pinned", _) => "pinned".into(),
        ("migration", _) => "no migration".into(),
        ("workers", "1") => "1 worker".into(),
        ("workers" | "edges", _) => format!("{value} {column}"),
        ("rate", _) => format!("{value} items a second"),
        ("batch" | "percentile", _) => format!("{column} {value}"),
        _ => value,
    })
}
