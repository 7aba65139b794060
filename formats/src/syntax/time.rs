//! Times, as nanoseconds since 1970 in UTC. That reaches from the year 1678 to 2262.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;

use super::{integer, is_digits};

/// Unix seconds with or without a fraction, or an ISO 8601 date or time, in UTC unless it has an
/// offset.
pub(crate) fn time(text: &[u8]) -> Option<i64> {
    unix_seconds(text).or_else(|| iso_8601(text))?.try_into().ok()
}

fn unix_seconds(text: &[u8]) -> Option<i128> {
    let unsigned = text.strip_prefix(b"-").unwrap_or(text);
    let mut parts = unsigned.splitn(2, |&byte| byte == b'.');
    let (seconds, fraction) = (integer(parts.next()?)?, parts.next().unwrap_or(b"0"));
    let digits = is_digits(fraction).then(|| fraction.iter().chain(&[b'0'; 9]).take(9))?;
    let nanos = digits.fold(i128::from(seconds), |sum, digit| 10 * sum + i128::from(digit - b'0'));
    Some(if unsigned.len() < text.len() { -nanos } else { nanos })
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
        assert_eq!(time(text.as_bytes()), expected, "{text}");
    }
}
