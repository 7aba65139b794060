//! A folder in which the program runs, at a tiny size.

use std::collections::HashMap;
use std::fs;
use std::process::{Command, Output};

use tempfile::TempDir;

pub(crate) struct Folder(pub(crate) TempDir);

type Row = HashMap<String, String>;

impl Folder {
    pub(crate) fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub(crate) fn try_run(&self, arguments: &str) -> Output {
        let mut command = Command::new(env!("CARGO_BIN_EXE_dynpipe-perf"));
        command.current_dir(&self.0).args(arguments.split(' '));
        let defaults = [["--out", "."], ["--size", "0.0005"], ["--runs", "1"], ["--workers", "2"]];
        let count = if arguments.starts_with("compare") { 1 } else { defaults.len() };
        let missing = defaults[..count].iter().filter(|[flag, _]| !arguments.contains(flag));
        command.args(missing.flatten()).output().unwrap()
    }

    pub(crate) fn run(self, arguments: &str) -> Self {
        let output = self.try_run(arguments);
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        self
    }

    pub(crate) fn with(self, file: &str, text: &str) -> Self {
        let path = self.0.path().join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
        self
    }

    pub(crate) fn text(&self, file: &str) -> String {
        fs::read_to_string(self.0.path().join(file)).unwrap()
    }

    pub(crate) fn rows(&self, file: &str) -> Vec<Row> {
        let text = self.text(file);
        csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect()
    }
}

pub(crate) fn column<'a>(rows: &'a [Row], name: &str) -> Vec<&'a str> {
    rows.iter().map(|row| row[name].as_str()).collect()
}
