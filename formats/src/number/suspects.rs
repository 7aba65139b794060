//! Names that are legal, but more likely an accident of some export.
//!
//! Each distinct name is looked at once, when it is stored, so that no line pays for it. A warning
//! quotes the least of the names that deserve it, since their order depends on the threads.

use std::borrow::Cow;

use super::ids::Ids;
use super::resolver::Dictionary;
use super::store::Stored;
use crate::Side;
use crate::syntax::{
    NULL_WORDS, PART_SEPARATOR, decode, excerpt, integer, is_digits, is_number, is_plain,
    is_rounded, null_warning, plain_integer, rounding_warning,
};

/// Every vertex of a graph that has been read.
pub(super) struct AllVertices<'a> {
    pub ids: &'a Ids,
    pub dictionary: &'a Dictionary,
    pub bipartite: bool,
}

impl AllVertices<'_> {
    pub(super) fn warnings(&self) -> impl Iterator<Item = String> {
        let unusual = null_word(self).or_else(|| stray_text(self).filter(|_| !self.bipartite));
        [rounded(self), two_spellings(self), unusual, two_encodings(self), unseen_difference(self)]
            .into_iter()
            .flatten()
    }

    fn texts(&self) -> impl Iterator<Item = (&[u8], Side)> {
        self.dictionary.store.names().filter_map(as_text)
    }

    fn suspects(&self) -> impl Iterator<Item = (&[u8], Side)> {
        self.dictionary.store.suspects().filter_map(as_text)
    }

    /// Whether a name occurs: the `number`, or else the text.
    fn has(&self, number: Option<u64>, text: &[u8], side: Side) -> bool {
        match number {
            Some(number) => self.ids.may_contain((number, side), self.bipartite, self.dictionary),
            None => self.dictionary.has_text(text, side),
        }
    }
}

fn as_text((name, side): (Stored<'_>, Side)) -> Option<(&[u8], Side)> {
    if let Stored::Text(text) = name { Some((text, side)) } else { None }
}

/// Whether a text could be another spelling of some other name.
#[inline]
pub(super) fn is_suspect(text: &[u8]) -> bool {
    may_hide(text)
        || (!text.is_ascii() && str::from_utf8(text).is_err())
        || usual_spelling(text).is_some()
        || is_rounded(text)
}

fn rounded(known: &AllVertices<'_>) -> Option<String> {
    known
        .suspects()
        .map(|(text, _)| text)
        .filter(|text| is_rounded(text))
        .min()
        .map(rounding_warning)
}

fn two_spellings(known: &AllVertices<'_>) -> Option<String> {
    let odd =
        || known.suspects().filter_map(|(text, side)| Some((usual_spelling(text)?, side, text)));
    let (_, _, first) = odd().next()?;
    let beside_usual =
        odd().filter(|(usual, side, _)| known.has(integer(usual), usual, *side)).min();
    let (one, other) = beside_usual.map(|(usual, _, text)| (usual, text)).or_else(|| {
        // Spellings of one form and length cannot clash, and a file of padded ids has nothing else.
        let one_form = odd().all(|(_, _, text)| text.len() == first.len() && is_digits(text))
            || known.texts().all(|(text, _)| text.strip_suffix(b".0").is_some_and(is_plain));
        let mut odd = if one_form { Vec::new() } else { odd().collect() };
        odd.sort_unstable_by(|a, b| (&a.0, a.1, a.2.len(), a.2).cmp(&(&b.0, b.1, b.2.len(), b.2)));
        let [one, other] = odd.array_windows().find(|[a, b]| (&a.0, a.1) == (&b.0, b.1))?;
        Some((one.2.into(), other.2))
    })?;
    Some(format!(
        "`{}` and `{}` are two spellings of one number, but name different vertices",
        excerpt(&one),
        excerpt(other)
    ))
}

/// `7` for `007`, `+7`, `7.0` or `7e0`; nothing for `7` itself or for what is no whole number.
fn usual_spelling(text: &[u8]) -> Option<Cow<'_, [u8]>> {
    let (negative, unsigned) = match text {
        [b'-', rest @ ..] => (true, rest),
        [b'+', rest @ ..] => (false, rest),
        [b'0'..=b'9', ..] => (false, text),
        _ => return None,
    };
    let (whole, rest) =
        unsigned.split_at(unsigned.iter().take_while(|byte| byte.is_ascii_digit()).count());
    let usual: Cow<'_, [u8]> = match rest {
        _ if whole.is_empty() => return None,
        [] | [b'.', ..] if rest.iter().skip(1).all(|&byte| byte == b'0') => {
            let zeros = whole.iter().take_while(|&&byte| byte == b'0').count();
            whole[zeros.min(whole.len() - 1)..].into()
        }
        // A hexadecimal id can look like `12e3`, but has no point and no sign in it.
        _ if rest.contains(&b'.') || rest.contains(&b'+') => {
            let value: f64 = str::from_utf8(unsigned).ok()?.parse().ok()?;
            (value.fract() == 0.0 && value < 1e15).then(|| format!("{value}").into_bytes())?.into()
        }
        _ => return None,
    };
    let usual = if negative && *usual != *b"0" { [b"-", &*usual].concat().into() } else { usual };
    (*usual != *text).then_some(usual)
}

