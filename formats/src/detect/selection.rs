//! Chooses the columns that are read, and finds their types. Every format that has columns shares this.

use super::columns::{by_name, is_unnamed, known_pair, simplify};
use super::values::Values;
use super::{Detection, id_spaces, operations};
use crate::layout::{Body, Layout};
use crate::select::{Kind, Operations, Selection, Type};
use crate::syntax::{excerpt, is_digits, is_integer, is_sentinel, is_unix_time};
use crate::{Column, Error, ErrorKind, Options};

const WEIGHT_NAMES: [&str; 5] = ["weight", "weights", "edgeweight", "wt", "w"];

/// The columns that there are to choose from.
pub(super) struct Columns<'a> {
    /// None without a header.
    pub names: &'a [Vec<u8>],
    /// How many fields each row has before the first that the header names.
    pub shift: usize,
    pub width: usize,
    /// The name and the value of each that comes after those, from the file's folders.
    pub folders: &'a [[Vec<u8>; 2]],
    pub values: &'a dyn Fn(usize) -> Values,
    /// Whether `values` costs little.
    pub is_at_hand: bool,
    /// Whether the sample has every row.
    pub is_whole: bool,
    /// The first rows, as they are split.
    pub shown: Vec<&'a [Vec<u8>]>,
    pub line: Option<u64>,
}

