//! Lays out the formats whose columns have names: Parquet, tables in memory, JSON lines, GraphML and GML.

use std::cell::RefCell;
use std::collections::HashMap;

use super::sample::MAX_ROWS;
use super::selection::Columns;
use super::values::Values;
use super::{Detection, Detector, SAMPLE_BYTES, Start, vertices};
use crate::layout::{Body, Layout, Records};
use crate::parse::{cell_of, for_each_member};
use crate::select::Type;
use crate::stream::Source;
use crate::syntax::lines;
use crate::{Column, Error, ErrorKind, Format, Options};

/// The attributes of edges are their columns, after the source and the target.
pub(super) fn markup(detection: &mut Detection<'_, '_>, format: Format) -> Result<(), Error> {
    let (options, line) = (detection.options, detection.source.line_number());
    detection.layout.report.format = format;
    if options.bipartite {
        let cause =
            format!("--bipartite does not apply to {format}, which has one set of vertices");
        return Err(Error::new(ErrorKind::Options, cause));
    }
    if options.columns.is_some() {
        detection.warn(line, &format!("--columns does not apply to {format}"));
    }
    // The ends have no names here, since an attribute may be called `source` too.
    let mut names = vec![Vec::new(); 2];
    for column in options.attribute_keys() {
        let Column::Name(name) = column else {
            let cause = format!("the attributes of {format} have names, and no numbers");
            return Err(Error::new(ErrorKind::Mismatch, cause));
        };
        if !names.iter().any(|known| known.eq_ignore_ascii_case(name.as_bytes())) {
            names.push(name.into_bytes());
        }
    }
    let mut selection =
        named(&names, &[], &|_| Values::default(), false).select([vec![0], vec![1]], options)?;
    selection.types =
        Vec::from_iter([0, 1].map(|end| (end, Type { is_exact: true, ..Type::default() })));
    if detection.source.peek_line()?.is_some() {
        detection.layout.body = Body::Records(Records { selection, names });
    }
    Ok(())
}

fn named<'a>(
    names: &'a [Vec<u8>],
    folders: &'a [[Vec<u8>; 2]],
    values: &'a dyn Fn(usize) -> Values,
    is_whole: bool,
) -> Columns<'a> {
    Columns {
        names,
        shift: 0,
        width: names.len(),
        folders,
        values,
        is_at_hand: false,
        is_whole,
        shown: vec![names],
        line: None,
    }
}

impl Detection<'_, '_> {
    fn records(&mut self, columns: &Columns<'_>, lists_vertices: bool) -> Result<Records, Error> {
        let selection = if lists_vertices {
            vertices::select(self, columns)?
        } else {
            self.choose(columns, None)?
        };
        if let Some(absent) =
            selection.all_columns().find(|&at| at >= columns.width && selection.is_own(at))
        {
            return Err(
                columns.refuse(ErrorKind::Mismatch, &format!("there is no column {}", absent + 1))
            );
        }
        Ok(Records { selection, names: columns.names.to_vec() })
    }

    /// The columns are the keys that the sampled objects have.
    pub(super) fn objects(&mut self, lists_vertices: bool) -> Result<(), Error> {
        self.layout.report.format = Format::Jsonl;
        let (mut names, mut values, mut rows) = (Vec::new(), Vec::<Values>::new(), 0);
        for line in lines(self.source.peek_lines(SAMPLE_BYTES)?).take(MAX_ROWS) {
            for_each_member(line, |key, value| {
                let at =
                    names.iter().position(|name| name == key.as_bytes()).unwrap_or(names.len());
                names.extend((at == names.len()).then(|| key.into()));
                values.resize(names.len(), Values::default());
                values[at].0.resize(rows, Vec::new());
                values[at].0.push(cell_of(value).unwrap_or_default().as_bytes().into());
            });
            rows += 1;
        }
        let (is_whole, folders) = (self.note_sample(rows)?, self.folders);
        let values = |at: usize| values.get(at).cloned().unwrap_or_default();
        if rows > 0 {
            let columns = Columns { is_at_hand: true, ..named(&names, folders, &values, is_whole) };
            self.layout.body = Body::Objects(self.records(&columns, lists_vertices)?);
        }
        Ok(())
    }
}

/// A Parquet file, or a table in memory.
pub(crate) struct Typed<'a> {
    pub format: Format,
    pub names: Vec<Vec<u8>>,
    pub rows: usize,
    /// The first cells of a column as text, up to so many. A column that cannot be read has none.
    pub sample: &'a dyn Fn(usize, usize) -> Vec<Vec<u8>>,
}

/// The columns that have been sampled, by the names of the table that they are in.
pub(super) type Samples = (Vec<Vec<u8>>, HashMap<usize, Values>);

impl Detector {
    pub(crate) fn typed(
        &mut self,
        (name, folders, options): (&str, &[[Vec<u8>; 2]], &Options),
        Typed { format, names, rows, sample }: Typed<'_>,
        lists_vertices: bool,
    ) -> Result<Layout, Error> {
        // A sample costs a page of each column, so the first part of a table stands for the others.
        let known = self.samples.take().filter(|(known, _)| *known == names && !lists_vertices);
        let is_whole = rows <= MAX_ROWS && known.is_none();
        let sampled = RefCell::new(known.unwrap_or_default().1);
        let values = |at| {
            sampled.borrow_mut().entry(at).or_insert_with(|| Values(sample(at, MAX_ROWS))).clone()
        };
        let source = &mut Source::new(Box::new(std::io::empty()));
        let mut detection =
            self.begin(Start { folders, ..Start::of(name, source, options) }, lists_vertices);
        detection.layout.report.format = format;
        detection.layout.body = Body::Records(
            detection.records(&named(&names, folders, &values, is_whole), lists_vertices)?,
        );
        let layout = detection.finish();
        self.samples = (rows > MAX_ROWS).then(|| (names, sampled.take()));
        layout
    }
}
