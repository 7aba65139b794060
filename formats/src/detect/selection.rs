//! Chooses the columns that are read, and finds their types. Every format that has columns shares this.

use std::collections::HashSet;

use super::candidates::Candidates;
use super::columns::{PairKind, Twins, is_unnamed, known_pair, twins};
use super::values::SampleValues;
use super::{Detection, id_spaces, operations, vertices};
use crate::layout::Body;
use crate::select::{Selection, Sieve, Type, ValueKind};
use crate::syntax::{
    DecimalMark, excerpt, is_digits, is_integer, is_sentinel, is_unix_time, simplify,
};
use crate::{Column, Error, Options};

const WEIGHT_NAMES: [&str; 5] = ["weight", "weights", "edgeweight", "wt", "w"];

impl Selection {
    /// Nothing but these ends is read yet.
    pub(super) fn new(ends: [Vec<usize>; 2], options: &Options) -> Self {
        let Options { absent_weight, time_format, nulls, .. } = options.clone();
        let mut sieve = Sieve::default();
        nulls.iter().for_each(|null| sieve.reserve(null));
        Self { ends, absent_weight, time_format, nulls, sieve, ..Self::default() }
    }
}

impl Candidates<'_> {
    fn ends(&self) -> Result<[Vec<usize>; 2], Error> {
        let Some([source, target]) = &self.options.columns else {
            return Ok(self.guess_ends()?.map(|column| vec![column]));
        };
        let ends = [self.find_parts("--columns", source)?, self.find_parts("--columns", target)?];
        if ends[0] == ends[1] {
            Err(Error::options("--columns names the same column twice"))
        } else if ends[0].len() != ends[1].len() {
            Err(Error::options("--columns must name both ends by the same number of columns"))
        } else {
            Ok(ends)
        }
    }

    fn guess_ends(&self) -> Result<[usize; 2], Error> {
        let name = |at| self.name(at).unwrap_or_default().to_vec();
        let all = Vec::from_iter((0..self.width + self.folders.len()).map(name));
        let named = |end: usize| Vec::from_iter((0..end).filter(|&at| !is_unnamed(&all[at])));
        // `source` and `target` may also be a channel and a label, beside the true ends.
        let is_sure = |pair: &Twins| {
            if pair.kind == PairKind::Relatives {
                return self.may_be_ids(pair.columns);
            }
            let others =
                Vec::from_iter((0..all.len()).filter(|at| !pair.columns.contains(at)).map(name));
            let differ = |[a, b]: [SampleValues; 2]| {
                a.shared_with(&b) == 0
                    && a.kind(true).zip(b.kind(true)).is_some_and(|(a, b)| a != b)
            };
            // `name_1` and `name_2` may only describe the rows that two ids before them join.
            let may_describe = simplify(&all[pair.columns[0]]) == "left"
                || (pair.kind == PairKind::Marks && !pair.stem().ends_with("id"));
            let has_rival = (may_describe && id_spaces::has_reference(&all[..pair.columns[0]]))
                || (!self.options.bipartite
                    && known_pair(&others).is_some()
                    && differ(pair.columns.map(self.values)));
            self.options.is_vouched_for || !has_rival
        };
        match (known_pair(&all).filter(is_sure), &named(self.width)[..], &named(all.len())[..]) {
            (Some(pair), ..) => Ok(pair.columns),
            (_, &[source, target], _) => Ok([source, target]),
            // As in `a,b,weight`, which a forest is written with.
            (_, &[a, b, weight], _)
                if is_weight_name(&all[weight])
                    && twins(&all).iter().any(|it| it.columns == [a, b])
                    && self.may_be_ids([a, b]) =>
            {
                Ok([a, b])
            }
            (_, _, &[own, folder]) if self.width == 1 => Ok([folder, own]),
            (_, [] | [_], _) => Ok([self.shift, self.shift + 1]),
            _ => Err(self
                .ambiguous("the header does not say which two columns hold the vertices")
                .remedy("columns=A,B", "by name or by number")),
        }
    }

    fn may_be_ids(&self, columns: [usize; 2]) -> bool {
        let kinds = columns.map(|at| (self.values)(at).kind(true));
        kinds.into_iter().flatten().all(ValueKind::may_be_id)
    }

    /// That of the column named so, or else the third of three if that is a measurement. An index does not count.
    fn guess_weight(&self) -> Option<usize> {
        const OTHERS: [&str; 9] = ["time", "ts", "at", "year", "id", "key", "index", "idx", "row"];
        const OTHER_ENDINGS: [&str; 5] = ["_id", "_at", "_key", "Id", "ID"];
        let is_other = |name: &[u8]| {
            is_unnamed(name)
                || ["timestamp", "date"].iter().any(|word| simplify(name).contains(word))
                || OTHERS.contains(&&*simplify(name))
                || OTHER_ENDINGS.iter().any(|end| name.ends_with(end.as_bytes()))
        };
        let is_index = |&at: &usize| self.name(at).is_some_and(is_unnamed);
        let is_measured = |&at: &usize| {
            self.options.is_vouched_for
                || !(self.name(at).is_some_and(is_other) || (self.values)(at).all(is_unix_time))
        };
        let third = match Vec::from_iter((self.shift..self.width).filter(|at| !is_index(at)))[..] {
            [_, _, third] => Some(third),
            _ => (self.width == 3).then_some(2),
        };
        let named = (0..self.width).find(|&at| self.name(at).is_some_and(is_weight_name));
        named.or_else(|| third.filter(is_measured))
    }

    /// Everything that the options ask of each row, beside these ends.
    pub(super) fn select(&self, ends: [Vec<usize>; 2]) -> Result<Selection, Error> {
        let (options, mut selection) = (self.options, Selection::new(ends, self.options));
        let attribute = |what: &str, column: &Column| {
            let cause =
                format!("there is no column `{column}` for the {what}, beside the vertices");
            let found = self.find(what, column).ok().filter(|&at| !selection.is_end(at));
            found.ok_or_else(|| self.mismatch(cause))
        };
        let time = options.time_column.as_ref().map(|it| attribute("time", it)).transpose()?;
        let is_free = |&at: &usize| !selection.is_end(at) && Some(at) != time;
        let weight = match &options.weight_column {
            _ if !options.weighted => None,
            Some(column) => Some(attribute("weight", column)?),
            None if let Some(at) = self.guess_weight().filter(is_free) => Some(at),
            None => {
                let error = self.ambiguous("the column of the weights must be named");
                return Err(error.remedy("weight=COLUMN", ""));
            }
        };
        for condition in &options.conditions {
            let column = self.find("--where", &condition.column)?;
            selection.conditions.push((column, condition.clone()));
        }
        Ok(Selection { weight, time, ..selection })
    }
}