impl Columns<'_> {
    /// An error that shows the first rows, under the numbers of their columns.
    pub(super) fn refuse(&self, kind: ErrorKind, cause: &str) -> Error {
        self.show(self.line.into_iter().fold(Error::new(kind, cause), Error::at_line))
    }

    pub(super) fn show(&self, error: Error) -> Error {
        let width = self.shown.iter().map(|row| row.len()).max().unwrap_or(0).min(24);
        let cell = |row: usize, column: usize| match row.checked_sub(1) {
            None => (column + 1).to_string(),
            Some(row) => self.shown[row]
                .get(column)
                .map_or(String::new(), |it| excerpt(it).chars().take(24).collect()),
        };
        let rows = 0..=self.shown.len();
        let widths =
            Vec::from_iter((0..width).map(|at| {
                rows.clone().map(|row| cell(row, at).chars().count()).max().unwrap_or(0)
            }));
        let line = |row| {
            Vec::from_iter(
                widths.iter().enumerate().map(|(at, &width)| format!("{:width$}", cell(row, at))),
            )
            .join(" | ")
        };
        error.showing(
            rows.filter(|_| width > 0)
                .map(|row| format!("\n  {}", line(row).trim_end_matches([' ', '|'])))
                .collect(),
        )
    }

    pub(super) fn name(&self, column: usize) -> Option<&[u8]> {
        let of_folder = || Some(&self.folders.get(column.checked_sub(self.width)?)?[0]);
        self.names.get(column.wrapping_sub(self.shift)).or_else(of_folder).map(Vec::as_slice)
    }

    fn by_name(&self, name: &str) -> Option<usize> {
        let keys = Vec::from_iter(self.folders.iter().map(|[key, _]| key.clone()));
        by_name(self.names, name)
            .map(|at| at + self.shift)
            .or_else(|| Some(self.width + by_name(&keys, name)?))
    }

    /// The column that `flag` names.
    fn find(&self, flag: &str, column: &Column) -> Result<usize, Error> {
        match column {
            Column::Number(number) => Ok(number - 1),
            Column::Name(name) => self.by_name(name).ok_or_else(|| {
                self.refuse(
                    ErrorKind::Mismatch,
                    &format!("{flag} names `{name}`, but no header has it"),
                )
            }),
        }
    }

    /// The columns of a name such as `table+id`, unless one column has that very name.
    pub(super) fn find_parts(&self, flag: &str, column: &Column) -> Result<Vec<usize>, Error> {
        match (self.find(flag, column), column.parts()) {
            (Err(_), Some(parts)) => parts.iter().map(|part| self.find(flag, part)).collect(),
            (found, _) => Ok(vec![found?]),
        }
    }

    fn ends(&self, options: &Options) -> Result<[Vec<usize>; 2], Error> {
        let Some([source, target]) = &options.columns else {
            return Ok(self.guess_ends()?.map(|column| vec![column]));
        };
        let ends = [self.find_parts("--columns", source)?, self.find_parts("--columns", target)?];
        let cause = if ends[0] == ends[1] {
            "--columns names the same column twice"
        } else if ends[0].len() != ends[1].len() {
            "--columns must name both ends by the same number of columns"
        } else {
            return Ok(ends);
        };
        Err(Error::new(ErrorKind::Options, cause))
    }

    fn guess_ends(&self) -> Result<[usize; 2], Error> {
        let all = Vec::from_iter(
            (0..self.width + self.folders.len())
                .map(|at| self.name(at).unwrap_or_default().to_vec()),
        );
        let named = |end: usize| Vec::from_iter((0..end).filter(|&at| !is_unnamed(&all[at])));
        match (known_pair(&all), &named(self.width)[..], &named(all.len())[..]) {
            (Some(pair), ..) => Ok(pair.columns),
            (_, &[source, target], _) => Ok([source, target]),
            (_, _, &[own, folder]) if self.width == 1 => Ok([folder, own]),
            (_, [] | [_], _) => Ok([self.shift, self.shift + 1]),
            _ => Err(self
                .refuse(
                    ErrorKind::Ambiguous,
                    "the header does not say which two columns hold the vertices",
                )
                .remedy(&["columns=A,B"], "by name or by number")),
        }
    }

    /// That of the column named so, or else the third of three if that is a measurement.
    fn guess_weight(&self) -> Option<usize> {
        let is_other = |name: &[u8]| {
            let plain = simplify(name);
            is_unnamed(name)
                || ["timestamp", "date"].iter().any(|word| plain.contains(word))
                || ["time", "ts", "at", "year", "id", "key", "index", "idx", "row"]
                    .contains(&plain.as_str())
                || ["_id", "_at", "_key", "Id", "ID"]
                    .iter()
                    .any(|end| name.ends_with(end.as_bytes()))
        };
        let named = (0..self.width).find(|&at| self.name(at).is_some_and(is_weight_name));
        named.or_else(|| {
            (self.width == 3
                && !self.name(2).is_some_and(is_other)
                && !(self.values)(2).all(is_unix_time))
            .then_some(2)
        })
    }

    /// Everything that the options ask of each row, beside these ends.
    pub(super) fn select(
        &self,
        ends: [Vec<usize>; 2],
        options: &Options,
    ) -> Result<Selection, Error> {
        let is_end = |at: &usize| ends.iter().any(|end| end.contains(at));
        let attribute = |what: &str, column: &Column| {
            self.find(what, column).ok().filter(|at| !is_end(at)).ok_or_else(|| {
                let cause =
                    format!("there is no column `{column}` for the {what}, beside the vertices");
                self.refuse(ErrorKind::Mismatch, &cause)
            })
        };
        let time = options.time_column.as_ref().map(|it| attribute("time", it)).transpose()?;
        let weight = match &options.weight_column {
            _ if !options.weighted => None,
            Some(column) => Some(attribute("weight", column)?),
            None => {
                let found = self
                    .guess_weight()
                    .or((options.is_vouched_for && self.width == 3).then_some(2));
                let unnamed = || {
                    self.refuse(ErrorKind::Ambiguous, "the column of the weights must be named")
                        .remedy(&["weight=COLUMN"], "")
                };
                Some(found.filter(|at| !is_end(at) && Some(*at) != time).ok_or_else(unnamed)?)
            }
        };
        let conditions = options.conditions.iter();
        let conditions = conditions.map(|it| Ok((self.find("--where", &it.column)?, it.clone())));
        Ok(Selection {
            ends,
            weight,
            time,
            conditions: conditions.collect::<Result<_, Error>>()?,
            absent_weight: options.absent_weight,
            time_format: options.time_format.clone(),
            nulls: options.nulls.clone(),
            ..Selection::default()
        })
    }
}

