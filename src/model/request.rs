//! A write that has no row in the catalogue. Its new values are not known, but its request says
//! which resources it is about, and something of what it does.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{ResourceId, Severity};

/// A call that has not been matched with a resource in a state yet.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct UnmatchedCall {
    /// What the call does to the object that it is named after, if no state has that object.
    pub lifecycle: Option<Lifecycle>,
    /// The service as ARNs spell it, such as `glue`.
    pub service: String,
    /// The API's name for the call, such as `UpdateJob`.
    pub event: String,
    /// The ids, names and ARNs in the record.
    pub identifiers: Vec<Identifier>,
    /// The types of the account-wide settings that the provider writes with this call.
    pub settings: Vec<String>,
    /// The call runs something or handles data, as `CreatePartition` does. It matters only to a
    /// resource that the provider itself writes with it.
    pub is_routine: bool,
    pub parameters: Parameters,
}

/// Whether a call brings an object into being, or ends it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Lifecycle {
    Creates,
    Deletes,
}

/// An id, a name or an ARN in a record.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Identifier {
    /// What its key says that it names: `loggroup` for `logGroupName`. It is empty for `name`.
    pub noun: String,
    /// The id or name. An ARN is reduced to the id in it.
    pub value: String,
    /// The kind of object, if the value shows it, as an ARN or an EC2 id does.
    pub kind: Option<String>,
    /// It is a parameter at the top of the request, and not nested or from the response.
    pub is_parameter: bool,
}

/// What can safely be shown of a request.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub struct Parameters {
    /// The ids, ARNs, ranges, flags, numbers and enums, by dotted path.
    pub shown: Vec<(String, String)>,
    /// The paths of all other values. They may be secret, so they are only named.
    pub named: Vec<String>,
    /// The severity of what the values mean, if they open access or switch off a defence.
    pub risk: Option<Severity>,
    /// One of the values is a password or the like, which no read can show to be unchanged.
    pub sets_secret: bool,
}

/// A write to a known object, whose effect on that object is not known.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub struct WriteDetails {
    /// Set if the call is really about something in the object that no state declares.
    pub child: Option<Child>,
    pub parameters: Parameters,
    /// Other objects that the call may have changed. They are read too, but get no `touched`
    /// finding.
    pub related: Vec<ResourceId>,
    /// The call may have changed more objects than `related` can list.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_more_related: bool,
    /// If there are any, the call's only unknown parameters were these empty lists. Consoles send
    /// such blanks, so it counts only if the state has something in one of them.
    pub cleared: Vec<String>,
}

/// Something in a managed object that could be a Terraform resource but is not, such as an access
/// key that was made by hand.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Child {
    /// The call removes it. This field is first so that, within one second, it is made first.
    pub is_removed: bool,
    /// The type that would declare it, such as `aws_iam_access_key`.
    pub kind: String,
    /// Its id within the parent. It is empty if the parent has only one, or the record omits it.
    pub id: String,
}

impl UnmatchedCall {
    /// The ids to look up in the index.
    pub fn names(&self) -> impl Iterator<Item = ResourceId> {
        let values = self.identifiers.iter().map(|identifier| &identifier.value);
        values.chain(&self.settings).map(ResourceId::any)
    }
}

impl Parameters {
    /// Stops showing the values that may be those of these attributes, such as `kms_key_id`.
    pub fn hide(&mut self, attributes: &[&String]) {
        let is_hidden = |(path, _): &mut (String, String)| {
            attributes.iter().any(|attribute| path.split('.').any(|key| is_about(key, attribute)))
        };
        self.named.extend(self.shown.extract_if(.., is_hidden).map(|(path, _)| path));
    }
}

/// Whether a request's key seems to set an attribute, as `placementStrategy` does
/// `ordered_placement_strategy`. Either may be the longer, or in the plural.
pub fn is_about(key: &str, attribute: &str) -> bool {
    let [key, attribute] = [key, attribute].map(|name| {
        name.to_lowercase()
            .replace(['_', '-'], "")
            .replace("ies", "y")
            .trim_end_matches('s')
            .to_owned()
    });
    attribute.ends_with(&key) || key.ends_with(&attribute)
}

impl WriteDetails {
    /// The undeclared child that the call makes or edits.
    pub fn live_child(&self) -> Option<&Child> {
        self.child.as_ref().filter(|child| !child.is_removed)
    }
}

/// Such as `retentionPeriodHours=168; also description`.
impl fmt::Display for Parameters {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown: Vec<_> =
            self.shown.iter().map(|(path, text)| format!("{path}={text}")).collect();
        match (shown.join(" "), self.named.join(", ")) {
            (shown, named) if named.is_empty() => f.write_str(&shown),
            (shown, named) if shown.is_empty() => f.write_str(&named),
            (shown, named) => write!(f, "{shown}; also {named}"),
        }
    }
}

/// Such as `aws_kms_grant 0c23 (granteePrincipal=arn:aws:iam::111122223333:root)`.
impl fmt::Display for WriteDetails {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parameters = self.parameters.to_string();
        let Some(Child { kind, id, .. }) = self.live_child() else {
            return f.write_str(&parameters);
        };
        f.write_str(format!("{kind} {id}").trim_end())?;
        if parameters.is_empty() { Ok(()) } else { write!(f, " ({parameters})") }
    }
}
