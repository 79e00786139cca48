//! Guesses which object a call is about, for services other than EC2.
//!
//! A name identifies an object only together with a kind, since a Glue job and a crawler may share
//! one. The kind is guessed from the words in the event's name and in the request's keys. The
//! guesses are listed in order, and the first that a state has is used.
//!
//! A call's *subject* is the thing in its name. The subject of `UpdateUserPoolClient` is a user
//! pool client, although the request also names the pool.

use super::subjects::{Key, keys};
use super::{stem, words};
use crate::catalog::Exchange;
use crate::catalog::names::{self, ACCOUNT_WIDE, Arn, squash};
use crate::catalog::node::Node;
use crate::model::{Change, Op, ResourceId};

/// Kinds whose configuration includes the things inside them. A new access key changes its IAM
/// user, whereas a new ECS service merely runs in its cluster.
#[rustfmt::skip]
const CONTAINERS: [&str; 30] = [
    "apigateway:api", "apigateway:restapi", "appsync:api", "autoscaling:autoscalinggroup",
    "backup:backupplan", "backup:backupvault", "cloudfront:distribution", "cognito-idp:userpool",
    "dynamodb:table", "ecr:repository", "eks:cluster", "elasticfilesystem:filesystem",
    "elasticloadbalancing:listener", "elasticloadbalancing:loadbalancer", "events:eventbus",
    "guardduty:detector", "iam:group", "iam:role", "iam:user", "kinesis:stream", "kms:key",
    "lambda:function", "logs:loggroup", "route53:hostedzone", "s3:bucket", "secretsmanager:secret",
    "sns:topic", "sqs:queue", "sso:permissionset", "transfer:server",
];

const TOUCH: Op = Op::Touch { attribute: None };

/// What a call's name and request say about its subject.
struct Call<'a> {
    service: &'a str,
    /// The subject, with and without its first word: `dbsubnetgroup` and `subnetgroup`.
    nouns: [String; 2],
    keys: Vec<Key>,
}

/// Returns `None` if the request was too large to log, and the response names no object either.
pub fn decode(exchange: &Exchange) -> Option<Vec<Change>> {
    let Exchange { service, event, request, response, .. } = *exchange;
    let mut words = words(event.trim_end_matches("WithTags"));
    // The subject of `RestoreDBInstanceFromDBSnapshot` is the instance.
    if event.starts_with("Restore") {
        words.truncate(
            words.iter().position(|word| word == "from" || word == "to").unwrap_or(words.len()),
        );
    }
    let noun = |skip: usize| stem(&words.get(skip..).unwrap_or_default().concat()).to_owned();
    let mut call = Call { service, nouns: [noun(1), noun(2)], keys: Vec::new() };
    let is_omitted = request.field("omitted").is_some();
    call.keys = call.keys_in(if is_omitted { response } else { request });
    // Deleting one version of an object does not delete the object.
    let is_partial =
        request.fields().any(|(key, _)| key.ends_with("Version") || key == "qualifier");

    match words.first()?.as_str() {
        _ if is_omitted && call.keys.is_empty() => None,
        "create" | "restore" | "request" | "purchase" => Some(call.create(&call.keys_in(response))),
        "delete" | "deregister" if !is_partial => Some(call.edit(&Op::Delete)),
        // Terraform also uses `Put` calls to recreate some objects after they were deleted.
        "put" if (exchange.by_terraform)() => {
            Some([call.edit(&Op::Ensure), call.edit(&TOUCH)].concat())
        }
        _ => Some(call.edit(&TOUCH)),
    }
}

