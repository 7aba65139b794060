//! A job's figures, for people or as JSON.

use std::io::{self, Write};
use std::mem;
use std::time::Duration;

use dynpipe::{StageStats, Stats, Warning};
use dynpipe_formats::{FileReport, Report};
use serde_json::{Value, json};

/// The plain summary says how this many files were read.
const FILES_SHOWN: usize = 8;

#[derive(Default)]
pub(crate) struct Summary<'a> {
    /// Each key, and its figure as JSON.
    figures: Vec<(&'static str, String)>,
    report: Option<&'a Report>,
    engine: Option<&'a Stats>,
    pub(crate) warnings: Vec<String>,
}

impl<'a> Summary<'a> {
    pub(crate) fn with(mut self, key: &'static str, figure: impl Into<Value>) -> Self {
        self.figures.push((key, figure.into().to_string()));
        self
    }

    /// For an integer of more than 64 bits, which a `Value` cannot hold.
    pub(crate) fn with_wide(mut self, key: &'static str, figure: impl ToString) -> Self {
        self.figures.push((key, figure.to_string()));
        self
    }

    pub(crate) fn with_any(self, key: &'static str, figure: Option<impl Into<Value>>) -> Self {
        figure.into_iter().fold(self, |summary, figure| summary.with(key, figure))
    }

    pub(crate) fn with_report(mut self, report: &'a Report) -> Self {
        self.warnings.extend_from_slice(&report.warnings);
        Self { report: Some(report), ..self }
    }

    pub(crate) fn with_engine(mut self, stats: &'a Stats, shows_stats: bool) -> Self {
        // It is the only one of the engine's warnings that a flag can mend.
        let shared = stats.warnings.iter().find(|it| **it == Warning::WorkersShareCores);
        self.warnings.extend(shared.map(Warning::to_string));
        Self { engine: shows_stats.then_some(stats), ..self }
    }

    pub(crate) fn write_json(mut self, out: &mut dyn Write) -> io::Result<()> {
        if let Some(report) = self.report {
            let warnings = mem::take(&mut self.warnings);
            self = self
                .with("skipped_lines", report.skipped_lines)
                .with("missing_ends", report.missing_ends)
                .with("warnings", warnings);
        }
        if let Some(stats) = self.engine {
            let workers = stats.workers.iter();
            let workers =
                workers.map(|w| json!({"core": w.core, "busy_seconds": w.busy.as_secs_f64()}));
            let stages = stats.stages.iter().map(|stage| {
                json!({
                    "name": *stage.name,
                    "busy_seconds": stage.busy.as_secs_f64(),
                    "starved_seconds": stage.starved.as_secs_f64(),
                    "blocked_seconds": stage.blocked.as_secs_f64(),
                })
            });
            let engine = json!({
                "filters_spawned": stats.filters_spawned,
                "filters_peak": stats.filters_peak,
                "migrations": stats.migrations,
                "workers": workers.collect::<Value>(),
            "stages": stages.collect::<Value>(),
            "diagnosis": stats.diagnosis(),
            });
            self = self.with("engine", engine);
        }
        let members = self.figures.iter().map(|(key, figure)| format!("\"{key}\":{figure}"));
        writeln!(out, "{{{}}}", Vec::from_iter(members).join(","))
    }

    pub(crate) fn write_plain(self, out: &mut dyn Write) -> io::Result<()> {
        let mut line =
            |label: &str, value: &dyn std::fmt::Display| writeln!(out, "{label:<15} {value}");
        let files: &[FileReport] = self.report.map_or(&[], |report| &report.files);
        files.iter().take(FILES_SHOWN).try_for_each(|file| line("input", file))?;
        if files.len() > FILES_SHOWN {
            line("input", &format_args!("and {} more files", files.len() - FILES_SHOWN))?;
        }
        for (key, figure) in &self.figures {
            line(&key.replace('_', " "), figure)?;
        }
        if let Some(report) = self.report.filter(|report| report.skipped_lines > 0) {
            line("skipped lines", &report.skipped_lines)?;
        }
        if let Some(report) = self.report.filter(|report| report.missing_ends > 0) {
            line("missing ends", &report.missing_ends)?;
        }
        let Some(stats) = self.engine else { return Ok(()) };
        line("filters spawned", &stats.filters_spawned)?;
        line("filters peak", &stats.filters_peak)?;
        line("migrations", &stats.migrations)?;
        stats.workers.iter().enumerate().try_for_each(|(index, worker)| {
            let core = worker.core.map_or("not pinned".into(), |core| format!("core {core}"));
            let busy = worker.busy.as_secs_f64();
            line(&format!("worker {index}"), &format_args!("{core}, busy {busy:.3} s"))
        })?;
        let width = stats.stages.iter().map(|stage| stage.name.chars().count()).max().unwrap_or(0);
        for StageStats { name, busy, starved, blocked, .. } in &stats.stages {
            let [busy, starved, blocked] = [busy, starved, blocked].map(Duration::as_secs_f64);
            let times = format!("busy {busy:.3} s, starved {starved:.3} s, blocked {blocked:.3} s");
            line("stage", &format_args!("{name:<width$}  {times}"))?;
        }
        stats.diagnosis().map_or(Ok(()), |diagnosis| line("diagnosis", &diagnosis))
    }
}