impl Detection<'_, '_> {
    /// All that is read of a table's rows. `ends` are those of a table that has no header to choose from.
    pub(super) fn choose(
        &mut self,
        columns: &Candidates<'_>,
        ends: Option<[usize; 2]>,
    ) -> Result<Selection, Error> {
        let (options, has_header) = (self.options, ends.is_none());
        let mut ends = match ends {
            Some(ends) if options.columns.is_none() => ends.map(|end| vec![end]),
            _ => self.ends_by_header(columns)?,
        };
        if let ([&[source], &[target]], true) = (ends.each_ref().map(Vec::as_slice), has_header)
            && let Some(tables) = self.id_spaces(columns, [source, target])?
        {
            ends = [vec![tables[0], source], vec![tables[1], target]];
        }
        let mut selection = columns.select(ends)?;
        let is_tested = |at| options.is_live && selection.tested().any(|column| column == at);
        let is_free = |at| is_tested(at) || selection.all_columns().all(|column| column != at);
        selection.operations = operations::find(columns, is_free);
        let selection = self.with_types(selection, columns)?;

        let name = |end: &Vec<usize>| {
            Vec::from_iter(end.iter().filter_map(|&at| columns.name(at)).map(excerpt)).join("+")
        };
        self.layout.report.header = has_header.then(|| selection.ends.each_ref().map(name));
        self.layout.report.columns = Some(selection.columns().map(|column| column + 1));
        self.layout.parts = selection.ends[0].len();
        if self.known.end_values.is_none() {
            self.known.end_values = Some(selection.columns().map(columns.values));
            self.known.end_names = self.layout.report.header.clone();
            self.known.end_columns = has_header.then(|| (selection.columns(), columns.width));
        } else if let (Some(first), Some(own)) = (&self.known.end_names, &self.layout.report.header)
            && options.columns.is_none()
            && vertices::is_list(first) != vertices::is_list(own)
        {
            let error = columns.ambiguous(
                "either this or the first file looks like a table of vertices, and not of edges",
            );
            return Err(error
                .remedy("vertices=FILE", "for such a table")
                .remedy("columns=1,2", "if both have edges"));
        }
        Ok(selection)
    }

    /// The parts of one table have their ends in the columns of the same names.
    pub(super) fn ends_by_header(
        &self,
        columns: &Candidates<'_>,
    ) -> Result<[Vec<usize>; 2], Error> {
        let Some(names) = &self.known.end_names else { return columns.ends() };
        let found = names.each_ref().map(|name| columns.by_name(name));
        let [Some(source), Some(target)] = found else { return columns.ends() };
        let same = [vec![source], vec![target]];
        if self.options.columns.is_some() && columns.ends()? != same {
            let cause = "the columns stand in another order than in the first file, so --columns must give their names";
            return Err(columns.mismatch(cause));
        }
        if source == target { columns.ends() } else { Ok(same) }
    }

    /// That which the options state, or else the first that a number shows.
    pub(super) fn decimal_mark(&self, numbers: &SampleValues) -> DecimalMark {
        // A spreadsheet that writes `950` beside `1.200` has set off thousands.
        let longest = numbers.iter().filter(|it| is_digits(it)).map(<[u8]>::len).max();
        let is_padded = |number: &[u8]| matches!(number, [.., b'.', _, _, b'0']);
        let may_group =
            longest == Some(3) && numbers.iter().any(is_padded) && !self.options.is_vouched_for;
        let unshown = match self.layout.report.delimiter {
            Some(b';') => DecimalMark::Unknown,
            Some(b'\t') if may_group => DecimalMark::Unknown,
            _ => DecimalMark::LikelyPoint,
        };
        let shown = || numbers.iter().find_map(DecimalMark::shown_by);
        self.options.decimal_mark.or_else(shown).unwrap_or(unshown)
    }