fn null_word(known: &AllVertices<'_>) -> Option<String> {
    let occurs = |word: &&str| {
        [Side::Left, Side::Right].iter().any(|&side| known.has(None, word.as_bytes(), side))
    };
    // These two mean a missing value, unless the vertices are the tokens of some text.
    let marks = [".", "?"].into_iter().filter(|_| ![",", "!", ";"].iter().any(occurs));
    NULL_WORDS.into_iter().chain(marks).find(occurs).map(null_warning)
}

fn two_encodings(known: &AllVertices<'_>) -> Option<String> {
    let is_also_utf8 = |&(text, side): &(&[u8], Side)| {
        str::from_utf8(text).is_err() && known.has(None, decode(text).as_bytes(), side)
    };
    let (text, _) = known.suspects().filter(is_also_utf8).min()?;
    Some(format!(
        "`{}` occurs both in UTF-8 and in Latin-1, as two different vertices",
        excerpt(text)
    ))
}

/// A footer, a second header or a damaged line leaves a few words among many integers.
fn stray_text(known: &AllVertices<'_>) -> Option<String> {
    const FEW: usize = 8;
    let few: Vec<_> = known.texts().map(|(text, _)| text).take(FEW + 1).collect();
    let word = few.iter().filter(|text| !is_number(text)).min().filter(|_| few.len() <= FEW)?;
    let integers =
        known.ids.noticed() + (known.dictionary.store.names().count() - few.len()) as u64;
    (integers >= 4 * few.len() as u64).then(|| {
        format!(
            "`{}` is taken as the name of a vertex, though nearly all others are integers",
            excerpt(word)
        )
    })
}

fn may_hide(text: &[u8]) -> bool {
    matches!(text, [b' ', ..] | [.., b' '])
        || text
            .iter()
            .fold(false, |any, byte| any | matches!(*byte, ..PART_SEPARATOR | 0xc2 | 0xe2))
}

fn unseen_difference(known: &AllVertices<'_>) -> Option<String> {
    let twins = known.suspects().filter(|(text, _)| may_hide(text)).filter_map(|(text, side)| {
        let seen: String = (str::from_utf8(text).ok()?.chars())
            .filter(|&char| !matches!(char, '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{ad}'))
            .map(|char| if char.is_whitespace() || char.is_control() { ' ' } else { char })
            .collect();
        let seen = Some(seen.trim().as_bytes()).filter(|&seen| seen != text)?;
        known.has(plain_integer(seen), seen, side).then(|| seen.to_vec())
    });
    Some(format!(
        "`{}` occurs both with and without blanks or characters that do not show, as two different \
         vertices",
        excerpt(&twins.min()?)
    ))
}
