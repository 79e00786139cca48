//! Finds the patterns in `[[ignore]]` and `[[severity]]` rules that no finding can match.
//!
//! These are only warnings, because a provider or an API may be newer than driftwire's lists.

use std::collections::BTreeSet;

use wildmatch::WildMatch;

use crate::catalog::{provider_calls, schema, services};
use crate::config::{Config, Selector};
use crate::terraform::address::Address;

/// The provider's resource types, a blank line, and their top-level arguments. `make schema` writes
/// the file.
const PROVIDER_NAMES: &str = include_str!("provider_names.txt");
const WILDCARDS: [char; 2] = ['*', '?'];
/// The first words of the calls that only read.
const READ_VERBS: [&str; 3] = ["Describe", "Get", "List"];
/// The attributes whose findings never name an argument inside them.
const SETS_OF_BLOCKS: [&str; 2] = ["ingress", "egress"];
#[rustfmt::skip]
const DIRECTIONS: [&str; 9] = [
    "central", "north", "south", "east", "west", "northeast", "northwest", "southeast", "southwest",
];

/// A warning, with its line, for each pattern that can match nothing.
pub fn unmatchable_patterns(config: &Config) -> Vec<String> {
    let mut warnings = Vec::new();
    for rule in config.selectors() {
        for Selector { key, patterns, line } in &rule {
            if patterns.is_empty() {
                warnings
                    .push(format!("line {line}: `{key}` is an empty list, which matches nothing"));
            }
            for pattern in *patterns {
                let cause = fault(key, pattern).or_else(|| conflict(key, pattern, &rule));
                warnings.extend(cause.map(|cause| {
                    format!("line {line}: {key} = {pattern:?} matches nothing: {cause}")
                }));
            }
        }
    }
    warnings
}

/// Why a pattern matches nothing, whatever else its rule says.
fn fault(key: &str, pattern: &str) -> Option<String> {
    match key {
        // A global resource has no region.
        "region" if pattern.is_empty() => None,
        _ if pattern.is_empty() => Some("it is empty".into()),
        "address" => address_fault(pattern),
        "type" => type_fault(pattern),
        "attribute" => attribute_fault(pattern),
        "tag" if pattern.starts_with("aws:") => Some("tags under `aws:` raise no finding".into()),
        "event" => event_fault(pattern),
        "account" => account_fault(pattern),
        "region" => region_fault(pattern),
        _ => None,
    }
}

/// Why a pattern matches nothing that the rule's other selectors do.
fn conflict(key: &str, pattern: &str, rule: &[Selector]) -> Option<String> {
    let other = |key| Some(rule.iter().find(|selector| selector.key == key)?.patterns);
    match key {
        "address" if !pattern.contains(WILDCARDS) => {
            let address = pattern.parse::<Address>().ok()?;
            let kind = address.kind()?;
            let fits = other("type")?.iter().any(|types| WildMatch::new(types).matches(kind));
            (!fits).then(|| "it is not of the rule's `type`".into())
        }
        "attribute" if other("tag").is_some() => {
            (!can_start_with(pattern, "tags")).then(|| "the rule's `tag` selects only tags".into())
        }
        "attribute" if !pattern.contains(WILDCARDS) => {
            let outer = pattern.split('.').next()?;
            let [kind] = other("type")? else { return None };
            // A separate rule or attachment reports the attribute of the resource that it is on.
            let types = services::types(kind);
            let is_whole = !types.is_empty() && types.iter().all(|(_, kind)| kind.is_primary);
            let is_missing = schema::usage(kind, "id").is_some()
                && schema::usage(kind, outer).is_none()
                && !catalogued_attributes().contains(outer);
            (is_whole && is_missing).then(|| format!("{kind} has no such argument"))
        }
        _ => None,
    }
}

fn address_fault(pattern: &str) -> Option<String> {
    const EXAMPLE: &str = "an address is written like module.web.aws_instance.app[\"blue\"]";
    let before_key = pattern.split('[').next()?;
    let is_in_a_name =
        |character: char| character.is_alphanumeric() || "_-.*?]\"".contains(character);
    // After a `*`, any text may be part of a key.
    let checked = before_key.split('*').next()?;
    if !checked.chars().all(is_in_a_name) {
        return Some(format!("{EXAMPLE}, and the only wildcards are `*` and `?`"));
    }
    let literal = pattern.split(WILDCARDS).next()?;
    let is_literal = literal == pattern;
    // The steps that are complete before the first wildcard.
    let steps = if is_literal {
        literal
    } else {
        before_key.split(WILDCARDS).next()?.rsplit_once('.').unwrap_or_default().0
    };
    if steps.is_empty() {
        return match literal {
            _ if literal.starts_with("aws") => type_fault(&format!("{literal}*")),
            _ if can_start_with(pattern, "module.") || can_start_with(pattern, "aws") => None,
            _ => Some(EXAMPLE.into()),
        };
    }
    let Ok(address) = steps.parse::<Address>() else { return Some(EXAMPLE.into()) };
    let block = address.block();
    let mut steps: &[&str] = &block.split('.').collect::<Vec<_>>();
    while let ["module", _, rest @ ..] = steps {
        steps = rest;
    }
    match steps {
        ["data", ..] => Some("a data source has no findings".into()),
        [] if is_literal => Some("it is a module; add `.*` for its resources".into()),
        [] | ["module"] if !is_literal => None,
        [kind] if !is_literal => type_fault(kind),
        [kind, _] if is_literal => type_fault(kind),
        _ => Some(EXAMPLE.into()),
    }
}

fn type_fault(pattern: &str) -> Option<String> {
    let types = || PROVIDER_NAMES.lines().take_while(|line| !line.is_empty());
    let cause = "driftwire knows no such resource type";
    // The list has only the `aws` provider's types.
    (!matches_any(pattern, types()) && !can_start_with(pattern, "awscc_"))
        .then(|| with_nearest(cause, pattern, types()))
}

