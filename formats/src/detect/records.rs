//! Lays out the formats whose columns have names: Parquet, tables in memory, JSON lines, GraphML and GML.

use std::cell::RefCell;
use std::collections::HashMap;

use super::candidates::Candidates;
use super::sample::MAX_ROWS;
use super::values::SampleValues;
use super::{Detection, Detector, Origin};
use crate::layout::{Body, Layout, Records};
use crate::parse::{cell_of, for_each_member};
use crate::select::Type;
use crate::stream::Source;
use crate::syntax::lines;
use crate::{Column, Error, Format};

impl Detection<'_, '_> {
    /// The attributes of edges are their columns, after the source and the target.
    pub(super) fn markup(&mut self) -> Result<(), Error> {
        self.own_ends(false)?;
        // The ends have no names here, since an attribute may be called `source` too.
        let (mut names, format) = (vec![Vec::new(); 2], self.layout.report.format);
        for column in self.options.attribute_keys() {
            let Column::Name(name) = column else {
                let cause = format!("the attributes of {format} have names, and no numbers");
                return Err(Error::mismatch(cause));
            };
            if !names.iter().any(|known| known.eq_ignore_ascii_case(name.as_bytes())) {
                names.push(name.into_bytes());
            }
        }
        let columns = Candidates::new(&names, &|_| SampleValues::default(), self.options);
        let mut selection = columns.select([vec![0], vec![1]])?;
        selection.types =
            [0, 1].map(|end| (end, Type { is_exact: true, ..Type::default() })).into();
        if self.source.peek_line()?.is_some() {
            self.layout.body = Body::Records(Records { selection, names });
        }
        Ok(())
    }

    /// The columns are the keys that the sampled objects have.
    pub(super) fn objects(&mut self) -> Result<(), Error> {
        self.layout.report.format = Format::Jsonl;
        let (mut names, mut values, mut rows) = (Vec::new(), Vec::<SampleValues>::new(), 0);
        for line in lines(self.sample()?).take(MAX_ROWS) {
            for_each_member(line, |key, value| {
                let at = names.iter().position(|it| it == key.as_bytes()).unwrap_or(names.len());
                names.extend((at == names.len()).then(|| key.into()));
                values.resize(names.len(), SampleValues::default());
                values[at].0.resize(rows, Vec::new());
                values[at].0.push(cell_of(value).unwrap_or_default().as_bytes().into());
            });
            rows += 1;
        }
        let is_whole = self.note_sample(rows)?;
        let values = |at: usize| values.get(at).cloned().unwrap_or_default();
        if rows > 0 {
            let columns = Candidates { is_whole, ..Candidates::new(&names, &values, self.options) };
            self.layout.body = Body::Objects(self.records(columns)?);
        }
        Ok(())
    }

    fn records(&mut self, columns: Candidates<'_>) -> Result<Records, Error> {
        let columns = &Candidates { folders: self.origin.folders, ..columns };
        let is_list = self.origin.lists_vertices;
        let selection =
            if is_list { self.choose_vertex(columns) } else { self.choose(columns, None) }?;
        let is_absent = |&at: &usize| at >= columns.width && selection.is_own(at);
        if let Some(at) = selection.all_columns().find(is_absent) {
            return Err(columns.mismatch(format!("there is no column {}", at + 1)));
        }
        Ok(Records { selection, names: columns.names.to_vec() })
    }
}

/// A Parquet file, or a table in memory.
pub(crate) trait Typed {
    const FORMAT: Format;

    fn names(&self) -> Vec<Vec<u8>>;

    fn rows(&self) -> usize;

    /// The first cells of a column as text, up to so many. A column that cannot be read has none.
    fn sample(&self, column: usize, most: usize) -> Vec<Vec<u8>>;

    /// Refuses the columns that were chosen, if they cannot be read.
    fn check(&self, records: &Records) -> Result<(), Error>;
}

/// The columns that have been sampled, by the names of the table that they are in.
pub(super) type Samples = (Vec<Vec<u8>>, HashMap<usize, SampleValues>);

impl Detector {
    pub(crate) fn typed<T: Typed>(
        &mut self,
        table: &T,
        origin: Origin<'_>,
    ) -> Result<Layout, Error> {
        let (names, is_long) = (table.names(), table.rows() > MAX_ROWS);
        // A sample costs a page of each column, so the first part of a table stands for the others.
        let known = self.samples.take().filter(|it| it.0 == names && !origin.lists_vertices);
        let is_whole = !is_long && known.is_none();
        let sampled = RefCell::new(known.unwrap_or_default().1);
        let sample = |at| SampleValues(table.sample(at, MAX_ROWS));
        let values = |at| sampled.borrow_mut().entry(at).or_insert_with(|| sample(at)).clone();
        let source = &mut Source::default();
        let mut detection = Detection::new(self, source, origin);
        let columns = Candidates::new(&names, &values, origin.options);
        let records = detection.records(Candidates { is_at_hand: false, is_whole, ..columns })?;
        table.check(&records)?;
        detection.layout.report.format = T::FORMAT;
        detection.layout.body = Body::Records(records);
        let layout = detection.finish();
        self.samples = is_long.then(|| (names, sampled.take()));
        layout
    }
}
