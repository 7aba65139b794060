//! Tables in memory.

use std::ops::Range;
use std::sync::Arc;

use dynpipe_formats::{Columns, Error, ErrorKind, Input, Options, Value, Values};

use crate::graph::{Graph, read_all};

/// Gives a run of integers in the fast form, and cuts a short column off.
struct Table([Vec<Value<'static>>; 2]);

impl Columns for Table {
    fn names(&self) -> Vec<String> {
        vec!["source".into(), "target".into()]
    }

    fn rows(&self) -> usize {
        self.0[0].len()
    }

    fn read(&self, column: usize, rows: Range<usize>) -> Result<Values<'_>, String> {
        let values = &self.0[column][rows.start..rows.end.min(self.0[column].len())];
        let integer = |value: &Value| if let Value::Unsigned(n) = value { Some(*n) } else { None };
        Ok(match values.iter().map(integer).collect::<Option<Vec<_>>>() {
            Some(integers) => Values::Unsigned(integers.into()),
            None => Values::Any(values.into()),
        })
    }
}

/// Text as Arrow's views, with a buffer for each long one.
#[derive(Default)]
struct ViewTable {
    views: [Vec<[u8; 16]>; 2],
    buffers: Vec<String>,
}

impl ViewTable {
    fn push(&mut self, row: [&str; 2]) {
        for (views, text) in self.views.iter_mut().zip(row) {
            let fields = [text.len(), 0, self.buffers.len(), 1].map(|it| (it as u32).to_le_bytes());
            let mut view: [u8; 16] = fields.as_flattened().try_into().unwrap();
            let inline = if text.len() > 12 { &text[..4] } else { text };
            view[4..][..inline.len()].copy_from_slice(inline.as_bytes());
            views.push(view);
            self.buffers.extend((text.len() > 12).then(|| format!("<{text}>")));
        }
    }
}

impl Columns for ViewTable {
    fn names(&self) -> Vec<String> {
        vec!["source".into(), "target".into()]
    }

    fn rows(&self) -> usize {
        self.views[0].len()
    }

    fn read(&self, column: usize, rows: Range<usize>) -> Result<Values<'_>, String> {
        let buffers = self.buffers.iter().map(String::as_bytes).collect();
        Ok(Values::Views { views: &self.views[column][rows], buffers })
    }
}

fn read(columns: [Vec<Value<'static>>; 2], options: &Options) -> Result<Graph, Error> {
    read_all([Input::columns("table", Arc::new(Table(columns)))], options)
}

#[test]
fn a_table_gives_the_graph_of_the_same_rows_as_text() {
    let kinds = [
        (Value::Unsigned(7), "7"),
        (Value::Unsigned(0), "0"),
        (Value::Unsigned(u64::MAX), "18446744073709551615"),
        (Value::Signed(7), "7"),
        (Value::Signed(-7), "-7"),
        (Value::Text(b"7"), "7"),
        (Value::Text(b"ann"), "ann"),
        (Value::Text(b"a_name_too_long_for_a_slot"), "a_name_too_long_for_a_slot"),
    ];
    let mut random = fastrand::Rng::with_seed(1);
    // Small integers, any integers, names and any text each have a fast path, and the mix has none.
    for range in [0..2, 0..3, 6..8, 5..8, 0..8] {
        let rows =
            Vec::from_iter((0..3000).map(|_| [(); 2].map(|()| kinds[random.usize(range.clone())])));
        let lines: String = rows.iter().map(|[a, b]| format!("{},{}\n", a.1, b.1)).collect();
        let text = format!("source,target\n{lines}");
        for (block_bytes, bipartite) in [(50, false), (1 << 20, false), (1 << 20, true)] {
            let options = Options::default()
                .exact_names(range.start > 0 || range.end > 3)
                .block_bytes(block_bytes)
                .bipartite(bipartite);
            let expected = read_all([Input::bytes("t.csv", text.as_bytes())], &options).unwrap();
            let found =
                read([0, 1].map(|end| rows.iter().map(|row| row[end].0).collect()), &options);
            assert_eq!(
                found.map(|it| (it.edges, it.vertices)),
                Ok((expected.edges, expected.vertices))
            );
        }
    }
}

#[test]
fn views_give_the_graph_of_the_same_rows_as_text() {
    let mut random = fastrand::Rng::with_seed(2);
    let (mut table, mut text) = (ViewTable::default(), String::from("source,target\n"));
    for _ in 0..5000 {
        // An integer is so rare that it is found after the keys of many names have been made.
        let [a, b] = [(); 2].map(|()| match random.u32(..3000) {
            0 => "7".into(),
            _ => random.lowercase().to_string().repeat(random.usize(1..20)),
        });
        table.push([&a, &b]);
        text += &format!("{a},{b}\n");
    }
    table.push(["7", "a"]);
    text += "7,a\n";
    let table = Arc::new(table);
    for options in [Options::default(), Options::default().bipartite(true).block_bytes(500)] {
        let inputs = [Input::columns("t", table.clone()), Input::bytes("t.csv", text.as_bytes())];
        let [found, expected] = inputs.map(|input| read_all([input], &options).unwrap());
        assert_eq!((found.edges, found.vertices), (expected.edges, expected.vertices));
    }
}

#[test]
fn a_view_that_points_nowhere_is_a_missing_value() {
    for field in [0, 8, 12] {
        let mut table = ViewTable::default();
        (0..100).for_each(|_| table.push(["ann", "a_name_too_long_for_a_view"]));
        table.views[1][60][field..][..4].fill(0xff);
        let graph = read_all([Input::columns("t", Arc::new(table))], &Options::default());
        assert_eq!(graph.unwrap().edges[60], "ann~ann");
    }
}

#[test]
fn a_null_is_missing_and_a_word_among_integers_is_an_error_with_its_row() {
    let mut columns = [(); 2].map(|()| vec![Value::Unsigned(1); 2000]);
    columns[1][1500] = Value::Null;
    assert_eq!(read(columns.clone(), &Options::default()).unwrap().report.missing_ends, 1);
    columns[1][1500] = Value::Text(b"total");
    let error = read(columns, &Options::default().block_bytes(500)).unwrap_err();
    assert!(error.line() == Some(1501) && error.to_string().contains("footer"), "{error}");
}

#[test]
fn a_short_column_is_refused() {
    let error = read([2, 1].map(|rows| vec![Value::Unsigned(1); rows]), &Options::default());
    assert_eq!(error.unwrap_err().kind(), ErrorKind::Unsupported);
}
