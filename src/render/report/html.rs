//! Small HTML helpers. Every value from a ledger is escaped by one of them on its way into the
//! page.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use jiff::Timestamp;
use ring::digest::{SHA256, digest};

use crate::util::text::escape_controls;

/// The AWS console in each partition. The final slash rules out a longer host name, such as
/// `console.aws.amazon.com.example.org`.
const CONSOLES: [&str; 3] = [
    "https://console.aws.amazon.com/",
    "https://console.amazonaws.cn/",
    "https://console.amazonaws-us-gov.com/",
];

/// Escapes text as one line, for use in an element or a double-quoted attribute.
pub fn escaped(text: &str) -> String {
    let mut html = String::with_capacity(text.len());
    for character in escape_controls(text).chars() {
        match character {
            '&' => html += "&amp;",
            '<' => html += "&lt;",
            '>' => html += "&gt;",
            '"' => html += "&quot;",
            other => html.push(other),
        }
    }
    html
}

/// Links to `url` only if it is in the AWS console, because a ledger can come from anywhere.
/// Otherwise returns just the text.
pub fn link(text: &str, url: Option<&str>) -> String {
    let text = escaped(text);
    match url.filter(|url| CONSOLES.iter().any(|console| url.starts_with(console))) {
        Some(url) => format!(r#"<a href="{}" target="_blank">{text}</a>"#, escaped(url)),
        None => text,
    }
}

pub fn time(time: Timestamp, format: &str) -> String {
    format!(r#"<time datetime="{time:.0}">{}</time>"#, time.strftime(format))
}

/// The hash by which a Content-Security-Policy allows an inline script or style.
pub fn hash(text: &str) -> String {
    format!("sha256-{}", BASE64_STANDARD.encode(digest(&SHA256, text.as_bytes())))
}
