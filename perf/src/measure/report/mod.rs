//! What an experiment found, and the files that it is written to.

mod axis;
mod draw;
mod folder;
mod html;
mod plot;
pub(super) mod table;

use std::env;

use serde::{Deserialize, Serialize};

pub(crate) use self::axis::Axis;
pub(super) use self::folder::{Folder, read_parts};
pub(crate) use self::plot::{MARKS, Plot, Style};
pub(crate) use self::table::{ReportTable, row};
use super::host::Machine;
use crate::Result;

/// Results that were measured together, and that a later run replaces together.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct ReportPart {
    /// What was measured, such as a job with its input.
    #[serde(default)]
    pub(crate) subjects: Vec<String>,
    #[serde(default)]
    pub(super) label: Option<String>,
    command: String,
    pub(super) machine: Machine,
    notes: Vec<String>,
    #[serde(default)]
    pub(super) warnings: Vec<String>,
    /// The first is the main one.
    pub(super) tables: Vec<ReportTable>,
    /// The names of its other files: pictures, and data too long for a table.
    files: Vec<String>,
    #[serde(skip)]
    contents: Vec<String>,
    /// Each with the index of its file. They are drawn once the run's warnings are known.
    #[serde(skip)]
    pictures: Vec<(usize, Box<Draw>)>,
    /// For their small print, if that is not the most that the command line allows.
    #[serde(skip)]
    pub(super) workers: Option<usize>,
}

/// From the lines of small print to SVG.
type Draw = dyn FnOnce(&[String]) -> Result<String>;

impl ReportPart {
    pub(crate) fn about(subject: &str) -> Self {
        Self { subjects: vec![subject.into()], ..Self::default() }
    }

    pub(crate) fn note(&mut self, note: impl Into<String>) {
        self.notes.push(note.into());
    }

    pub(crate) fn warn(&mut self, warnings: impl IntoIterator<Item = String>) {
        self.warnings.extend(warnings);
    }

    pub(crate) fn table(&mut self, table: ReportTable) {
        self.tables.push(table);
    }

    /// A plot with nothing in it is left out.
    pub(crate) fn plot(&mut self, name: &str, plot: Plot) {
        if !plot.is_empty() {
            self.picture(&format!("{name}.svg"), move |footer| draw::svg(&plot, footer));
        }
    }

    pub(super) fn picture(
        &mut self,
        name: &str,
        draw: impl FnOnce(&[String]) -> Result<String> + 'static,
    ) {
        self.pictures.push((self.files.len(), Box::new(draw)));
        self.file(name, String::new());
    }

    /// The folder puts the name of the experiment before `name`.
    pub(crate) fn file(&mut self, name: &str, content: String) {
        self.files.push(plain_name(name));
        self.contents.push(content);
    }

    /// That of its first file with this ending.
    pub(super) fn content_of(&self, ending: &str) -> Option<&str> {
        Some(self.contents.get(self.files.iter().position(|name| name.ends_with(ending))?)?)
    }

    pub(super) fn describe_run(&mut self, machine: Machine, label: Option<String>) {
        let arguments = env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
        self.command = format!("{} {}", super::program_name(), Vec::from_iter(arguments).join(" "));
        (self.machine, self.label) = (machine, label);
    }

    /// The first line of a picture's small print, given the most workers that the command line allows.
    pub(super) fn origin(&self, workers: usize) -> String {
        let workers = self.workers.map_or(format!("up to {workers}"), |it| it.to_string());
        format!("{}; {workers} worker(s).", self.machine.name())
    }

    /// Draws the pictures, each with `origin` and the warnings beneath it.
    pub(super) fn draw(&mut self, origin: String) -> Result<()> {
        let footer = [&[origin], &self.warnings[..]].concat();
        for (file, draw) in self.pictures.drain(..) {
            self.contents[file] = draw(&footer)?;
        }
        Ok(())
    }

    /// The main table and the warnings go to standard error, since scripts read the report's path.
    fn print_summary(&self) {
        if let Some(table) = self.tables.first() {
            eprintln!("\n{}\n{}", table.title, table.to_text());
        }
        let diagnoses = self.notes.iter().filter(|note| note.starts_with("Diagnosis"));
        diagnoses.for_each(|diagnosis| eprintln!("{diagnosis}"));
        self.warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
    }
}

/// A plot outside any result folder.
pub(crate) fn svg_here(plot: &Plot) -> Result<String> {
    draw::svg(plot, &[Machine::this("").hardware()])
}

/// A name that cannot lead out of the folder.
fn plain_name(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric() && !"._".contains(c), "-")
}
