//! A result folder. Each experiment has one JSON file, which lists its other files.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{fs, io, iter};

use itertools::Itertools;
use serde_json::{Value, json};

use super::table::{text, to_csv};
use super::{ReportPart, ReportTable, html, plain_name};
use crate::Result;

const REPORT: &str = "report.html";
/// In the order of the report.
const EXPERIMENTS: [&str; 11] = [
    "all",
    "compare",
    "hardware",
    "streams",
    "scale",
    "latency",
    "paper",
    "cards",
    "switch",
    "life",
    "flamegraph",
];

/// One experiment's share of a folder.
pub(crate) struct Folder<'a> {
    path: &'a Path,
    experiment: &'a str,
}

impl<'a> Folder<'a> {
    /// Makes and reads the folder, so that a bad one is found before the measuring and not after it.
    pub(crate) fn open(path: &'a Path, experiment: &'a str) -> Result<Self> {
        fs::create_dir_all(path)
            .map_err(|error| format!("cannot create {}: {error}", path.display()))?;
        read_parts(path, experiment)?;
        Ok(Self { path, experiment })
    }

    pub(crate) fn report(&self) -> PathBuf {
        self.path.join(REPORT)
    }

    /// Sums up a part on the terminal, and adds it in place of those that it repeats.
    pub(crate) fn add(&self, mut new: ReportPart) -> Result<()> {
        new.print_summary();
        let mut parts = read_parts(self.path, self.experiment)?;
        let old_files = self.files_of(&parts)?;
        let is_repeated =
            |part: &mut ReportPart| part.subjects.iter().all(|it| new.subjects.contains(it));
        for replaced in parts.extract_if(.., is_repeated) {
            eprintln!("replacing the earlier results for {}", replaced.subjects.join(", "));
        }
        new.files.iter_mut().for_each(|name| *name = format!("{}-{name}", self.experiment));
        parts.push(new);
        rename_clashes(&mut parts);

        let files = self.files_of(&parts)?;
        files.iter().try_for_each(|(name, content)| self.write(name, content))?;
        let stored = json!({ "experiment": self.experiment, "parts": parts });
        self.write(&format!("{}.json", self.experiment), &format!("{stored:#}"))?;
        for orphan in old_files.keys().filter(|name| !files.contains_key(*name)) {
            // It may have been removed by hand.
            let _ = fs::remove_file(self.path.join(orphan));
        }
        let experiments = EXPERIMENTS.map(|name| {
            let parts = read_parts(self.path, name);
            (name, parts.inspect_err(|error| eprintln!("left out: {error}")).unwrap_or_default())
        });
        self.write(REPORT, &html::page(&experiments))
    }

    /// By name, the content of each file that the JSON file lists. The tables of one name share one.
    fn files_of(&self, parts: &[ReportPart]) -> Result<BTreeMap<String, String>> {
        let tables = parts.iter().flat_map(|part| &part.tables);
        let tables = tables.into_group_map_by(|table| table.file(self.experiment));
        let tables = tables.into_iter().map(|(name, tables)| Ok((name, to_csv(&tables)?)));
        let others =
            parts.iter().flat_map(|part| iter::zip(part.files.clone(), part.contents.clone()));
        tables.chain(others.map(Ok)).collect()
    }

    /// A file is replaced in one step, so that an interrupted run leaves the earlier results.
    fn write(&self, name: &str, content: &str) -> Result<()> {
        let (path, draft) = (self.path.join(name), self.path.join(format!(".{name}.new")));
        let written = fs::write(&draft, content).and_then(|()| fs::rename(&draft, &path));
        Ok(written.map_err(|error| format!("cannot write {}: {error}", path.display()))?)
    }
}

/// An experiment's parts, oldest first, with the contents of those files that still exist.
pub(crate) fn read_parts(folder: &Path, experiment: &str) -> Result<Vec<ReportPart>> {
    let path = folder.join(format!("{experiment}.json"));
    let stored = match fs::read(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        bytes => bytes.and_then(|bytes| Ok(parse_parts(&bytes)?)),
    };
    let mut parts = stored.map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    for part in &mut parts {
        let fits =
            |table: &ReportTable| table.rows.iter().all(|row| row.len() == table.columns.len());
        if !part.tables.iter().all(fits) {
            return Err(format!("cannot read {}: a row does not fit", path.display()).into());
        }
        if part.subjects.is_empty() {
            part.subjects = first_version_subjects(experiment, part);
        }
        part.tables.iter_mut().for_each(|table| table.name = plain_name(&table.name));
        let found = part.files.iter().map(|name| plain_name(name)).filter_map(|name| {
            fs::read_to_string(folder.join(&name)).ok().map(|content| (name, content))
        });
        (part.files, part.contents) = found.collect::<(Vec<_>, Vec<_>)>();
    }
    Ok(parts)
}

/// In the first version of the format, the whole file is one part.
fn parse_parts(bytes: &[u8]) -> serde_json::Result<Vec<ReportPart>> {
    let mut stored: Value = serde_json::from_slice(bytes)?;
    let parts = stored.get_mut("parts").map(Value::take);
    serde_json::from_value(parts.unwrap_or_else(|| json!([stored])))
}

/// That version names no subjects. They are the jobs or graphs of its main table, or its command.
fn first_version_subjects(experiment: &str, part: &ReportPart) -> Vec<String> {
    let column = if experiment == "paper" { "graph" } else { "job" };
    let cells = part.tables.iter().take(1).flat_map(|table| {
        (0..table.rows.len()).filter_map(|row| table.cell(row, column)).map(|cell| text(cell, 7))
    });
    let names = BTreeSet::from_iter(cells);
    if names.is_empty() { vec![part.command.clone()] } else { names.into_iter().collect() }
}

/// The newest part keeps the plain name of a file, and the part that had it gets the next number.
fn rename_clashes(parts: &mut [ReportPart]) {
    let mut in_use = BTreeSet::from_iter(parts.iter().flat_map(|part| part.files.clone()));
    let mut kept = BTreeSet::new();
    for name in parts.iter_mut().rev().flat_map(|part| &mut part.files) {
        if !kept.insert(name.clone()) {
            let (stem, ending) = name.rsplit_once('.').unwrap_or((name, ""));
            let mut numbered = (2..).map(|number| format!("{stem}.{number}.{ending}"));
            *name = numbered.find(|it| in_use.insert(it.clone())).expect("the numbers never end");
        }
    }
}

#[test]
fn a_file_is_numbered_once_however_many_runs_follow() {
    let mut parts = Vec::new();
    for _ in 0..4 {
        parts.push(ReportPart { files: vec!["scale.svg".into()], ..ReportPart::default() });
        rename_clashes(&mut parts);
    }
    let names = Vec::from_iter(parts.iter().flat_map(|part| &part.files));
    assert_eq!(names, ["scale.2.svg", "scale.3.svg", "scale.4.svg", "scale.svg"]);
}
