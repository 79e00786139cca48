//! Rates a value of any resource type by what it means: a policy opened to anyone, a range opened
//! to the world, or a defence switched off.
//!
//! A path is a list of names in snake case, such as `encryption_at_rest` and `enabled`.

use crate::model::Severity::{self, Critical, High, Low};
use crate::model::{Peer, Policy, Widening};

/// A setting is a defence if its path has a word that starts with one of these.
#[rustfmt::skip]
const DEFENCES: [&str; 23] = [
    "encrypt", "kms", "sse", "tls", "ssl", "https", "log", "audit", "trail", "protect", "backup",
    "versioning", "mfa", "auth", "validat", "rotat", "scan", "waf", "firewall", "secur",
    "restrict", "enforce", "require",
];

/// The last words of a setting that switches something on or off.
#[rustfmt::skip]
const SWITCHES: [&str; 9] =
    ["enabled", "enable", "status", "state", "mode", "type", "configuration", "protection", "policy"];

/// The values that mean "off".
const OFF: [&str; 8] =
    ["false", "disabled", "disable", "inactive", "none", "off", "suspended", "plaintext"];

/// The words with which a setting's name says the opposite, as in `disable_logging`.
const NEGATIONS: [&str; 6] = ["disable", "disabled", "skip", "bypass", "insecure", "unencrypted"];

/// A range under one of these words is where traffic goes, and lets no one in.
const OUTBOUND: [&str; 4] = ["egress", "destination", "route", "outbound"];

/// Rates a change from `old` to `new`, where an absent value is empty. Returns `None` if the usual
/// severity applies.
pub fn of_change(path: &[String], old: &str, new: &str) -> Option<Severity> {
    let name = Name::of(path);
    if ["description", "comment"].contains(&name.last_word()) {
        return Some(Low);
    }
    let is_defence_lost = name.is_defence()
        && !name.is_negated()
        && !is_off(old)
        && !old.is_empty()
        && (is_off(new) || new.is_empty());
    let is_given_away =
        name.has(&["principal", "grant", "permission", "share", "account", "allow", "trust"])
            && !new.is_empty();
    // A password's least length, or how long backups and logs are kept.
    let is_lowered =
        old.parse::<u64>().ok().zip(new.parse::<u64>().ok()).is_some_and(|(old, new)| new < old);
    let is_weakened = is_lowered
        && (name.has(&["password"]) && name.has(&["minimum"])
            || name.is_defence() && name.has(&["retention"]));
    opens(&name, old, new)
        .or((is_defence_lost || is_weakened || is_given_away && name.lists_who()).then_some(High))
}

/// Rates a value in a request. A request also repeats what it does not change, and its old values
/// are not known. So only a value that is risky in itself counts.
pub fn of_request(path: &[String], value: &str) -> Option<Severity> {
    let name = Name::of(path);
    // Removing a range or a principal lets no one in.
    if name.has(&["remove"]) {
        return None;
    }
    let is_switch = SWITCHES.contains(&name.last_word()) || value == "false";
    let is_defence_off = name.is_defence() && !name.is_negated() && is_switch && is_off(value);
    let is_granted = name.has(&["grantee"]) || name.has(&["account"]) && name.has(&["add"]);
    // Any policy is wider than none, so only one that is open to anyone stands out.
    let opened =
        opens(&name, "", value).filter(|severity| *severity == Critical || policy(value).is_none());
    opened.or((is_defence_off || is_granted).then_some(High))
}

/// Rates a call by the words of its name, as in `StopStreamEncryption`.
pub fn of_call(words: &[String]) -> Option<Severity> {
    let (verb, noun) = words.split_first()?;
    (["stop", "disable"].contains(&verb.as_str()) && Name::of(noun).is_defence()).then_some(High)
}

/// Rates a value that lets more callers or addresses in than before.
fn opens(name: &Name, old: &str, new: &str) -> Option<Severity> {
    if policy(old).or(policy(new)).is_some() {
        let widening = policy(new).unwrap_or_default().widens(&policy(old).unwrap_or_default())?;
        return Some(if widening == Widening::Some { High } else { Critical });
    } else if Peer::parse(new).is_world() && !Peer::parse(old).is_world() {
        return Some(if name.has(&OUTBOUND) { High } else { Critical });
    }
    let is_on = ["true", "enabled"].contains(&new.to_lowercase().as_str());
    let is_anyone = ["*", "all"].contains(&new.to_lowercase().as_str());
    let is_public = name.last.iter().any(|word| word.starts_with("public"))
        && !name.has(&["block", "restrict", "ignore"]);
    if is_on && is_public {
        Some(if name.has(&["ip"]) { High } else { Critical })
    } else if is_anyone && name.has(&["principal", "grantee", "account"])
        || new == "NONE"
            && name
                .last
                .first()
                .is_some_and(|word| ["authorization", "auth"].contains(&word.as_str()))
    {
        Some(Critical)
    } else {
        let allows_any_origin = new == "*" && name.has(&["origin"]);
        let allows_strangers = is_on && name.has(&["unauthenticated", "anonymous"]);
        (allows_any_origin || allows_strangers || is_on && name.is_negated() && name.is_defence())
            .then_some(High)
    }
}

fn policy(text: &str) -> Option<Policy> {
    let policy = text.trim_start().starts_with('{').then(|| Policy::parse(&text.into()));
    policy.flatten().filter(|policy| !policy.statements.is_empty())
}

/// Whether the value switches something off.
pub fn is_off(value: &str) -> bool {
    OFF.contains(&value.to_lowercase().as_str())
}

/// The words of a path.
struct Name {
    all: Vec<String>,
    /// Those of its last step.
    last: Vec<String>,
}

impl Name {
    fn of(path: &[String]) -> Self {
        let words = |steps: &[String]| {
            steps.iter().flat_map(|step| step.split('_')).map(Into::into).collect()
        };
        Self { all: words(path), last: words(&path[path.len().saturating_sub(1)..]) }
    }

    fn last_word(&self) -> &str {
        self.last.last().map_or("", String::as_str)
    }

    /// Whether some word starts with one of these.
    fn has(&self, starts: &[&str]) -> bool {
        self.all.iter().any(|word| starts.iter().any(|start| word.starts_with(start)))
    }

    fn is_defence(&self) -> bool {
        let is_other = |word: &String| {
            ["login", "logout", "logo", "logical", "author"].contains(&word.as_str())
        };
        let mut words = self.all.iter().filter(|word| !is_other(word));
        // `block_public_acls` is one, but `cidr_blocks` and `root_block_device` are not.
        self.has(&["block"]) && self.has(&["public"])
            || words.any(|word| {
                word == "unencrypted"
                    || word == "insecure"
                    || DEFENCES.iter().any(|start| word.starts_with(start))
            })
    }

    fn is_negated(&self) -> bool {
        self.last.iter().any(|word| NEGATIONS.contains(&word.as_str()))
    }

    /// Whether the setting lists accounts or principals.
    fn lists_who(&self) -> bool {
        ["ids", "principals", "principal", "accounts", "grantee"].contains(&self.last_word())
    }
}