fn attribute_fault(pattern: &str) -> Option<String> {
    let catalogued = catalogued_attributes();
    let arguments = PROVIDER_NAMES.lines().skip_while(|line| !line.is_empty()).skip(1);
    let names = arguments.chain(catalogued.iter().copied());
    // What follows a dot may be a map's key, and a `*` may stand for a dot and such a key.
    let outer = pattern.split('.').next()?;
    let outer = outer.split_inclusive('*').next()?;
    if outer.starts_with("tags_all") {
        Some("a tag's attribute is tags.KEY, even if it comes from `default_tags`".into())
    } else if !matches_any(outer, names.clone()) {
        Some(with_nearest("driftwire knows no such argument", pattern, names))
    } else if let Some(("tags", _)) | None = pattern.split_once('.') {
        None
    } else if SETS_OF_BLOCKS.contains(&outer) {
        Some(format!("a finding is about a whole member of `{outer}`, so write {outer:?}"))
    } else {
        let meant = misspelling_of(pattern, &catalogued)?;
        Some(format!("driftwire knows no such argument; the nearest is `{meant}`"))
    }
}

/// AWS has far more calls than the catalogue, so a name that is not in it is reported only if it is
/// nearly one that is, and the provider does not make such a call either.
fn event_fault(pattern: &str) -> Option<String> {
    let is_verb = |verb: &&str| {
        pattern
            .strip_prefix(verb)
            .is_some_and(|rest| rest.starts_with(|next: char| next.is_uppercase() || next == '*'))
    };
    let events: BTreeSet<_> = services::tables()
        .flat_map(|table| table.rows.iter().map(|row| row.event).chain(table.tags.iter().copied()))
        .collect();
    if let Some((_, name)) = pattern.split_once(':') {
        Some(format!("write the call without its service, as {name:?}"))
    } else if pattern.contains(['-', '|', ',', '^', '$', '(', '[']) {
        Some("an event is written like CreateTags, and several go in a list".into())
    } else if pattern.starts_with(char::is_lowercase)
        && pattern.contains('*')
        && !WildMatch::new(pattern).matches("driftwire scan")
    {
        Some("an event starts with a capital letter, like CreateTags".into())
    } else if READ_VERBS.iter().any(is_verb) {
        Some("a call that only reads raises no finding".into())
    } else {
        let meant =
            misspelling_of(pattern, &events).filter(|_| !provider_calls::is_write(pattern))?;
        Some(format!("driftwire knows no such call; the nearest is `{meant}`"))
    }
}

fn account_fault(pattern: &str) -> Option<String> {
    let digits = pattern.replace('*', "");
    let is_possible = digits.chars().all(|digit| digit.is_ascii_digit() || digit == '?')
        && (digits.len() == 12 || digits.len() < 12 && pattern.contains('*'));
    (!is_possible).then(|| "an account id is 12 digits".into())
}

fn region_fault(pattern: &str) -> Option<String> {
    let is_possible = match pattern.split('-').collect::<Vec<_>>()[..] {
        _ if pattern
            .contains(|letter| !matches!(letter, 'a'..='z' | '0'..='9' | '-' | '*' | '?')) =>
        {
            false
        }
        _ if pattern.contains(WILDCARDS) => true,
        [_, .., direction, number] => {
            DIRECTIONS.contains(&direction) && number.parse::<u8>().is_ok()
        }
        _ => false,
    };
    (!is_possible).then(|| "a region is written like eu-west-1".into())
}

/// The attributes in the catalogue's rows. A few of them are not arguments of any resource.
fn catalogued_attributes() -> BTreeSet<&'static str> {
    let rows = services::tables().flat_map(|table| table.rows);
    let declared = services::tables().flat_map(|table| table.types).flat_map(|kind| kind.declares);
    (rows.flat_map(|row| row.fields).map(|field| field.attribute))
        .chain(declared.map(|declares| declares.attribute()))
        .collect()
}

/// Whether a pattern can match some text that starts with `start`, judging by what precedes its
/// first wildcard.
fn can_start_with(pattern: &str, start: &str) -> bool {
    let literal = pattern.split(WILDCARDS).next().unwrap_or_default();
    literal.starts_with(start) || literal != pattern && start.starts_with(literal)
}

fn matches_any<'a>(pattern: &str, mut names: impl Iterator<Item = &'a str>) -> bool {
    let pattern = WildMatch::new(pattern);
    names.any(|name| pattern.matches(name))
}

/// The name that `given` differs from only in case, by one letter more or less, or by two swapped.
/// One changed letter often makes another real name, as `CreateRule` does of `CreateRole`.
fn misspelling_of<'a>(given: &str, names: &BTreeSet<&'a str>) -> Option<&'a str> {
    if names.contains(given) || given.contains(WILDCARDS) {
        return None;
    }
    let given = given.to_lowercase();
    let mut candidates = names.iter().copied().filter(|name| name.len().abs_diff(given.len()) <= 1);
    candidates.find(|name| {
        let name = name.to_lowercase();
        strsim::osa_distance(&given, &name) <= 1 && strsim::hamming(&given, &name) != Ok(1)
    })
}

fn with_nearest<'a>(cause: &str, given: &str, names: impl Iterator<Item = &'a str>) -> String {
    let given = given.to_lowercase();
    let distances = names.map(|name| (strsim::osa_distance(&given, name), name));
    match distances.min().filter(|(distance, _)| *distance <= 4) {
        Some((_, nearest)) => format!("{cause}; the nearest is `{nearest}`"),
        None => cause.into(),
    }
}

#[cfg(test)]
mod tests;
