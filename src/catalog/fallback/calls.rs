//! Which object an uncatalogued call is about.
//!
//! A name means an object only together with a kind, since a job and a crawler may share one. The
//! kind is told from the words of the call and of its keys, and the guesses are tried in order.

use super::subjects::{Key, keys};
use super::{stem, words};
use crate::catalog::Exchange;
use crate::catalog::names::{self, Arn, THE_ACCOUNTS, squash};
use crate::catalog::node::Node;
use crate::model::{Change, Op, ResourceId};

/// Objects whose configuration includes the things inside them: a new access key changes its user,
/// while a new service merely runs in its cluster.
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

struct Call<'a> {
    service: &'a str,
    /// What the call's name speaks of, and that without its first word: `dbsubnetgroup`, `subnetgroup`.
    nouns: [String; 2],
    keys: Vec<Key>,
}

pub fn decode(exchange: &Exchange) -> Option<Vec<Change>> {
    let Exchange { service, event, request, response, .. } = *exchange;
    let mut words = words(event.trim_end_matches("WithTags"));
    // `RestoreDBInstanceFromDBSnapshot` makes an instance.
    if event.starts_with("Restore") {
        words.truncate(
            words.iter().position(|it| it == "from" || it == "to").unwrap_or(words.len()),
        );
    }
    let noun = |skip: usize| stem(&words.get(skip..).unwrap_or_default().concat()).to_owned();
    let mut call = Call { service, nouns: [noun(1), noun(2)], keys: Vec::new() };
    let is_omitted = request.field("omitted").is_some();
    call.keys = call.keys_in(if is_omitted { response } else { request });
    // Deleting a version leaves the object.
    let is_partial =
        request.fields().any(|(key, _)| key.ends_with("Version") || key == "qualifier");

    match words.first()?.as_str() {
        _ if is_omitted && call.keys.is_empty() => None,
        "create" | "restore" | "request" | "purchase" => Some(call.create(&call.keys_in(response))),
        "delete" | "deregister" if !is_partial => Some(call.edit(&Op::Delete)),
        // It is also how Terraform makes some objects anew after a deletion.
        "put" if (exchange.by_terraform)() => {
            Some([call.edit(&Op::Ensure), call.edit(&TOUCH)].concat())
        }
        _ => Some(call.edit(&TOUCH)),
    }
}

impl Call<'_> {
    /// The keys at the top, and those inside a wrapper such as `configRule` or `databaseInput`.
    fn keys_in(&self, node: Node) -> Vec<Key> {
        let wraps = |key: &str| stem(&squash(key)).trim_end_matches("input") == self.nouns[0];
        let wrappers = node.fields().filter(|(key, _)| wraps(key)).flat_map(|it| it.1.elements());
        let inner = wrappers.flat_map(|inner| keys(inner, Some(self.service)));
        let inner: Vec<_> = inner.filter(|key| self.is_subject(key)).collect();
        keys(node, Some(self.service)).into_iter().chain(inner).collect()
    }

    /// Whether the key names the very thing that the call's name does.
    fn is_subject(&self, key: &Key) -> bool {
        self.nouns[0].ends_with(stem(&key.noun))
    }

    fn is_container(&self, key: &Key) -> bool {
        CONTAINERS.iter().any(|it| it.split_once(':') == Some((self.service, &key.noun)))
    }

    fn create(&self, answered: &[Key]) -> Vec<Change> {
        let own = answered.iter().chain(&self.keys).filter(|key| self.is_subject(key));
        let mut own: Vec<_> = own.flat_map(|key| Some((key, key.values.first()?))).collect();
        // A later call will most likely name it by its id.
        own.sort_by_key(|(_, value)| value.starts_with("arn:"));
        let names = own.into_iter().flat_map(|(key, value)| self.as_subject(key, value));
        let made = names.map(|name| Change::new(&name, Op::Ensure));

        let containers =
            self.keys.iter().filter(|key| self.is_container(key) && !self.is_subject(key));
        let touches = containers.flat_map(|key| self.as_itself(key, &key.values[0]));
        Change::first_known(made.chain(touches.map(|it| Change::new(&it, TOUCH))))
            .into_iter()
            .collect()
    }

    /// `op` is what happens to the thing that the call's name speaks of. Anything else is touched.
    fn edit(&self, op: &Op) -> Vec<Change> {
        // `UpdateUserPoolClient` is about `clientId`, and less so about `userPoolId`.
        let fit = |key: &Key| {
            let noun = stem(&key.noun);
            self.nouns[0].rfind(noun).map(|at| (at + noun.len(), noun.len()))
        };
        let mut ranked: Vec<_> = self.keys.iter().collect();
        ranked.sort_by_key(|key| std::cmp::Reverse((fit(key), self.is_container(key))));
        let Some(best) = ranked.first().copied() else {
            let name = names::name(&format!("{}:{}", self.service, self.nouns[0]), THE_ACCOUNTS);
            return vec![Change::new(&name, op.clone())];
        };
        ranked.retain(|key| fit(best).is_none() || fit(key).is_some() || self.is_container(key));

        let guesses = |key: &Key, value: &str| {
            // The thing may be a resource of its own that goes by its parent's id, as a policy does.
            let as_subject = match Arn::parse(value) {
                _ if self.is_subject(key) => self.as_subject(key, value),
                arn => key.names(
                    self.service,
                    &[&self.nouns[0]],
                    &arn.map_or(value.into(), |it| it.name().id),
                ),
            };
            let as_subject = as_subject.into_iter().map(|name| Change::new(&name, op.clone()));
            let as_itself =
                self.as_itself(key, value).into_iter().map(|name| Change::new(&name, TOUCH));
            as_subject.chain(as_itself).collect::<Vec<_>>()
        };
        let others = || ranked.iter().skip(1).flat_map(|key| guesses(key, &key.values[0]));
        let change =
            |value: &String| Change::first_known(guesses(best, value).into_iter().chain(others()));
        best.values.iter().filter_map(change).collect()
    }

    fn as_subject(&self, key: &Key, value: &str) -> Vec<ResourceId> {
        let nouns = [self.nouns[0].as_str(), &self.nouns[1]];
        match Arn::parse(value).map(|arn| arn.name()) {
            Some(name) => [key.names(self.service, &nouns[..1], &name.id), vec![name]].concat(),
            None => self.names(key, &nouns, value),
        }
    }

    /// A name that is unique only inside its parent is known as `PARENT/NAME`.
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

    /// With a bare `name`, `UpdateCrawlerSchedule` is about a crawler, which its name begins with.
    fn as_itself(&self, key: &Key, value: &str) -> Vec<ResourceId> {
        let whole = &self.nouns[0];
        let first_word = whole.strip_suffix(&self.nouns[1]).unwrap_or(whole);
        let noun = if key.noun.is_empty() { first_word } else { stem(&key.noun) };
        self.names(key, &[noun, noun.trim_start_matches("db").trim_start_matches("cache")], value)
    }
}
