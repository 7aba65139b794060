//! Titles above the line that opens a format.

use super::format::{is_dimacs_comment, is_metis_name, opens_dimacs, opens_pajek};
use super::{Comments, Detection, SAMPLE_BYTES};
use crate::syntax::{excerpt, is_comment, is_digits, is_number, lines, trim, words};
use crate::{Error, Format};

pub(super) const MAX_TITLES: usize = 8;

/// Skips the text above a banner or a header, if one follows, and says whether it did.
pub(super) fn skip_above_opening(detection: &mut Detection<'_, '_>) -> Result<bool, Error> {
    let first = detection.source.line_number();
    let sample = detection.source.peek_lines(SAMPLE_BYTES)?;
    let Some((above, format)) =
        find_opening(sample, detection.options.format, &detection.extension)
    else {
        return Ok(false);
    };
    let is_remark = if format == Format::Dimacs { is_dimacs_comment } else { is_comment };
    let titles: Vec<_> = (lines(sample).take(above).map(trim).zip(first..))
        .filter(|(text, _)| !text.is_empty() && !is_remark(text))
        .map(|(text, line)| (line, text.to_vec()))
        .collect();
    for (line, text) in titles {
        detection.warn_of_title(line, &text);
    }
    detection.skip_to(first + above as u64);
    Ok(above > 0)
}

/// The number of lines above the opening, and the format that it suggests.
fn find_opening(sample: &[u8], stated: Option<Format>, extension: &str) -> Option<(usize, Format)> {
    let may_be = |format| stated.is_none_or(|stated| stated == format);
    let is_metis = stated.map_or(is_metis_name(extension), |stated| stated == Format::Metis);
    let mut titles = 0;
    for (above, text) in lines(sample).map(trim).enumerate() {
        if may_be(Format::Dimacs)
            && text.starts_with(b"p")
            && opens_dimacs(lines(sample).skip(above))
        {
            return Some((above, Format::Dimacs));
        } else if may_be(Format::Pajek) && opens_pajek(text) {
            return Some((above, Format::Pajek));
        } else if is_metis && words(text).count() > 1 && words(text).all(is_digits) {
            return Some((above, Format::Metis));
        } else if Comments::announces_format(text) {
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
    let fields = line.split(|byte| b" \t,;|".contains(byte)).filter(|field| !field.is_empty());
    let fields = fields.skip(usize::from(matches!(line, [b'e' | b'a', b' ' | b'\t', ..])));
    fields.take(2).filter(|field| is_number(field)).count() == 2
}

impl Detection<'_, '_> {
    pub(super) fn warn_of_title(&mut self, line: u64, text: &[u8]) {
        let what = if is_digits(trim(text)) { "count" } else { "title" };
        self.warn(line, &format!("skipped `{}` as a {what} above the data", excerpt(text)));
    }
}