impl Detection<'_, '_> {
    /// All that is read of a table's rows. `ends` are those of a table that has no header to choose from.
    pub(super) fn choose(
        &mut self,
        columns: &Columns<'_>,
        ends: Option<[usize; 2]>,
    ) -> Result<Selection, Error> {
        let (options, has_header) = (self.options, ends.is_none());
        let mut ends = match ends {
            Some(ends) if options.columns.is_none() => ends.map(|end| vec![end]),
            _ => self.ends_by_header(columns)?,
        };
        if let ([&[source], &[target]], true) = (ends.each_ref().map(Vec::as_slice), has_header) {
            let space = |column| id_spaces::of_neo4j(columns.name(column)?);
            if let [Some(source), Some(target)] = [source, target].map(space) {
                self.layout.report.bipartite |= source != target && !options.is_one_set;
                self.spaces = Some([source, target]);
            } else if !(self.layout.report.bipartite
                || options.is_one_set
                || options.is_vouched_for
                || options.numbers_its_columns())
            {
                let are_plain = columns.shift == 0 && source.max(target) < columns.names.len();
                match are_plain
                    .then(|| {
                        id_spaces::tables_of(columns, [source, target], options.columns.is_none())
                    })
                    .transpose()?
                    .flatten()
                {
                    Some(tables) => ends = [vec![tables[0], source], vec![tables[1], target]],
                    None => id_spaces::check_nouns(columns, [source, target])?,
                }
            }
        }
        let mut selection = columns.select(ends, options)?;
        let is_tested = |at| selection.conditions.iter().any(|(column, _)| *column == at);
        let is_free = |at| {
            (options.is_live && is_tested(at)) || selection.all_columns().all(|column| column != at)
        };
        let operation = operations::find(columns, is_free);
        selection.operation = operation.map(|(at, how)| {
            (
                at,
                if options.is_vouched_for && how == Operations::Words {
                    Operations::Removals
                } else {
                    how
                },
            )
        });
        self.find_types(&mut selection, columns)?;

        let name = |end: &Vec<usize>| {
            Vec::from_iter(end.iter().filter_map(|&at| columns.name(at)).map(excerpt)).join("+")
        };
        self.layout.report.header = has_header.then(|| selection.ends.each_ref().map(name));
        self.layout.report.columns = Some(selection.columns().map(|column| column + 1));
        self.layout.parts = selection.ends[0].len();
        self.known.ends.get_or_insert_with(|| {
            (self.layout.report.header.clone(), selection.columns().map(columns.values))
        });
        Ok(selection)
    }

    /// The parts of one table have their ends in the columns of the same names.
    pub(super) fn ends_by_header(&self, columns: &Columns<'_>) -> Result<[Vec<usize>; 2], Error> {
        let names = self.known.ends.as_ref().and_then(|(names, _)| names.as_ref());
        let Some([Some(source), Some(target)]) =
            names.map(|names| names.each_ref().map(|it| columns.by_name(it)))
        else {
            return columns.ends(self.options);
        };
        let same = [vec![source], vec![target]];
        match self.options.columns.as_ref().map(|_| columns.ends(self.options)).transpose()? {
            Some(ends) if ends != same => Err(columns.refuse(ErrorKind::Mismatch, "the columns stand in another order than in the first file, so --columns must give their names")),
            _ if source == target => columns.ends(self.options),
            _ => Ok(same),
        }
    }

