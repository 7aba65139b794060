//! Whether a first row of unknown text is data, or may be a header.

use super::sample::{SampleRow, is_missing};
use crate::syntax::{integer, is_number, words};

/// How far down a name of the first row is looked for.
pub(crate) const RECURRENCE_BYTES: usize = 4 << 20;

/// The kinds of character in a name, a bit for each. Letters take the lowest two.
fn shape(name: &[u8]) -> u32 {
    let bit = |byte: &u8| match byte {
        b'a'..=b'z' | 0x80.. => 1,
        b'A'..=b'Z' => 2,
        b'0'..=b'9' => 4,
        _ => b"@./:|#".iter().position(|mark| mark == byte).map_or(0, |at| 8 << at),
    };
    name.iter().map(bit).fold(0, |all, bit| all | bit)
}

/// Whether the row has the shape of those below, as `u17,u90` does. Plain words have one only in a plain list.
pub(super) fn looks_like_data(
    first: &SampleRow,
    below: &[SampleRow],
    columns: &[usize],
    is_plain_list: bool,
) -> bool {
    let others = || below.iter().flat_map(|row| columns.iter().map(|&column| row.field(column)));
    let names =
        || columns.iter().map(|&column| first.field(column)).filter(|name| !name.is_empty());
    let is_alike =
        |name: &[u8]| below.is_empty() || others().any(|other| shape(other) == shape(name));
    let stem =
        |name: &[u8]| Vec::from_iter(name.iter().copied().take_while(u8::is_ascii_alphabetic));
    // `col1,col2` is a header above `u17,u90`.
    let is_numbered_pair = matches!(Vec::from_iter(names())[..], [[a @ .., one], [b @ .., two]] if a == b && *one <= b'1' && *two == one + 1)
        && !below.is_empty()
        && names().all(|name| others().all(|other| stem(other) != stem(name)));
    let is_code = |name: &[u8]| {
        shape(name) == 2 && others().all(|other| other.len() == name.len() && shape(other) == 2)
    };
    let stands_apart = below.first().is_some_and(|second| first.next_line < second.line)
        && below.array_windows().all(|[a, b]| a.next_line == b.line)
        && below.len() > 1;
    // pandas numbers the columns that have no names.
    let counts = first.fields.iter().zip(0..).all(|(field, at)| integer(field) == Some(at));
    let is_counted = counts
        && others().any(|it| !it.is_empty() && !is_number(it))
        && below.iter().all(|row| row.width() > 1);
    let are_far = others().all(|id| integer(id).is_some_and(|id| id >= 10));
    let has_fractions = first.width() > 2 && below.iter().all(|row| row.field(2).contains(&b'.'));
    if counts && !is_plain_list && below.len() > 1 && (are_far || has_fractions) {
        return false;
    }
    let is_above_number = |at: usize| {
        below.iter().all(|row| row.width() <= at)
            || below.iter().any(|row| is_number(row.field(at)))
    };
    let has_number = (0..first.width()).any(|at| is_number(first.field(at)) && is_above_number(at));
    let is_label = |name| matches!(&last_word(name)[..], b"id" | b"name");
    let are_ids =
        names().any(|name| shape(name) > 3) && names().all(|it| is_alike(it) && !is_label(it));
    let are_words = names().all(is_alike) || (below.len() < 2 && names().any(is_alike));
    (has_number && !is_counted)
        || below.iter().any(|row| row.sign.is_some() && row.fields == first.fields)
        || (!is_numbered_pair && (are_ids || (are_words && is_plain_list && !stands_apart)))
        || names().all(|name| below.len() > 2 && is_code(name))
}

/// Whether one of its names is a whole field of a later line of `text`, other than a repeat of the row.
pub(super) fn recurs(first: &SampleRow, columns: &[usize], text: &[u8], delimiter: u8) -> bool {
    let is_edge = |byte: Option<&u8>| {
        byte.is_none_or(|&byte| byte == delimiter || b"\n\r\t\"".contains(&byte))
    };
    let count = |name: &[u8]| {
        let is_padding = |byte: &&u8| **byte == b' ' && delimiter != b' ';
        let is_field = |&at: &usize| {
            let before = text[..at].iter().rev().take(64).find(|it| !is_padding(it));
            (is_edge(before) || matches!(before, Some(b'+' | b'-') if text[at - 1] == b' '))
                && is_edge(text[at + name.len()..].iter().take(64).find(|it| !is_padding(it)))
        };
        memchr::memmem::find_iter(text, name).filter(is_field).count()
    };
    let rows = count(first.text.trim_ascii()).max(1);
    columns.iter().map(|&at| first.field(at)).any(|name| !name.is_empty() && count(name) > rows)
}

/// In lower case.
fn last_word(name: &[u8]) -> Vec<u8> {
    name.rsplit(|byte| b" ._".contains(byte)).next().unwrap_or(name).to_ascii_lowercase()
}

/// Whether the row under a header says more about the columns, as a row of types or of labels does.
pub(super) fn is_second_header(header: &SampleRow, data: &[SampleRow], ends: [usize; 2]) -> bool {
    const LABELS: &[u8] = b"id name string str text varchar object chr";
    let [first, below @ ..] = data else { return false };
    let is_label = |at: usize| {
        let word = last_word(first.field(at));
        words(LABELS).any(|label| label == word) || word == header.field(at).to_ascii_lowercase()
    };
    let is_unit = |at: usize| {
        let label = first.field(at);
        !is_number(label) && !is_missing(label) && below.iter().all(|row| is_number(row.field(at)))
    };
    let has_units = below.len() > 2
        && !first.text.iter().any(u8::is_ascii_digit)
        && (0..first.width()).any(|at| !ends.contains(&at) && is_unit(at));
    let recurs = |row: &SampleRow| {
        ends.iter().any(|&a| ends.iter().any(|&b| row.field(a) == first.field(b)))
    };
    !below.is_empty() && !below.iter().any(recurs) && (ends.into_iter().all(is_label) || has_units)
}
