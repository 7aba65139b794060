//! Finds the columns that the options ask for, or that a header suggests.

use super::columns::{by_name, is_unnamed, known_pair, simplify};
use crate::layout::{Body, Layout};
use crate::select::Selection;
use crate::{Column, Error, ErrorKind, Options};

const WEIGHT_NAMES: [&str; 5] = ["weight", "weights", "edgeweight", "wt", "w"];

/// The columns that there are to choose from.
pub(super) struct Columns<'a> {
    /// None without a header.
    pub names: &'a [Vec<u8>],
    /// How many fields each row has before the first that the header names.
    pub shift: usize,
    pub width: usize,
    /// How a message shows them, such as "the first row is `a,b`".
    pub shown: String,
    pub line: Option<u64>,
}

impl Columns<'_> {
    pub(super) fn refuse(&self, kind: ErrorKind, cause: &str) -> Error {
        let error = Error::new(kind, format!("{cause}; {}", self.shown));
        self.line.into_iter().fold(error, Error::at_line)
    }

    /// The column that `flag` names.
    fn find(&self, flag: &str, column: &Column) -> Result<usize, Error> {
        match column {
            Column::Number(number) => Ok(number - 1),
            Column::Name(name) => {
                by_name(self.names, name).map(|at| at + self.shift).ok_or_else(|| {
                    let cause = format!("{flag} names `{name}`, but no header has it");
                    self.refuse(ErrorKind::Mismatch, &cause)
                })
            }
        }
    }

    /// The columns of a name such as `table+id`, unless one column has that very name.
    pub(super) fn find_parts(&self, flag: &str, column: &Column) -> Result<Vec<usize>, Error> {
        match (self.find(flag, column), column.parts()) {
            (Err(_), Some(parts)) => parts.iter().map(|part| self.find(flag, part)).collect(),
            (found, _) => Ok(vec![found?]),
        }
    }

    pub(super) fn ends(&self, options: &Options) -> Result<[Vec<usize>; 2], Error> {
        let Some([source, target]) = &options.columns else {
            return Ok(self.guess_ends()?.map(|column| vec![column + self.shift]));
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
        if let Some(pair) = known_pair(self.names) {
            return Ok(pair.columns);
        }
        let named: Vec<_> =
            (0..self.names.len()).filter(|&at| !is_unnamed(&self.names[at])).collect();
        match named[..] {
            [source, target] => Ok([source, target]),
            [] | [_] => Ok([0, 1]),
            _ => Err(self.refuse(
                ErrorKind::Ambiguous,
                "the header does not say which two columns hold the vertices, so pass --columns A,B",
            )),
        }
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
        let guess_weight = || {
            let named = self.names.iter().position(|name| is_weight_name(name));
            let found = named.map(|at| at + self.shift).or((self.width == 3).then_some(2));
            found.filter(|at| !is_end(at) && Some(*at) != time).ok_or_else(|| {
                self.refuse(
                    ErrorKind::Ambiguous,
                    "the column of the weights must be named with --weight",
                )
            })
        };
        let weight = match &options.weight_column {
            _ if !options.weighted => None,
            Some(column) => Some(attribute("weight", column)?),
            None => Some(guess_weight()?),
        };
        let conditions = options.conditions.iter();
        let conditions = conditions.map(|it| Ok((self.find("--where", &it.column)?, it.clone())));
        let conditions = conditions.collect::<Result<_, Error>>()?;
        let nulls = options.nulls.clone();
        let time_format = options.time_format.clone();
        Ok(Selection { ends, weight, time, time_format, conditions, nulls, ..Selection::default() })
    }
}

fn is_weight_name(name: &[u8]) -> bool {
    WEIGHT_NAMES.contains(&simplify(name).as_str())
}

/// A format without columns has at most a weight, which conditions may test.
pub(super) fn without_columns(layout: &mut Layout, options: &Options) -> Result<(), Error> {
    if matches!(layout.body, Body::Table(_) | Body::Records(_) | Body::Empty) {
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
