//! What an experiment found, and the files that it is written to.

mod axis;
mod draw;
mod folder;
mod html;
mod plot;
pub(super) mod table;

use std::collections::BTreeSet;
use std::env;

use serde::{Deserialize, Serialize};

pub(crate) use self::axis::Axis;
pub(super) use self::folder::{Folder, read_parts};
pub(crate) use self::plot::{Plot, Style};
pub(crate) use self::table::{Table, row};
use super::host::Machine;
use crate::Result;

/// Results that were measured together, and that a later run replaces together.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Part {
    /// What was measured, such as a job with its input.
    #[serde(default)]
    subjects: Vec<String>,
    #[serde(default)]
    pub(super) label: Option<String>,
    command: String,
    pub(super) machine: Machine,
    notes: Vec<String>,
    #[serde(default)]
    pub(super) warnings: Vec<String>,
    /// The first is the main one.
    pub(super) tables: Vec<Table>,
    /// The names of its other files: pictures, and data too long for a table.
    files: Vec<String>,
    #[serde(skip)]
    contents: Vec<String>,
}

impl Part {
    pub(crate) fn about(subject: &str) -> Self {
        Self { subjects: vec![subject.into()], ..Self::default() }
    }

    #[cfg(feature = "harness")]
    pub(crate) fn add_subject(&mut self, subject: &str) {
        self.subjects.push(subject.into());
    }

    pub(crate) fn note(&mut self, note: impl Into<String>) {
        self.notes.push(note.into());
    }

    pub(crate) fn warn(&mut self, warnings: impl IntoIterator<Item = String>) {
        self.warnings.extend(warnings);
    }

    pub(crate) fn table(&mut self, table: Table) {
        self.tables.push(table);
    }

    /// A plot with nothing in it is left out.
    pub(crate) fn plot(&mut self, name: &str, plot: &Plot) -> Result<()> {
        if !plot.is_empty() {
            self.file(&format!("{name}.svg"), draw::svg(plot)?);
        }
        Ok(())
    }

    /// The folder puts the name of the experiment before `name`.
    pub(crate) fn file(&mut self, name: &str, content: String) {
        self.files.push(plain_name(name));
        self.contents.push(content);
    }

    pub(super) fn describe_run(&mut self, machine: &Machine, label: Option<&str>, all: &[String]) {
        let arguments = env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
        self.command = format!("{} {}", super::program_name(), Vec::from_iter(arguments).join(" "));
        (self.machine, self.label) = (machine.clone(), label.map(Into::into));
        self.warnings.extend_from_slice(all);
    }
}

/// A name that cannot lead out of the folder.
fn plain_name(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric() && !"._".contains(c), "-")
}

/// The main tables and the warnings go to standard error, since scripts read the report's path.
pub(super) fn print_summary(parts: &[Part]) {
    for part in parts {
        if let Some(table) = part.tables.first() {
            eprintln!("\n{}\n{}", table.title, table.to_text());
        }
        let diagnoses = part.notes.iter().filter(|note| note.starts_with("Diagnosis"));
        diagnoses.for_each(|diagnosis| eprintln!("{diagnosis}"));
    }
    for warning in BTreeSet::from_iter(parts.iter().flat_map(|part| &part.warnings)) {
        eprintln!("warning: {warning}");
    }
}
