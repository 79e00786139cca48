//! HCL as `terraform fmt` would leave it.

use serde_json::Value as Json;

use super::address::quote;

/// A name and an expression. With no name, the expression stands alone on its line.
pub type Argument = (String, String);

pub fn argument(name: &str, expression: impl Into<String>) -> Argument {
    (name.into(), expression.into())
}

/// Arguments one below the other, with the equals signs of neighbouring single lines aligned.
pub fn lines(arguments: &[Argument]) -> String {
    let is_short = |(name, expression): &Argument| !name.is_empty() && !expression.contains('\n');
    let mut text = Vec::new();
    for run in arguments.chunk_by(|a, b| is_short(a) && is_short(b)) {
        let width = run.iter().map(|(name, _)| name.chars().count()).max().unwrap_or_default();
        text.extend(run.iter().map(|(name, expression)| match width {
            0 => expression.clone(),
            _ => format!("{name:width$} = {expression}"),
        }));
    }
    text.join("\n")
}

pub fn block(header: &str, arguments: &[Argument]) -> String {
    format!("{header} {}", object(arguments))
}

pub fn object(arguments: &[Argument]) -> String {
    enclose("{", &lines(arguments), "}")
}

pub fn list(elements: &[String]) -> String {
    match elements.join(", ") {
        line if line.len() <= 80 && !line.contains('\n') => format!("[{line}]"),
        _ => enclose("[", &(elements.join(",\n") + ","), "]"),
    }
}

/// An object's key, bare where it can be.
pub fn key(text: &str) -> String {
    let is_bare =
        hcl_edit::Ident::try_new(text).is_ok() && !["for", "null", "true", "false"].contains(&text);
    if is_bare && text.is_ascii() { text.into() } else { quote(text) }
}

pub fn literal(json: &Json) -> String {
    match json {
        Json::String(text) => quote(text),
        Json::Array(elements) => list(&elements.iter().map(literal).collect::<Vec<_>>()),
        Json::Object(entries) => {
            object(&entries.iter().map(|(name, it)| (key(name), literal(it))).collect::<Vec<_>>())
        }
        scalar => scalar.to_string(),
    }
}

/// A resource's name, made of the letters and digits of these words.
pub fn label(words: &str) -> String {
    let parts = words.split(|it: char| !it.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
    parts.collect::<Vec<_>>().join("_").to_ascii_lowercase()
}

fn enclose(open: &str, inner: &str, close: &str) -> String {
    let indented: String = inner.lines().map(|line| format!("\n  {line}")).collect();
    format!("{open}{indented}{}{close}", if inner.is_empty() { "" } else { "\n" })
}
