//! Times, as nanoseconds since 1970 in UTC. That reaches from the year 1678 to 2262.

use std::str::FromStr;

use derive_more::Display;
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::Offset;

use super::{integer, is_digits};
use crate::Error;

/// The units of Unix time, with how many digits of a fraction make them nanoseconds.
const UNITS: [(&str, usize); 4] = [("s", 9), ("ms", 6), ("us", 3), ("ns", 0)];

/// How a [column of times](crate::Options::time_column) is spelled. Times without an offset are in UTC.
///
/// | it parses from | and reads |
/// | --- | --- |
/// | the default | Unix time in the one unit that puts it after 1973, or else seconds; ISO 8601; dates with the year first or a month's name |
/// | `s`, `ms`, `us`, `ns` | Unix time in that unit |
/// | `days` | a spreadsheet's days since 1899 |
/// | a pattern such as `%d/%m/%Y %H:%M` | what `strptime` would |
#[derive(Debug, Clone, Default, PartialEq, Eq, Display)]
pub struct TimeFormat(Spelling);

#[derive(Debug, Clone, Default, PartialEq, Eq, Display)]
enum Spelling {
    #[default]
    #[display("")]
    Usual,
    /// An index into [`UNITS`].
    #[display("{}", UNITS[*_0].0)]
    Unix(usize),
    #[display("days")]
    Days,
    Pattern(String),
}

impl TimeFormat {
    pub(crate) fn read(&self, text: &[u8]) -> Option<i64> {
        let nanos = match &self.0 {
            Spelling::Usual => {
                unix(text, places_of(text)).or_else(|| by_calendar(str::from_utf8(text).ok()?))
            }
            Spelling::Days => unix(text, 9).map(|days| (days - 25_569_000_000_000) * 86_400),
            Spelling::Unix(unit) => unix(text, UNITS[*unit].1),
            Spelling::Pattern(pattern) => by_pattern(pattern, text),
        };
        nanos?.try_into().ok()
    }

    /// Another format in which all these times are likely, if they would be taken for Unix time unasked.
    pub(crate) fn rival<'t>(&self, times: impl Iterator<Item = &'t [u8]> + Clone) -> Option<&str> {
        let is_date = |time: &[u8], pattern: &str| {
            let year = BrokenDownTime::parse(pattern, time).ok().and_then(|fields| fields.year());
            // Each field has as many digits as its pattern has characters, but the year has four.
            time.len() == pattern.len() + 2 && is_digits(time) && matches!(year, Some(1800..2100))
        };
        let mut patterns = (1..=6).map(|fields| &"%Y%m%d%H%M%S"[..2 * fields]);
        let is_day = |time| unix(time, 0).is_some_and(|day| (30_000..73_050).contains(&day));
        times.clone().next().filter(|_| self.0 == Spelling::Usual)?;
        let pattern = patterns.find(|it| times.clone().all(|time| is_date(time, it)));
        pattern.or(times.clone().all(is_day).then_some("days"))
    }
}

impl FromStr for TimeFormat {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match UNITS.iter().position(|(unit, _)| *unit == text) {
            Some(unit) => Ok(Self(Spelling::Unix(unit))),
            None if text == "days" => Ok(Self(Spelling::Days)),
            None if text.contains('%') => Ok(Self(Spelling::Pattern(text.into()))),
            None => {
                Err(Error::options("expected s, ms, us, ns, days, or a pattern such as %d/%m/%Y"))
            }
        }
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

/// The places of the unit in which a number is after 1973. A smaller one is in seconds.
fn places_of(number: &[u8]) -> usize {
    let digits = number.iter().take_while(|byte| byte.is_ascii_digit()).count();
    UNITS[(digits.saturating_sub(9) / 3).min(3)].1
}

/// Whether it is a time from 2001 to 2033, in any unit.
pub(crate) fn is_unix_time(text: &[u8]) -> bool {
    unix(text, places_of(text)).is_some_and(|nanos| nanos / 1_000_000_000_000_000_000 == 1)
}

fn by_pattern(pattern: &str, text: &[u8]) -> Option<i128> {
    // To `strptime`, `%z` is any spelling of an offset.
    let other = |offset| BrokenDownTime::parse(pattern.replace("%z", offset), text).ok();
    let as_given = BrokenDownTime::parse(pattern, text).ok();
    let mut fields = as_given.or_else(|| ["%:::z", "Z"].into_iter().find_map(other))?;
    if fields.day().is_none() && fields.to_date().is_err() {
        fields.set_month(fields.month().or(Some(1))).and(fields.set_day(Some(1))).ok()?;
    }
    let local = || fields.to_datetime().ok().filter(|_| fields.iana_time_zone().is_none());
    let in_utc = || Offset::UTC.to_timestamp(local()?).ok();
    fields.to_timestamp().ok().or_else(in_utc).map(Timestamp::as_nanosecond)
}

/// ISO 8601, or any date that has one reading with a time of day as there.
fn by_calendar(text: &str) -> Option<i128> {
    const DATES: [&[&str]; 3] = [
        &["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d"],
        &["%d %b %Y", "%d-%b-%Y", "%d/%b/%Y", "%b %d, %Y", "%a, %d %b %Y"],
        &["%d %B %Y", "%B %d, %Y"],
    ];
    let reworded = |pattern| {
        let (fields, len) = BrokenDownTime::parse_prefix(pattern, text).ok()?;
        // `01/02/03` must not pass for a date in the year 1.
        let date = fields.to_date().ok().filter(|date| date.year() > 1600)?;
        let clock = text.get(len..)?.trim_start_matches([' ', ',', ':', 'T']);
        let clock = clock.trim_end_matches("UTC").trim_end_matches("GMT");
        let clock = clock.replace(" +", "+").replace(" -", "-");
        iso_8601(format!("{date} {clock}").trim_end())
    };
    iso_8601(text).or_else(|| DATES.into_iter().flatten().find_map(reworded))
}

fn iso_8601(text: &str) -> Option<i128> {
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
        ("1700000000000", Some(1_700_000_000_000_000_000)),
        ("1700000000000001", Some(1_700_000_000_000_001_000)),
        ("17000000000", None),
        ("1970/01/02 00:00:00 UTC", Some(DAY)),
        ("1970-01-02 01:00:00 +0100", Some(DAY)),
        ("02-Jan-1970", Some(DAY)),
        ("January 2, 1970", Some(DAY)),
        ("Fri, 02 Jan 1970 00:00:00 GMT", Some(DAY)),
        ("02/Jan/1970:01:00:00 +0100", Some(DAY)),
        ("1970-01-02 00:00:00 IST", None),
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
        ("days", "25570"),
        ("%d.%m.%Y %H:%M %z", "02.01.1970 01:00 +01:00"),
        ("%d.%m.%Y %H:%M%z", "02.01.1970 00:00Z"),
        ("%d/%m/%Y", "02/01/1970"),
        ("%d.%m.%y %H:%M %z", "02.01.70 01:00 +0100"),
    ] {
        let time = format.parse::<TimeFormat>().unwrap().read(text.as_bytes());
        assert_eq!(time, Some(DAY), "{text}");
    }
}
