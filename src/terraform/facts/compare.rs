//! Compares two sets of source facts, of which one may know more than the other.

use super::{Argument, Code, Provider, SourceFacts};
use crate::terraform::address::Address;

impl SourceFacts {
    /// Whether these facts and `other` cannot both be true of one code. Facts that were written
    /// with a plan know more than those without, and that is no contradiction.
    pub fn contradicts(&self, other: &Self) -> bool {
        let provider_differs = |(name, ours): (_, &Provider)| {
            other.providers.get(name).is_some_and(|theirs| ours.contradicts(theirs))
        };
        self.has_what_is_not_in(other)
            || other.has_what_is_not_in(self)
            || self.providers.iter().any(provider_differs)
    }

    fn has_what_is_not_in(&self, other: &Self) -> bool {
        self.resources.values().any(|variants| {
            let addresses = || {
                variants.iter().flat_map(|variant| {
                    variant.addresses.iter().map(move |address| (address, &variant.code))
                })
            };
            // With a wildcard, which instances there are is not certain.
            let are_certain = addresses().all(|(address, _)| address.wildcards() == 0);
            let differs = |(address, ours): (&Address, &Code)| match other.code(address) {
                Some(theirs) => ours.has_what_is_not_in(theirs),
                None => are_certain && other.lacks(address),
            };
            addresses().any(differs)
        })
    }
}

impl Code {
    fn has_what_is_not_in(&self, other: &Self) -> bool {
        let differs = |(path, ours): (&String, &Argument)| match other.arguments.get(path) {
            Some(theirs) => ours.contradicts(theirs),
            // Nothing is recorded inside a block or map that is not known.
            None => !ours.maybe && !path.contains('.'),
        };
        self.ignore_changes != other.ignore_changes || self.arguments.iter().any(differs)
    }
}

impl Argument {
    fn contradicts(&self, other: &Self) -> bool {
        let is_certain =
            |argument: &Self| argument.value.is_some() && !argument.maybe && !argument.partial;
        is_certain(self) && is_certain(other) && self.value != other.value
    }
}

impl Provider {
    fn contradicts(&self, other: &Self) -> bool {
        let are_certain = !self.ignore_tags.partial && !other.ignore_tags.partial;
        let default_tags_differ = match (&self.default_tags, &other.default_tags) {
            (Some(ours), Some(theirs)) => ours.contradicts(theirs),
            (Some(only), None) | (None, Some(only)) => !only.maybe,
            (None, None) => false,
        };
        default_tags_differ || are_certain && self.ignore_tags != other.ignore_tags
    }
}
