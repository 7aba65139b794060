//! Times, as nanoseconds since 1970 in UTC. That reaches from the year 1678 to 2262.

use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::fmt::strtime;
use jiff::tz::Offset;

use super::{integer, is_digits};
use crate::{Error, ErrorKind};

/// The units of Unix time, with how many digits of a fraction make them nanoseconds.
const UNITS: [(&str, usize); 4] = [("s", 9), ("ms", 6), ("us", 3), ("ns", 0)];

/// How a [column of times](crate::Options::time_column) is spelled. Times without an offset are in UTC.
///
/// | it parses from | and reads |
/// | --- | --- |
/// | the default | Unix seconds with or without a fraction, or an ISO 8601 date or time |
/// | `s`, `ms`, `us`, `ns` | Unix time in that unit |
/// | a pattern such as `%d/%m/%Y %H:%M` | what `strptime` would |
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct TimeFormat(Spelling);

#[derive(Debug, Clone, Default, PartialEq, Eq)]
enum Spelling {
    #[default]
    Usual,
    /// An index into [`UNITS`].
    Unix(usize),
    Pattern(String),
}

impl TimeFormat {
    pub(crate) fn read(&self, text: &[u8]) -> Option<i64> {
        let nanos = match &self.0 {
            Spelling::Usual => unix(text, 9).or_else(|| iso_8601(text)),
            Spelling::Unix(unit) => unix(text, UNITS[*unit].1),
            Spelling::Pattern(pattern) => by_pattern(pattern, text),
        };
        nanos?.try_into().ok()
    }

    /// Whether it would take a date such as `20310506` for seconds, without having been told to.
    pub(crate) fn may_misread(&self, text: &[u8]) -> bool {
        let date = || {
            Date::strptime("%Y%m%d", text).ok().filter(|date| (1970..2100).contains(&date.year()))
        };
        self.0 == Spelling::Usual && text.len() == 8 && is_digits(text) && date().is_some()
    }
}

impl FromStr for TimeFormat {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match UNITS.iter().position(|(unit, _)| *unit == text) {
            Some(unit) => Ok(Self(Spelling::Unix(unit))),
            None if text.contains('%') => Ok(Self(Spelling::Pattern(text.into()))),
            None => Err(Error::new(
                ErrorKind::Options,
                "expected s, ms, us, ns, or a pattern such as %d/%m/%Y",
            )),
        }
    }
}

impl fmt::Display for TimeFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match &self.0 {
            Spelling::Usual => "",
            Spelling::Unix(unit) => UNITS[*unit].0,
            Spelling::Pattern(pattern) => pattern,
        })
    }
}

/// A number with so many digits of its fraction moved before the point.
fn unix(text: &[u8], places: usize) -> Option<i128> {
    let unsigned = text.strip_prefix(b"-").unwrap_or(text);
    let mut parts = unsigned.splitn(2, |&byte| byte == b'.');
    let (whole, fraction) = (integer(parts.next()?)?, parts.next().unwrap_or(b"0"));
    let digits = is_digits(fraction).then(|| fraction.iter().chain(&[b'0'; 9]).take(places))?;
    let nanos = digits.fold(i128::from(whole), |sum, digit| 10 * sum + i128::from(digit - b'0'));
    Some(if unsigned.len() < text.len() { -nanos } else { nanos })
}

fn by_pattern(pattern: &str, text: &[u8]) -> Option<i128> {
    let fields = strtime::parse(pattern, text).ok()?;
    let in_utc = || {
        Offset::UTC
            .to_timestamp(fields.to_datetime().ok()?)
            .ok()
            .filter(|_| fields.iana_time_zone().is_none())
    };
    fields.to_timestamp().ok().or_else(in_utc).map(Timestamp::as_nanosecond)
}

fn iso_8601(text: &[u8]) -> Option<i128> {
    let text = str::from_utf8(text).ok()?;
    // A zone's name with no offset beside it is not UTC.
    let local = || text.parse::<DateTime>().ok().filter(|_| !text.contains('['));
    let time = text.parse::<Timestamp>().ok().or_else(|| Offset::UTC.to_timestamp(local()?).ok());
    time.map(Timestamp::as_nanosecond)
}

#[test]
fn times_are_read_to_the_nanosecond() {
    const DAY: i64 = 86_400_000_000_000;
    let cases = [
        ("86400", Some(DAY)),
        ("-0.5", Some(-500_000_000)),
        ("1700000000.1234567891", Some(1_700_000_000_123_456_789)),
        ("1970-01-02", Some(DAY)),
        ("1970-01-02 00:00:00.25", Some(DAY + 250_000_000)),
        ("1970-01-02T01:00+01:00", Some(DAY)),
        ("1970-01-02T00:00:00Z", Some(DAY)),
        // Milliseconds, which as seconds are out of range.
        ("1700000000000", None),
        ("1970-01-02T00:00[Europe/Oslo]", None),
        ("1970-02-30", None),
        ("01/02/1970", None),
        ("1.", None),
        ("", None),
    ];
    for (text, expected) in cases {
        assert_eq!(TimeFormat::default().read(text.as_bytes()), expected, "{text}");
    }
    for (format, text) in [
        ("ms", "86400000"),
        ("%d/%m/%Y", "02/01/1970"),
        ("%d.%m.%y %H:%M %z", "02.01.70 01:00 +0100"),
    ] {
        assert_eq!(
            format.parse::<TimeFormat>().unwrap().read(text.as_bytes()),
            Some(DAY),
            "{text}"
        );
    }
}
