//! What an experiment found, and the files that it is written to.

mod axis;
mod html;
mod machine;
mod plot;
mod table;

use std::path::{Path, PathBuf};
use std::{env, fs};

pub(crate) use axis::Axis;
pub(crate) use machine::status_mib;
pub(crate) use plot::{Plot, Style};
use serde::{Deserialize, Serialize};
pub(crate) use table::{Table, row};

use self::machine::Machine;
use crate::Result;

/// In the order of the report.
const EXPERIMENTS: [&str; 6] = ["scale", "latency", "paper", "switch", "life", "flamegraph"];

/// One experiment's part of the report, which is also its JSON file.
#[derive(Serialize, Deserialize)]
pub(crate) struct Section {
    experiment: String,
    command: String,
    machine: Machine,
    notes: Vec<String>,
    tables: Vec<Table>,
    /// The names of its other files: pictures, and data too long for a table.
    files: Vec<String>,
    #[serde(skip)]
    contents: Vec<String>,
}

impl Section {
    /// Call it before measuring, since it reads the machine's load.
    pub(crate) fn new(experiment: &str) -> Self {
        let arguments = env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
        Self {
            experiment: experiment.into(),
            command: format!("dynpipe-perf {}", arguments.collect::<Vec<_>>().join(" ")),
            machine: Machine::this(),
            notes: Vec::new(),
            tables: Vec::new(),
            files: Vec::new(),
            contents: Vec::new(),
        }
    }

    pub(crate) fn note(&mut self, note: impl Into<String>) {
        self.notes.push(note.into());
    }

    pub(crate) fn table(&mut self, table: Table) {
        self.tables.push(table);
    }

    /// A plot with nothing in it is left out.
    pub(crate) fn plot(&mut self, name: &str, plot: &Plot) -> Result<()> {
        if !plot.is_empty() {
            self.file(&format!("{name}.svg"), plot.to_svg()?);
        }
        Ok(())
    }

    pub(crate) fn file(&mut self, name: &str, content: String) {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "._".contains(c);
        self.files.push(format!("{}-{}", self.experiment, name.replace(|c| !is_plain(c), "-")));
        self.contents.push(content);
    }

    /// Writes its own files, and the report of every experiment in `out`, whose path it gives.
    pub(crate) fn write(self, out: &Path) -> Result<PathBuf> {
        for (name, content) in self.files.iter().zip(&self.contents) {
            write(&out.join(name), content)?;
        }
        for table in &self.tables {
            write(&out.join(table.file(&self.experiment)), &table.to_csv())?;
        }
        write(&json_file(out, &self.experiment), &serde_json::to_string_pretty(&self)?)?;

        let sections: Vec<_> =
            EXPERIMENTS.iter().filter_map(|name| Self::read(out, name)).collect();
        let report = out.join("report.html");
        write(&report, &html::page(&sections))?;
        Ok(report)
    }

    /// With the contents of its pictures.
    fn read(out: &Path, experiment: &str) -> Option<Self> {
        let path = json_file(out, experiment);
        let mut section: Self = serde_json::from_slice(&fs::read(&path).ok()?)
            .inspect_err(|error| eprintln!("{} is left out: {error}", path.display()))
            .ok()?;
        let picture =
            |name: &String| name.ends_with(".svg").then(|| fs::read_to_string(out.join(name)));
        section.contents = section
            .files
            .iter()
            .map(|name| picture(name).and_then(|svg| svg.ok()).unwrap_or_default())
            .collect();
        Some(section)
    }
}

/// Makes the folder, so that a bad one is found before the measuring and not after it.
pub(crate) fn prepare(out: &Path) -> Result<()> {
    fs::create_dir_all(out).map_err(|error| format!("cannot create {}: {error}", out.display()))?;
    Ok(())
}

fn json_file(out: &Path, experiment: &str) -> PathBuf {
    out.join(format!("{experiment}.json"))
}

fn write(path: &Path, content: &str) -> Result<()> {
    Ok(fs::write(path, content)
        .map_err(|error| format!("cannot write {}: {error}", path.display()))?)
}
