//! Amounts of a stream: a count, or a span of time.

use std::num::NonZeroU64;
use std::time::Duration;

const SECOND: u64 = 1_000_000_000;
const UNITS: [(&str, u64); 8] = [
    ("ns", 1),
    ("us", 1_000),
    ("ms", 1_000_000),
    ("s", SECOND),
    ("m", 60 * SECOND),
    ("h", 3600 * SECOND),
    ("d", 86_400 * SECOND),
    ("w", 7 * 86_400 * SECOND),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Amount {
    Count(NonZeroU64),
    Span(Duration),
}

pub(super) fn parse_amount(text: &str) -> Result<Amount, &'static str> {
    let span = || parse_span(text).ok().filter(|span| !span.is_zero()).map(Amount::Span);
    text.parse()
        .map(Amount::Count)
        .ok()
        .or_else(span)
        .ok_or("expected a count from 1, or a span such as 30s, 5m, 12h or 7d")
}

/// A number with a unit, such as `1.5h`. It is exact to the nanosecond.
pub(super) fn parse_span(text: &str) -> Result<Duration, &'static str> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let nanos = || {
        let (_, unit) = UNITS.into_iter().find(|(name, _)| *name == unit)?;
        let scaled =
            u128::from(format!("{whole}{fraction}").parse::<u64>().ok()?) * u128::from(unit);
        i64::try_from(scaled / 10u128.checked_pow(fraction.len() as u32)?).ok()
    };
    nanos()
        .map(|nanos| Duration::from_nanos(nanos as u64))
        .ok_or("expected a span such as 200ms, 30s, 5m, 12h or 7d")
}

#[test]
fn a_bare_number_is_a_count() {
    assert_eq!(parse_amount("7"), Ok(Amount::Count(7.try_into().unwrap())));
    assert_eq!(parse_amount("1.5h"), Ok(Amount::Span(Duration::from_secs(5400))));
    assert_eq!(parse_span("0s"), Ok(Duration::ZERO));
    for wrong in ["", "0", "0s", "1.5", "-1s", "d", "7 days", "1M", "999999999d"] {
        assert!(parse_amount(wrong).is_err(), "{wrong}");
    }
}
