//! Names that are legal, but more likely an accident of some export.
//!
//! They are sought once, among the distinct names, so that no line pays for it.

use std::borrow::Cow;

use foldhash::HashMap;

use super::ids::Ids;
use super::store::Stored;
use crate::Side;
use crate::key::Key;
use crate::syntax::{
    NULL_WORDS, decode, excerpt, integer, is_digits, is_number, is_plain, plain_integer,
};

pub(super) fn warnings(ids: &Ids, bipartite: bool) -> impl Iterator<Item = String> {
    let unusual = null_word(ids).or_else(|| stray_text(ids).filter(|_| !bipartite));
    [two_spellings(ids, bipartite), unusual, two_encodings(ids), unseen_difference(ids, bipartite)]
        .into_iter()
        .flatten()
}

fn texts(ids: &Ids) -> impl Iterator<Item = (&[u8], Side)> {
    let store = &ids.dictionary.store;
    (0..store.len()).filter_map(|place| match store.get(place) {
        (class, Stored::Text(text)) => Some((text, class.side())),
        (_, Stored::Integer(_)) => None,
    })
}

fn has_text(ids: &Ids, text: &[u8], side: Side) -> bool {
    let mut names = Vec::new();
    ids.dictionary.contains(&Key::text(0, side, text, &mut names), &names)
}

fn two_spellings(ids: &Ids, bipartite: bool) -> Option<String> {
    // Spellings of one form and length cannot clash, and a file of padded ids has nothing else.
    let mut odd =
        texts(ids).filter(|(text, _)| usual_spelling(text).is_some()).map(|(text, _)| text);
    let first = odd.next()?;
    let one_form = odd.chain([first]).all(|text| text.len() == first.len() && is_digits(text))
        || texts(ids).all(|(text, _)| text.strip_suffix(b".0").is_some_and(is_plain));
    let mut others = HashMap::default();
    texts(ids).find_map(|(text, side)| {
        let usual = usual_spelling(text)?;
        let usual_occurs = match integer(&usual) {
            Some(number) => ids.may_contain(number, side, bipartite),
            None => has_text(ids, &usual, side),
        };
        let other = match (usual_occurs, one_form) {
            (true, _) => excerpt(&usual),
            (false, true) => return None,
            (false, false) => excerpt(others.insert((usual, side), text)?),
        };
        Some(format!(
            "`{other}` and `{}` are two spellings of one number, but name different vertices",
            excerpt(text)
        ))
    })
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

fn null_word(ids: &Ids) -> Option<String> {
    let occurs = |word: &&str| {
        [Side::Left, Side::Right].iter().any(|&side| has_text(ids, word.as_bytes(), side))
    };
    let word = NULL_WORDS.into_iter().find(occurs)?;
    Some(format!(
        "`{word}` is taken as the name of a vertex; if it is a missing value, pass --null '{word}'"
    ))
}

fn two_encodings(ids: &Ids) -> Option<String> {
    let (text, _) = texts(ids).find(|&(text, side)| {
        str::from_utf8(text).is_err() && has_text(ids, decode(text).as_bytes(), side)
    })?;
    Some(format!(
        "`{}` occurs both in UTF-8 and in Latin-1, as two different vertices",
        excerpt(text)
    ))
}

/// A footer, a second header or a damaged line leaves a few words among many integers.
fn stray_text(ids: &Ids) -> Option<String> {
    const FEW: usize = 8;
    let few: Vec<_> = texts(ids).map(|(text, _)| text).take(FEW + 1).collect();
    let word = few.iter().filter(|text| !is_number(text)).min()?;
    let integers = ids.noticed() + (ids.dictionary.store.len() - few.len()) as u64;
    (few.len() <= FEW && integers >= 4 * few.len() as u64).then(|| {
        format!(
            "`{}` is taken as the name of a vertex, though nearly all others are integers",
            excerpt(word)
        )
    })
}

fn unseen_difference(ids: &Ids, bipartite: bool) -> Option<String> {
    let may_hide = |text: &[u8]| {
        matches!(text, [b' ', ..] | [.., b' '])
            || text.iter().any(|&byte| matches!(byte, ..b' ' | 0xc2 | 0xe2))
    };
    texts(ids).filter(|(text, _)| may_hide(text)).find_map(|(text, side)| {
        let seen: String = (str::from_utf8(text).ok()?.chars())
            .filter(|&char| !matches!(char, '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{ad}'))
            .map(|char| if char.is_whitespace() || char.is_control() { ' ' } else { char })
            .collect();
        let seen = Some(seen.trim().as_bytes()).filter(|&seen| seen != text)?;
        let occurs = match plain_integer(seen) {
            Some(number) => ids.may_contain(number, side, bipartite),
            None => has_text(ids, seen, side),
        };
        occurs.then(|| {
            format!(
                "`{}` occurs both with and without blanks or characters that do not show, as two \
                 different vertices",
                excerpt(seen)
            )
        })
    })
}
