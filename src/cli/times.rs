//! Parses `--since` and `--until`: a duration, a date or a time. Without a time zone it is UTC.

use jiff::{SignedDuration, Span, SpanRelativeTo, Timestamp, civil, tz::TimeZone};

const FORMAT_HINT: &str = "write a length of time such as 7d or 12h, or a date such as 2026-12-18";

/// Parses a time in the past. `7d` means seven days ago, and a date means the start of that day.
pub fn since(text: &str) -> Result<Timestamp, &'static str> {
    let now = Timestamp::now();
    let time = parse_timestamp(text)
        .or_else(|| now.checked_sub(parse_duration(text)?).ok())
        .ok_or(FORMAT_HINT)?;
    if time <= now { Ok(time) } else { Err("that is in the future") }
}

/// Parses a time in the future. `7d` means seven days from now, and a date the end of that day.
pub fn until(text: &str) -> Result<Timestamp, &'static str> {
    let now = Timestamp::now();
    let day = civil::Date::strptime("%Y-%m-%d", text).ok();
    let time = day
        .and_then(|day| parse_timestamp(&day.tomorrow().ok()?.to_string()))
        .or_else(|| parse_timestamp(text));
    let time = time.or_else(|| now.checked_add(parse_duration(text)?).ok()).ok_or(FORMAT_HINT)?;
    if time > now { Ok(time) } else { Err("that is in the past") }
}

fn parse_timestamp(text: &str) -> Option<Timestamp> {
    let in_utc = || TimeZone::UTC.to_timestamp(text.parse::<civil::DateTime>().ok()?).ok();
    text.parse().ok().or_else(in_utc)
}

fn parse_duration(text: &str) -> Option<SignedDuration> {
    Some(text.parse::<Span>().ok()?.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?.abs())
}