    pub(super) fn with_types(
        &self,
        mut selection: Selection,
        columns: &Candidates<'_>,
    ) -> Result<Selection, Error> {
        let read = Vec::from_iter(selection.all_columns());
        let constant =
            |at: usize| Some(columns.folders.get(at.checked_sub(columns.width)?)?[1].clone());
        if !self.options.numbers_its_columns() {
            selection.constants = read.iter().filter_map(|&at| Some((at, constant(at)?))).collect();
        }
        let sample =
            |&at| constant(at).map_or_else(|| (columns.values)(at), |it| SampleValues(vec![it]));
        let values = Vec::from_iter(read.iter().map(sample));
        let ends = &values[..2 * selection.ends[0].len()];
        let vertices = HashSet::from_iter(ends.iter().flat_map(SampleValues::iter));
        let negatives =
            Vec::from_iter(vertices.iter().filter(|it| it[0] == b'-' && is_integer(it)));
        let shared = Type {
            has_negatives: negatives.len() > 1 || negatives.iter().any(|it| !is_sentinel(it)),
            is_exact: self.layout.has_exact_names,
            is_printed: self.origin.header_line.is_some(),
            is_decoded: self.origin.was_encoded,
            ..Type::default()
        };
        for (&at, values) in read.iter().zip(&values) {
            let kind =
                [values].into_iter().chain(ends).find_map(|it| it.kind(self.layout.is_settled));
            let (kind, mark) = (kind.unwrap_or(ValueKind::Text), self.decimal_mark(values));
            selection.types.push((at, Type { kind, mark, ..shared }));
            if selection.time == Some(at)
                && let Some(format) = self.options.time_format.rival(values.iter())
            {
                let error = columns.ambiguous("the times could be dates or seconds");
                let error = error.remedy(format!("time-format={format}"), "for dates");
                self.ask(error.remedy("time-format=s", "for seconds"))?;
            }
        }
        let cause = ends.iter().find_map(|ids| why_no_ids(ids, &vertices));
        let Some(cause) = cause.filter(|_| !shared.is_exact) else { return Ok(selection) };
        Err(columns.ambiguous(cause).remedy("exact-names", "if it is a name as it stands"))
    }

    /// A format without columns has at most a weight, which conditions may test.
    pub(super) fn without_columns(&mut self) -> Result<(), Error> {
        let Self { options, layout, .. } = self;
        let is_weight = |column: &Column| match column {
            Column::Name(it) => is_weight_name(it.as_bytes()) || it.eq_ignore_ascii_case("value"),
            Column::Number(number) => *number == 3,
        };
        let cause = if matches!(layout.body, Body::Empty) {
            return Ok(());
        } else if options.weight_column.is_some() || options.time_column.is_some() {
            "no columns to take a weight or a time from"
        } else if !options.conditions.iter().all(|condition| is_weight(&condition.column)) {
            "no columns, so --where can test only `weight`"
        } else {
            layout.weight_conditions.clone_from(&options.conditions);
            return Ok(());
        };
        Err(Error::mismatch(format!("a {} file has {cause}", layout.report.format)))
    }
}

/// What is wrong with a column whose cells each look like a name, but together do not.
fn why_no_ids(ids: &SampleValues, vertices: &HashSet<&[u8]>) -> Option<String> {
    let is_rounded = |id: &[u8]| {
        id.len() > 16
            && is_digits(id)
            && id[15..].iter().all(|&it| it == b'0')
            && id[12..15] != *b"000"
    };
    let is_list = |cell: &&[u8]| {
        let is_vertex = |item: &[u8]| vertices.contains(item.trim_ascii());
        let items = |marks: &'static [u8]| cell.split(move |byte| marks.contains(byte));
        // `Lima, Peru` is one name, even beside `Peru`.
        (items(b";|").count() > 1 && items(b";|").any(is_vertex))
            || items(b",").filter(|it| is_vertex(it)).count() > 1
            || (matches!(cell, [b'[' | b'{', .., b']' | b'}']) && items(b",'\"").count() > 1)
    };
    if ids.0.len() > 2 && ids.all(is_rounded) {
        let id = excerpt(&ids.0[0]);
        return Some(format!(
            "`{id}` looks rounded to 15 digits by a spreadsheet; export the ids again, as text"
        ));
    }
    let list = excerpt(ids.iter().filter(|it| !it.starts_with(b"\"")).find(is_list)?);
    Some(format!("`{list}` looks like a list of vertices; give each a row of its own"))
}

fn is_weight_name(name: &[u8]) -> bool {
    WEIGHT_NAMES.contains(&simplify(name).as_str())
}
