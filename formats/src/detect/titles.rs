//! Titles above the line that opens a format.

use super::format::{is_dimacs_comment, is_metis_name, opens_dimacs, opens_pajek};
use super::{Detection, HeadComments};
use crate::syntax::{excerpt, is_comment, is_digits, lines, starts_with_numbers, trim, words};
use crate::{Error, Format};

pub(super) const MAX_TITLES: usize = 8;

impl Detection<'_, '_> {
    /// Skips the text above a banner or a header, if one follows, and says whether it did.
    pub(super) fn skip_above_opening(&mut self) -> Result<bool, Error> {
        let (first, sample) = (self.source.line_number(), self.sample()?.to_vec());
        let Some((above, format)) = find_opening(&sample, self.options.format, &self.extension)
        else {
            return Ok(false);
        };
        let is_remark = if format == Format::Dimacs { is_dimacs_comment } else { is_comment };
        for (text, line) in lines(&sample).take(above).map(trim).zip(first..) {
            if !text.is_empty() && !is_remark(text) {
                self.warn_of_title(line, text);
            }
        }
        self.skip_to(first + above as u64);
        Ok(above > 0)
    }

    pub(super) fn warn_of_title(&mut self, line: u64, text: &[u8]) {
        let what = if is_digits(trim(text)) { "count" } else { "title" };
        self.warn(line, &format!("skipped `{}` as a {what} above the data", excerpt(text)));
    }
}

/// The number of lines above the opening, and the format that it suggests.
fn find_opening(sample: &[u8], stated: Option<Format>, extension: &str) -> Option<(usize, Format)> {
    let may_be = |format| stated.is_none_or(|stated| stated == format);
    let is_metis = stated.map_or(is_metis_name(extension), |stated| stated == Format::Metis);
    let mut titles = 0;
    for (above, text) in lines(sample).map(trim).enumerate() {
        let is_problem = text.starts_with(b"p") && opens_dimacs(lines(sample).skip(above));
        if may_be(Format::Dimacs) && is_problem {
            return Some((above, Format::Dimacs));
        } else if may_be(Format::Pajek) && opens_pajek(text) {
            return Some((above, Format::Pajek));
        } else if is_metis && words(text).count() > 1 && words(text).all(is_digits) {
            return Some((above, Format::Metis));
        } else if HeadComments::announces_format(text) {
            return Some((above, Format::Edges));
        }
        if !is_comment(text) && words(text).next().is_some_and(|word| word != b"c") {
            titles += 1;
            if is_data(text) || titles > MAX_TITLES {
                break;
            }
        }
    }
    None
}

/// Whether the line starts with two numbers, or with the tag of a DIMACS edge and two numbers.
fn is_data(line: &[u8]) -> bool {
    starts_with_numbers(if let [b'e' | b'a', b' ' | b'\t', rest @ ..] = line { rest } else { line })
}
