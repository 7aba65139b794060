//! Rows of figures.

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Table {
    pub(crate) name: String,
    pub(crate) title: String,
    pub(crate) columns: Vec<String>,
    pub(crate) rows: Vec<Vec<Value>>,
    /// For each row, the figure of each run. Rows beyond its end have none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) samples: Vec<Vec<f64>>,
}

/// Adds a row of anything that JSON can hold. `None` is an empty cell.
macro_rules! row {
    ($table:expr, $($cell:expr),+ $(,)?) => { $table.push(vec![$(serde_json::json!($cell)),+]) };
}
pub(crate) use row;

impl Table {
    /// `columns` is the header line of its CSV file.
    pub(crate) fn new(name: &str, title: &str, columns: &str) -> Self {
        let columns = columns.split(',').map(Into::into).collect();
        Self {
            name: name.into(),
            title: title.into(),
            columns,
            rows: Vec::new(),
            samples: Vec::new(),
        }
    }

    pub(crate) fn push(&mut self, row: Vec<Value>) {
        assert_eq!(row.len(), self.columns.len(), "a row of {} does not fit", self.name);
        self.rows.push(row);
    }

    /// Keeps the figures behind the last row.
    pub(crate) fn keep_samples(&mut self, samples: impl IntoIterator<Item = f64>) {
        self.samples.resize(self.rows.len() - 1, Vec::new());
        self.samples.push(samples.into_iter().collect());
    }

    pub(crate) fn cell(&self, row: usize, column: &str) -> Option<&Value> {
        self.rows[row].get(self.columns.iter().position(|known| known == column)?)
    }

    /// Adds the rows that this table lacks, and any columns that they need.
    pub(super) fn merge(&mut self, other: &Self) {
        let added = other.columns.iter().filter(|column| !self.columns.contains(column));
        self.columns.extend(Vec::from_iter(added.cloned()));
        self.rows.iter_mut().for_each(|row| row.resize(self.columns.len(), Value::Null));
        let earlier = self.rows.len();
        for index in 0..other.rows.len() {
            let cell = |column: &String| other.cell(index, column).cloned().unwrap_or_default();
            let row = self.columns.iter().map(cell).collect();
            if !self.rows[..earlier].contains(&row) {
                self.rows.push(row);
                if let Some(samples) = other.samples.get(index) {
                    self.keep_samples(samples.iter().copied());
                }
            }
        }
    }

    /// For a terminal: aligned, and without the columns that are empty.
    pub(super) fn to_text(&self) -> String {
        let mut lines = vec![String::new(); 1 + self.rows.len()];
        for (index, name) in self.columns.iter().enumerate() {
            let cells = Vec::from_iter(self.rows.iter().map(|row| text(&row[index], 3)));
            let width = cells.iter().map(|cell| cell.chars().count()).max().unwrap_or(0);
            if width > 0 {
                for (line, cell) in lines.iter_mut().zip([name].into_iter().chain(&cells)) {
                    *line += &format!("{cell:<0$}  ", width.max(name.len()));
                }
            }
        }
        lines.iter().map(|line| format!("{}\n", line.trim_end())).collect()
    }

    pub(super) fn file(&self, experiment: &str) -> String {
        format!("{experiment}-{}.csv", self.name)
    }

    pub(crate) fn to_csv(&self) -> String {
        let field = |cell| match text(cell, 7) {
            text if text.contains([',', '"', '\n', '\r']) => {
                format!("\"{}\"", text.replace('"', "\"\""))
            }
            text => text,
        };
        let lines = self.rows.iter().map(|row| row.iter().map(field).collect::<Vec<_>>().join(","));
        [self.columns.join(",")].into_iter().chain(lines).map(|line| line + "\n").collect()
    }
}

/// A cell, with a fraction rounded to this many significant digits.
pub(crate) fn text(cell: &Value, digits: i32) -> String {
    match cell {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        _ => cell.as_f64().filter(|_| cell.is_f64()).map_or(cell.to_string(), |n| round(n, digits)),
    }
}

pub(super) fn round(number: f64, digits: i32) -> String {
    let magnitude = if number == 0.0 { 0 } else { number.abs().log10().floor() as i32 };
    let text = format!("{number:.*}", (digits - 1 - magnitude).max(0) as usize);
    if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.').into() } else { text }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn csv_quotes_text_and_rounds_only_fractions() {
        let mut table = Table::new("t", "", "a,b,c,d,e");
        row!(table, "x, \"y\"", 123_456_789_012u64, 1.0 / 300.0, None::<f64>, 100.0);
        assert_eq!(table.to_csv(), "a,b,c,d,e\n\"x, \"\"y\"\"\",123456789012,0.003333333,,100\n");
    }
}
