//! Moments as people type them: a length of time, a date, or a time. Without a zone they are UTC.

use jiff::{SignedDuration, Span, SpanRelativeTo, Timestamp, civil, tz::TimeZone};

const HOW: &str = "write a length of time such as 7d or 12h, or a date such as 2026-12-18";

pub fn since(text: &str) -> Result<Timestamp, &'static str> {
    let now = Timestamp::now();
    let time = moment(text).or_else(|| now.checked_sub(length(text)?).ok()).ok_or(HOW)?;
    if time <= now { Ok(time) } else { Err("that is in the future") }
}

/// A date lasts to its end.
pub fn until(text: &str) -> Result<Timestamp, &'static str> {
    let now = Timestamp::now();
    let day = civil::Date::strptime("%Y-%m-%d", text).ok();
    let time =
        day.and_then(|day| moment(&day.tomorrow().ok()?.to_string())).or_else(|| moment(text));
    let time = time.or_else(|| now.checked_add(length(text)?).ok()).ok_or(HOW)?;
    if time > now { Ok(time) } else { Err("that is in the past") }
}

fn moment(text: &str) -> Option<Timestamp> {
    let in_utc = || TimeZone::UTC.to_timestamp(text.parse::<civil::DateTime>().ok()?).ok();
    text.parse().ok().or_else(in_utc)
}

fn length(text: &str) -> Option<SignedDuration> {
    Some(text.parse::<Span>().ok()?.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?.abs())
}