    pub(super) fn find_types(
        &self,
        selection: &mut Selection,
        columns: &Columns<'_>,
    ) -> Result<(), Error> {
        let (options, is_settled) = (self.options, self.layout.is_settled);
        options.nulls.iter().for_each(|null| selection.sieve.reserve(null));
        let of_folder =
            |at: usize| Some((at, columns.folders.get(at.checked_sub(columns.width)?)?[1].clone()));
        selection.constants = selection
            .all_columns()
            .filter(|_| !options.numbers_its_columns())
            .filter_map(of_folder)
            .collect();
        let values = Vec::from_iter(selection.all_columns().map(|at| {
            (
                at,
                of_folder(at)
                    .map_or_else(|| (columns.values)(at), |(_, value)| Values(vec![value])),
            )
        }));
        let ends = &values[..2 * selection.ends[0].len()];
        let negatives = Values(
            ends.iter()
                .flat_map(|it| it.1.iter())
                .filter(|it| it.starts_with(b"-") && is_integer(it))
                .map(Vec::from)
                .collect(),
        );
        let shared = Type {
            has_negatives: negatives.distinct().len() > 1 || negatives.all(|it| !is_sentinel(it)),
            is_exact: self.layout.has_exact_names,
            is_printed: self.header_line.is_some(),
            is_decoded: self.was_encoded,
            ..Type::default()
        };
        for (at, values) in &values {
            let mut kinds = [values]
                .into_iter()
                .chain(ends.iter().map(|it| &it.1))
                .filter_map(|it| it.kind(is_settled));
            let mark = options
                .decimal_mark
                .unwrap_or_else(|| values.mark(self.layout.report.delimiter == Some(b';')));
            selection
                .types
                .push((*at, Type { kind: kinds.next().unwrap_or(Kind::Text), mark, ..shared }));
            if selection.time == Some(*at)
                && let Some(format) = options.time_format.rival(values.iter())
            {
                let error =
                    columns.refuse(ErrorKind::Ambiguous, "the times could be dates or seconds");
                self.ask(
                    error
                        .remedy(&[&format!("time-format={format}")], "for dates")
                        .remedy(&["time-format=s"], "for seconds"),
                )?;
            }
        }
        ends.iter()
            .filter(|_| !shared.is_exact)
            .try_for_each(|(_, ids)| check_ids(ids, ends, columns))
    }
}

/// Refuses a column whose cells each look like a name, but together do not.
fn check_ids(ids: &Values, ends: &[(usize, Values)], columns: &Columns<'_>) -> Result<(), Error> {
    let is_rounded = |id: &[u8]| {
        id.len() > 16
            && is_digits(id)
            && id[15..].iter().all(|&it| it == b'0')
            && id[12..15] != *b"000"
    };
    let vertices = Values(ends.iter().flat_map(|it| it.1.0.clone()).collect());
    let vertices = vertices.distinct();
    let is_list = |cell: &&[u8]| {
        let is_vertex = |item: &[u8]| vertices.contains(item.trim_ascii());
        let items = |marks: &'static [u8]| cell.split(move |byte| marks.contains(byte));
        // `Lima, Peru` is one name, even beside `Peru`.
        (items(b";|").count() > 1 && items(b";|").any(is_vertex))
            || (items(b",").count() > 1 && items(b",").filter(|it| is_vertex(it)).count() > 1)
            || (matches!(cell, [b'[' | b'{', .., b']' | b'}']) && items(b",'\"").count() > 1)
    };
    let cause = if ids.0.len() > 2 && ids.all(is_rounded) {
        format!(
            "`{}` looks rounded to 15 digits by a spreadsheet; export the ids again, as text",
            excerpt(&ids.0[0])
        )
    } else if let Some(list) = ids.iter().filter(|it| !it.starts_with(b"\"")).find(is_list) {
        format!("`{}` looks like a list of vertices; give each a row of its own", excerpt(list))
    } else {
        return Ok(());
    };
    Err(columns
        .refuse(ErrorKind::Ambiguous, &cause)
        .remedy(&["exact-names"], "if it is a name as it stands"))
}

fn is_weight_name(name: &[u8]) -> bool {
    WEIGHT_NAMES.contains(&simplify(name).as_str())
}

/// A format without columns has at most a weight, which conditions may test.
pub(super) fn without_columns(layout: &mut Layout, options: &Options) -> Result<(), Error> {
    if matches!(layout.body, Body::Table(_) | Body::Records(_) | Body::Objects(_) | Body::Empty) {
        return Ok(());
    }
    let is_weight = |column: &Column| match column {
        Column::Name(name) => is_weight_name(name.as_bytes()) || name.eq_ignore_ascii_case("value"),
        Column::Number(number) => *number == 3,
    };
    let cause = if options.weight_column.is_some() || options.time_column.is_some() {
        "no columns to take a weight or a time from"
    } else if !options.conditions.iter().all(|condition| is_weight(&condition.column)) {
        "no columns, so --where can test only `weight`"
    } else {
        layout.weight_conditions.clone_from(&options.conditions);
        return Ok(());
    };
    Err(Error::new(ErrorKind::Mismatch, format!("a {} file has {cause}", layout.report.format)))
}