impl Call<'_> {
    /// The keys at the top level, and the subject's keys inside a wrapper such as `configRule` or
    /// `databaseInput`.
    fn keys_in(&self, node: Node) -> Vec<Key> {
        let wraps = |key: &str| stem(&squash(key)).trim_end_matches("input") == self.nouns[0];
        let wrappers =
            node.fields().filter(|(key, _)| wraps(key)).flat_map(|(_, wrapper)| wrapper.elements());
        let inner = wrappers.flat_map(|inner| keys(inner, Some(self.service)));
        let inner: Vec<_> = inner.filter(|key| self.is_subject(key)).collect();
        keys(node, Some(self.service)).into_iter().chain(inner).collect()
    }

    /// Whether the key names the call's subject.
    fn is_subject(&self, key: &Key) -> bool {
        self.nouns[0].ends_with(stem(&key.noun))
    }

    fn is_container(&self, key: &Key) -> bool {
        CONTAINERS.iter().any(|kind| kind.split_once(':') == Some((self.service, &key.noun)))
    }

    /// The change for a call that creates its subject or, failing that, touches the subject's
    /// container.
    fn create(&self, response_keys: &[Key]) -> Vec<Change> {
        let subjects = response_keys.iter().chain(&self.keys).filter(|key| self.is_subject(key));
        let mut subjects: Vec<_> =
            subjects.flat_map(|key| Some((key, key.values.first()?))).collect();
        // Put ids before ARNs, because a later call will most likely use the id.
        subjects.sort_by_key(|(_, value)| value.starts_with("arn:"));
        let names = subjects.into_iter().flat_map(|(key, value)| self.as_subject(key, value));
        let created = names.map(|name| Change::new(&name, Op::Ensure));

        let containers =
            self.keys.iter().filter(|key| self.is_container(key) && !self.is_subject(key));
        let touches = containers.flat_map(|key| self.as_key_kind(key, &key.values[0]));
        Change::first_known(created.chain(touches.map(|name| Change::new(&name, TOUCH))))
            .into_iter()
            .collect()
    }

    /// The changes for a call on an existing object. `op` applies if the guess is the call's
    /// subject, and any other guess is only touched.
    fn edit(&self, op: &Op) -> Vec<Change> {
        // A key fits better the later its noun ends in the subject. `UpdateUserPoolClient` is about
        // `clientId`, and less so about `userPoolId`.
        let fit = |key: &Key| {
            let noun = stem(&key.noun);
            self.nouns[0].rfind(noun).map(|start| (start + noun.len(), noun.len()))
        };
        let mut ranked: Vec<_> = self.keys.iter().collect();
        ranked.sort_by_key(|key| std::cmp::Reverse((fit(key), self.is_container(key))));
        // A call that names nothing is about an account-wide setting.
        let Some(best) = ranked.first().copied() else {
            let name = names::name(&format!("{}:{}", self.service, self.nouns[0]), ACCOUNT_WIDE);
            return vec![Change::new(&name, op.clone())];
        };
        ranked.retain(|key| fit(best).is_none() || fit(key).is_some() || self.is_container(key));

        let guesses = |key: &Key, value: &str| {
            // The subject may be a resource of its own that uses its parent's id, as a policy does.
            let as_subject = match Arn::parse(value) {
                _ if self.is_subject(key) => self.as_subject(key, value),
                arn => key.names(
                    self.service,
                    &[&self.nouns[0]],
                    &arn.map_or(value.into(), |arn| arn.name().id),
                ),
            };
            let as_subject = as_subject.into_iter().map(|name| Change::new(&name, op.clone()));
            let as_key_kind =
                self.as_key_kind(key, value).into_iter().map(|name| Change::new(&name, TOUCH));
            as_subject.chain(as_key_kind).collect::<Vec<_>>()
        };
        let others = || ranked.iter().skip(1).flat_map(|key| guesses(key, &key.values[0]));
        let change =
            |value: &String| Change::first_known(guesses(best, value).into_iter().chain(others()));
        best.values.iter().filter_map(change).collect()
    }

    /// The possible names of `value`, taken as an object of the subject's kind.
    fn as_subject(&self, key: &Key, value: &str) -> Vec<ResourceId> {
        let nouns = [self.nouns[0].as_str(), &self.nouns[1]];
        match Arn::parse(value).map(|arn| arn.name()) {
            Some(name) => [key.names(self.service, &nouns[..1], &name.id), vec![name]].concat(),
            None => self.names(key, &nouns, value),
        }
    }

    /// The possible names of `value`, as an object of any of these kinds. They include
    /// `PARENT/NAME`, for a name that is unique only inside its parent.
    fn names(&self, key: &Key, nouns: &[&str], value: &str) -> Vec<ResourceId> {
        let is_parent = |other: &&Key| {
            other.noun != key.noun && !self.is_subject(other) && !self.is_container(key)
        };
        let parents = self.keys.iter().filter(is_parent);
        let inside =
            parents.map(|parent| format!("{}/{value}", names::name("", &parent.values[0]).id));
        [value.into()]
            .into_iter()
            .chain(inside)
            .flat_map(|id| key.names(self.service, nouns, &id))
            .collect()
    }

    /// The possible names of `value`, taken as an object of the kind in its key.
    ///
    /// A bare `name` has no kind, so the subject's first word is used: in `UpdateCrawlerSchedule`,
    /// it names a crawler.
    fn as_key_kind(&self, key: &Key, value: &str) -> Vec<ResourceId> {
        let subject = &self.nouns[0];
        let first_word = subject.strip_suffix(&self.nouns[1]).unwrap_or(subject);
        let noun = if key.noun.is_empty() { first_word } else { stem(&key.noun) };
        self.names(key, &[noun, noun.trim_start_matches("db").trim_start_matches("cache")], value)
    }
}
