//! Rows of figures.

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Serialize, Deserialize)]
pub(crate) struct Table {
    name: String,
    pub(super) title: String,
    pub(super) columns: Vec<String>,
    pub(super) rows: Vec<Vec<Value>>,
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
        Self { name: name.into(), title: title.into(), columns, rows: Vec::new() }
    }

    pub(crate) fn push(&mut self, row: Vec<Value>) {
        assert_eq!(row.len(), self.columns.len(), "a row of {} does not fit", self.name);
        self.rows.push(row);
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
pub(super) fn text(cell: &Value, digits: i32) -> String {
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
