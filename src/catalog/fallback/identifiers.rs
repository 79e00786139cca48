//! Finds the ids, names and ARNs in a record. They are stored until a state has them, so only
//! values whose key or form says that they are identifiers are taken.

use super::parameters::may_hold_secret;
use crate::catalog::Exchange;
use crate::catalog::names::{self, Arn, looks_like_ec2_id};
use crate::catalog::node::{Node, is_masked};
use crate::catalog::provider_calls::{self, ProviderType, Purpose};
use crate::model::Identifier;

/// This is longer than any real name, and short enough for a key in the ledger.
const MAX_LENGTH: usize = 1024;

/// Each identifier costs a look-up. A list of ids at the top of a request may be long, but the ids
/// that are nested in a request are mostly references to other things.
const MAX_PARAMETERS: usize = 1000;
const MAX_OTHERS: usize = 16;
const MAX_DEPTH: usize = 2;

/// The services that accept a name in any case, and give it back in lower case.
const IGNORING_CASE: [&str; 7] =
    ["athena", "dax", "elasticache", "glue", "memorydb", "rds", "redshift"];

/// Parameters that a call may leave out: the service, the noun and the value that is meant.
const DEFAULTS: [(&str, &str, &str); 3] = [
    ("events", "eventbu", "default"),
    ("ecs", "cluster", "default"),
    ("scheduler", "group", "default"),
];

/// The identifiers in the request, the response and `resources`. `types` are those that the
/// provider writes with the call.
pub fn in_record(exchange: &Exchange, types: &[(&ProviderType, Purpose)]) -> Vec<Identifier> {
    let mut found = Vec::new();
    collect(exchange, exchange.request, "", 0, &mut found);
    let (mut all, mut others): (Vec<_>, Vec<_>) =
        found.into_iter().partition(|found| found.is_parameter);
    all.truncate(MAX_PARAMETERS);

    // A response describes the whole resource, with all that it refers to. Only its own id matters.
    let is_own = |found: &Identifier| {
        types.iter().any(|(kind, _)| {
            kind.is_named_after(&found.noun)
                || kind.parameters().any(|parameter| parameter.noun() == found.noun)
        })
    };
    let event = exchange.event.to_lowercase();
    let mut answered = Vec::new();
    collect(exchange, exchange.response, "", 1, &mut answered);
    others
        .extend(answered.into_iter().filter(|found| is_own(found) || event.contains(&found.noun)));
    others.sort_by_key(|found| !is_own(found));
    others.truncate(MAX_OTHERS);
    all.extend(others);
    let resources = exchange.resources.texts("arn");
    all.extend(
        resources
            .iter()
            .take(MAX_OTHERS)
            .filter_map(|arn| identifier(exchange, "resource", arn, false)),
    );

    for (service, noun, value) in DEFAULTS {
        let has_parameter = |(kind, _): &(&ProviderType, _)| {
            kind.parameters().any(|parameter| parameter.noun() == noun && !parameter.is_required)
        };
        if service == exchange.service
            && types.iter().any(has_parameter)
            && all.iter().all(|found| found.noun != noun)
        {
            all.push(Identifier {
                noun: noun.into(),
                value: value.into(),
                kind: None,
                is_parameter: true,
            });
        }
    }
    let ignores_case = IGNORING_CASE.contains(&exchange.service) || exchange.service == "iam";
    let lowered =
        all.iter().filter(|found| ignores_case && found.value != found.value.to_lowercase());
    let lowered: Vec<_> = lowered
        .map(|found| Identifier {
            value: found.value.to_lowercase(),
            is_parameter: false,
            ..found.clone()
        })
        .collect();
    all.extend(lowered);
    let mut seen = std::collections::BTreeSet::new();
    all.retain(|found| seen.insert((found.noun.clone(), found.value.clone())));
    all
}

/// Collects the identifiers under `node`, which is the value of a key with the noun `outer`.
fn collect(
    exchange: &Exchange,
    node: Node,
    outer: &str,
    depth: usize,
    found: &mut Vec<Identifier>,
) {
    // Batch names a resource in `computeEnvironment`, though an `environment` is often secret.
    let is_readable = |key: &str, value: Node| {
        let is_name = || {
            key.ends_with("Environment")
                && value.scalar().is_some()
                && provider_calls::is_identifying(exchange.service, &names::noun(key))
        };
        key != "omitted" && (!may_hold_secret(key) || is_name())
    };
    for (key, inner) in node.fields().filter(|(key, value)| is_readable(key, *value)) {
        // In `tableInput.name` and `rule.name`, the outer key says what is named.
        let own_noun = names::noun(key);
        let noun = if own_noun.is_empty() { outer } else { &own_noun };
        let is_id = names::noun_of_id(key).is_some();
        for element in inner.elements() {
            let text = element
                .scalar()
                .filter(|_| element.field("key").or(element.field("name")).is_none());
            let Some(text) = text else {
                if depth < MAX_DEPTH && !own_noun.contains("tag") || own_noun == "stage" {
                    // EC2 wraps each id of a list in an object, which is not really a level.
                    let is_wrapper =
                        element.fields().count() == 1 && inner.field("items").is_some();
                    let noun = own_noun.trim_end_matches("input");
                    collect(exchange, element, noun, depth + usize::from(!is_wrapper), found);
                }
                continue;
            };
            // A URL may contain a token, and only queues are identified by URL.
            let is_usable = !text.contains("://") || noun == "queue";
            let has_form =
                text.starts_with("arn:") || looks_like_ec2_id(&text) && exchange.service == "ec2";
            if is_usable
                && (is_id || has_form || provider_calls::is_identifying(exchange.service, noun))
            {
                found.extend(identifier(exchange, noun, &text, depth == 0));
            }
        }
    }
}

fn identifier(
    exchange: &Exchange,
    noun: &str,
    text: &str,
    is_parameter: bool,
) -> Option<Identifier> {
    if text.is_empty()
        || text.len() > MAX_LENGTH
        || is_masked(text)
        || ["request", "revision"].contains(&noun)
    {
        return None;
    }
    let (value, kind) = match Arn::parse(text) {
        Some(arn) => {
            let is_elsewhere = !["", "aws", exchange.account].contains(&arn.account)
                && !exchange.account.is_empty();
            let is_reference = arn.service != exchange.service || is_elsewhere;
            if is_reference && !provider_calls::is_identifying(exchange.service, noun) {
                return None;
            }
            let name = arn.name();
            // Another account may have an object of the same name.
            (name.id, Some(if is_elsewhere { "elsewhere".into() } else { name.kind }))
        }
        None if noun == "queue" => (names::name("sqs:queue", text).id, None),
        // An ARN has a path without its first slash.
        None if noun == "setting" => (text.trim_start_matches('/').into(), None),
        None if noun == "hostedzone" => (names::name("route53:hostedzone", text).id, None),
        None => (
            text.into(),
            (exchange.service == "ec2" && looks_like_ec2_id(text)).then(|| "ec2".into()),
        ),
    };
    Some(Identifier { noun: noun.into(), value, kind, is_parameter })
}
