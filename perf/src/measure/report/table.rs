//! Rows of figures.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Result;
use crate::measure::runs::Spread;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct ReportTable {
    pub(crate) name: String,
    pub(crate) title: String,
    pub(crate) columns: Vec<String>,
    pub(crate) rows: Vec<Vec<Value>>,
    /// For each row, the figure of each run. Rows beyond its end have none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) samples: Vec<Vec<f64>>,
}

/// Adds a row of anything that JSON can hold. `None` and NaN are empty cells, and an array or a tuple fills several.
macro_rules! row {
    ($table:expr, $($cell:expr),+ $(,)?) => { $table.push(vec![$(serde_json::json!($cell)),+]) };
}
pub(crate) use row;

impl ReportTable {
    /// `columns` is the header line of its CSV file.
    pub(crate) fn new(name: &str, title: &str, columns: &str) -> Self {
        let columns = columns.split(',').map(Into::into).collect();
        Self { name: name.into(), title: title.into(), columns, ..Self::default() }
    }

    pub(crate) fn push(&mut self, cells: Vec<Value>) {
        let flatten = |cell: Value| cell.as_array().cloned().unwrap_or_else(|| vec![cell]);
        let row = Vec::from_iter(cells.into_iter().flat_map(flatten));
        assert_eq!(row.len(), self.columns.len(), "a row of {} does not fit", self.name);
        self.rows.push(row);
    }

    /// Keeps the figures behind the next row, and gives what they come to.
    pub(crate) fn sum_up(&mut self, samples: impl IntoIterator<Item = f64>) -> Spread {
        let samples = Vec::from_iter(samples);
        self.samples.resize(self.rows.len(), Vec::new());
        self.samples.push(samples.clone());
        Spread::of(samples)
    }

    pub(crate) fn cell(&self, row: usize, column: &str) -> Option<&Value> {
        self.rows[row].get(self.columns.iter().position(|known| known == column)?)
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
}

/// Several tables as one, with the columns of all. A row that an earlier table has is left out.
pub(super) fn to_csv(tables: &[&ReportTable]) -> Result<String> {
    let columns = Vec::from_iter(tables.iter().flat_map(|table| &table.columns).unique());
    let (mut writer, mut earlier) = (csv::Writer::from_writer(Vec::new()), Vec::new());
    writer.write_record(&columns)?;
    for table in tables {
        let field = |row, column: &str| table.cell(row, column).map_or("".into(), |it| text(it, 7));
        let line = |row| Vec::from_iter(columns.iter().map(|column| field(row, column)));
        let lines =
            Vec::from_iter((0..table.rows.len()).map(line).filter(|it| !earlier.contains(it)));
        lines.iter().try_for_each(|line| writer.write_record(line))?;
        earlier.extend(lines);
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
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

#[test]
fn csv_quotes_text_and_rounds_only_fractions() {
    let mut table = ReportTable::new("t", "", "a,b,c,d,e");
    row!(table, "x, \"y\"", 123_456_789_012u64, 1.0 / 300.0, None::<f64>, 100.0);
    let expected = "a,b,c,d,e\n\"x, \"\"y\"\"\",123456789012,0.003333333,,100\n";
    assert_eq!(to_csv(&[&table, &table]).unwrap(), expected);
}
