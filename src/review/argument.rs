//! Predicts what an apply does to an argument that the provider read, from the plan's own values.

use serde_json::Value as Json;

use super::effect::EffectReason;
use super::predict::Predictor;
use crate::model::{ArgumentPath, Role, Status, Verdict};

impl Predictor<'_> {
    pub(super) fn predict_argument(&self, argument: &ArgumentPath) -> EffectReason {
        let declaration = self.before.iter().find(|declaration| match &argument.resource {
            Some(address) => declaration.owner.address == *address,
            None => declaration.role != Role::Separate,
        });
        let Some(planned) = declaration.and_then(|declaration| self.index.change_to(declaration))
        else {
            return self.predict_hidden_value();
        };
        if let Some(destruction) = self.destruction() {
            return destruction;
        }
        let path: Vec<_> = argument.path.split('.').collect();
        let differs =
            |before: &Json, after: &Json| values_at(before, &path) != values_at(after, &path);
        let drift = self.index.drift.get(&planned.address);
        let finding = self.details.finding;
        let was_refreshed = finding.status == Status::Absorbed
            || drift.is_some_and(|drift| differs(&drift.change.before, &drift.change.after));
        match finding.plan {
            _ if planned.is_unknown(argument.top()) && finding.plan == Verdict::Reverts => {
                EffectReason::OverwrittenWithUnknown
            }
            _ if differs(&planned.change.before, &planned.change.after)
                && !planned.is_unknown(argument.top()) =>
            {
                EffectReason::Overwritten
            }
            Verdict::Blind => EffectReason::Unowned,
            Verdict::Ignored => EffectReason::Ignored,
            _ if !was_refreshed => EffectReason::NotSeen,
            Verdict::Reverts => EffectReason::InCode,
            Verdict::Unknown => EffectReason::InCodeOrIgnored,
        }
    }
}

/// What is set at a path in all the blocks on the way, in no particular order.
fn values_at(json: &Json, path: &[&str]) -> Vec<String> {
    let mut values = match (json, path.split_first()) {
        (Json::Array(all), _) => all.iter().flat_map(|element| values_at(element, path)).collect(),
        (Json::Object(entries), Some((step, rest))) => match entries.get(*step) {
            Some(inner) => values_at(inner, rest),
            // A map's key may have dots in it.
            None => {
                entries.get(&path.join(".")).map(|inner| values_at(inner, &[])).unwrap_or_default()
            }
        },
        (Json::Null, _) | (_, Some(_)) => Vec::new(),
        (value, None) => Vec::from_iter((value != "").then(|| value.to_string())),
    };
    values.sort();
    values
}
