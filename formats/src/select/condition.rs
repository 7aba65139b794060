//! A test that a row must pass to be an edge.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use super::cell::{Cell, Number};
use super::types::{Type, ValueKind};
use crate::syntax::{DecimalMark, boolean};
use crate::{Column, Error};

/// Longer signs come first, so that `<=` is not read as `<`.
const SIGNS: [&str; 8] = ["<=", ">=", "!=", "<>", "==", "<", ">", "="];

/// A comparison of a column with a value, such as `score>=0.9` or `kind!=spam`.
///
/// `<`, `<=`, `>` and `>=` compare numbers. `=` and `!=` compare numbers if both sides are numbers,
/// and otherwise text. A value in quotes is always text.
///
/// ```
/// use dynpipe_formats::{Condition, Options};
///
/// let options = Options::default().condition("score >= 0.9".parse()?);
/// assert!("score >= high".parse::<Condition>().is_err());
/// # Ok::<(), dynpipe_formats::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Condition {
    pub(crate) column: Column,
    sign: &'static str,
    /// Whether a cell passes that is below the value, equal to it, or above it.
    passing: [bool; 3],
    text: String,
    number: Option<Number>,
}

impl Condition {
    fn needs_number(&self) -> bool {
        self.passing[0] != self.passing[2]
    }

    /// Whether it compares a cell that is a number as one, so that [`holds_for`](Self::holds_for) applies.
    pub(crate) fn has_number(&self) -> bool {
        self.number.is_some()
    }

    /// For a finite number, which is below 2^53 if it was written as an integer.
    #[inline(always)]
    pub(crate) fn holds_for(&self, own: f64) -> bool {
        let value = self.number.map_or(f64::NAN, |it| it.value);
        self.passing[usize::from(own >= value) + usize::from(own > value)]
    }

    /// Nothing if the cell is no number where one is needed.
    #[inline(always)]
    pub(crate) fn holds(&self, cell: Cell<'_>, column: Type) -> Option<bool> {
        match cell {
            Cell::Double(own) if self.has_number() && own.is_finite() => Some(self.holds_for(own)),
            _ => self.holds_for_any(cell, column),
        }
    }

    #[inline]
    fn holds_for_any(&self, cell: Cell<'_>, column: Type) -> Option<bool> {
        let numbers = self.number.and_then(|value| Some((cell.number(column.mark)?, value)));
        let order = match (cell, numbers) {
            // The 32-bit float nearest to 0.9 is below 0.9, but whoever wrote it meant 0.9.
            (Cell::Single(own), Some((_, value))) => own.partial_cmp(&(value.value as f32))?,
            (_, Some((own, value))) if own.integer.and(value.integer).is_some() => {
                own.integer.cmp(&value.integer)
            }
            (_, Some((own, value))) => own.value.partial_cmp(&value.value)?,
            _ if self.needs_number() => return None,
            _ if self.is_same_text(cell, column) => Ordering::Equal,
            _ => Ordering::Less,
        };
        Some(self.passing[(order as isize + 1) as usize])
    }

    fn is_same_text(&self, cell: Cell<'_>, column: Type) -> bool {
        // Each tool spells the two truth values in its own way. `t` or `no` is one only among others.
        let truth = |text: &[u8], number: Option<Number>| match number.map(|it| it.value) {
            Some(value) => (value == 0.0 || value == 1.0).then_some(value == 1.0),
            None => boolean(text).filter(|_| text.len() > 3 || column.kind == ValueKind::Boolean),
        };
        let own = cell.to_bytes();
        *own == *self.text.as_bytes()
            || truth(self.text.as_bytes(), self.number)
                .is_some_and(|wanted| truth(&own, cell.number(column.mark)) == Some(wanted))
    }
}

impl FromStr for Condition {
    type Err = Error;

    fn from_str(whole: &str) -> Result<Self, Error> {
        let refuse = |why: &str| Error::options(format!("`{whole}` {why}"));
        let found = SIGNS.into_iter().filter_map(|sign| Some((whole.find(sign)?, sign)));
        let (at, sign) = found.min_by_key(|&(at, _)| at).ok_or_else(|| {
            refuse("has none of < <= > >= = !=; in a shell, put the whole condition in quotes")
        })?;
        let value = whole[at + sign.len()..].trim();
        let quoted = unquoted(value);
        if quoted.is_none() && value.contains(['<', '>', '=']) {
            let why = "has two comparisons; give each its own --where, or quote the value";
            return Err(refuse(why));
        }
        let column = whole[..at].trim();
        let condition = Self {
            column: unquoted(column)
                .map_or_else(|| column.parse(), |it| Ok(Column::Name(it.into())))?,
            sign,
            passing: ['<', '=', '>'].map(|it| sign.replace("!=", "<>").contains(it)),
            text: quoted.unwrap_or(value).to_owned(),
            number: Number::parse(value.as_bytes(), DecimalMark::Point)
                .filter(|_| !value.contains(',')),
        };
        if condition.needs_number() && condition.number.is_none() {
            return Err(refuse(&format!("needs a number after {sign}")));
        }
        Ok(condition)
    }
}

fn unquoted(text: &str) -> Option<&str> {
    ['\'', '"'].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote))
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let quote = if self.number.is_some() { "" } else { "'" };
        write!(f, "{}{}{quote}{}{quote}", self.column, self.sign, self.text)
    }
}
