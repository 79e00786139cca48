//! Tells whether a change to a block stays within what `ignore_changes` covers of it.

use serde::{Deserialize, Serialize};
use wildmatch::WildMatchPattern;

use super::{PropertyValue, Reason};

/// Stands for an ignored value. These are private-use characters, so no real value has them.
const WILDCARD: char = '\u{E000}';
type Word = WildMatchPattern<WILDCARD, '\u{E001}'>;

/// A block's one-line summary, with a wildcard for each ignored value. With
/// `ignore_changes = [default_action[0].target_group_arn]`, a listener's is `forward *`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct IgnoredPart(String);

impl IgnoredPart {
    pub fn new(summary: &str, is_ignored_value: impl Fn(char) -> bool) -> Self {
        Self(summary.replace(is_ignored_value, &WILDCARD.to_string()))
    }

    /// Why a plan does not revert the change from `expected` to `actual`, or might not. Returns
    /// `None` if something that is not ignored has changed, so that the plan does revert it.
    pub fn excuse(&self, expected: &PropertyValue, actual: &PropertyValue) -> Option<Reason> {
        let texts = [expected, actual].map(|value| match value {
            PropertyValue::Present { value, .. } => value.text(),
            _ => None,
        });
        let [Some(expected), Some(actual)] = texts else { return Some(Reason::PartlyIgnored) };
        if self.fits(expected) && self.fits(actual) {
            return Some(Reason::IgnoreChanges);
        }
        // A fixed word, such as `forward`, is not ignored. If one value has them all and the other
        // does not, something else has changed. Either may be the one, because the pattern comes
        // from the state, and a refresh may have copied the new value into it.
        let has_fixed_words = |summary| self.unexplained(summary).is_some();
        (has_fixed_words(expected) == has_fixed_words(actual)).then_some(Reason::PartlyIgnored)
    }

    /// Whether the summary differs from the pattern only in ignored values.
    pub fn fits(&self, summary: &str) -> bool {
        let mut open: Vec<_> = words(&self.0).filter(|word| word.contains(WILDCARD)).collect();
        let mut take_match = |word: &str| {
            // A wildcard stands for a value, and not for a whole `name=value`.
            let matches = |pattern: &&str| {
                pattern.contains('=') == word.contains('=') && Word::new(pattern).matches(word)
            };
            open.iter().position(matches).map(|position| open.remove(position)).is_some()
        };
        self.unexplained(summary).is_some_and(|words| words.into_iter().all(&mut take_match))
    }

    /// The words of the summary besides the pattern's fixed ones, or `None` if it lacks one of
    /// those.
    fn unexplained<'a>(&self, summary: &'a str) -> Option<Vec<&'a str>> {
        let mut left: Vec<_> = words(summary).collect();
        for fixed in words(&self.0).filter(|word| !word.contains(WILDCARD)) {
            left.remove(left.iter().position(|word| *word == fixed)?);
        }
        Some(left)
    }
}

fn words(summary: &str) -> impl Iterator<Item = &str> {
    summary.split([' ', ';', ',']).filter(|word| !word.is_empty())
}
