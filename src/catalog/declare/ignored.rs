//! Applies `ignore_changes`, which may name a whole argument, a key of a map, or something inside a
//! block.

use serde_json::Value as Json;

use super::Declarer;
use crate::catalog::schema;
use crate::model::{IgnoredPart, KeyPattern, Reason, Set, Verdict};
use crate::terraform::facts::list_index;

/// The first of the private-use characters that stand in for ignored values. Each value gets its
/// own, because readers drop duplicates.
const FIRST_MARKER: u32 = 0xF_0000;

impl Declarer<'_> {
    /// Whether `ignore_changes` covers the path, or a block or map that contains it. Only
    /// `ignore_changes = all` covers the empty path.
    pub fn ignores(&self, path: &[&str]) -> bool {
        self.ignored_within(path).any(|inside| match inside {
            [] => true,
            // `default_action[0]` is all of `default_action`, if that has just one block.
            [only] if only == "[0]" => self.resource.get(&path.join(".")).get(1).is_none(),
            _ => false,
        })
    }

    /// Whether `ignore_changes` covers something inside the argument at `path`.
    pub fn ignores_part_of(&self, path: &[&str]) -> bool {
        self.ignored_within(path).next().is_some()
    }

    /// The keys of the map at `path` that `ignore_changes` names, as in `tags["Owner"]`.
    pub fn ignored_keys(&self, path: &[&str]) -> impl Iterator<Item = &String> {
        self.ignored_within(path).filter_map(|inside| inside.first().filter(|_| inside.len() == 1))
    }

    /// For each path in `ignore_changes` that overlaps `path`, its steps below `path`. There are
    /// none if it covers the whole of `path`.
    fn ignored_within(&self, path: &[&str]) -> impl Iterator<Item = &[String]> {
        let ignored = self.code.iter().flat_map(|code| &code.ignore_changes);
        ignored.filter_map(move |ignored| {
            let mut rest = &ignored[..];
            for name in path {
                // A dotted path goes into the first block of a list.
                if rest.first().is_some_and(|step| step == "[0]") {
                    rest = &rest[1..];
                }
                match rest.split_first() {
                    Some((step, after)) if step == name => rest = after,
                    Some(_) => return None,
                    None => break,
                }
            }
            Some(rest)
        })
    }

    /// What `read` makes of an argument when the ignored values inside it could be anything.
    /// Returns `None` if the reader cannot carry such a value through.
    pub fn ignored_part(
        &self,
        path: &[&str],
        read: impl Fn(&Json) -> Option<String>,
    ) -> Option<IgnoredPart> {
        let original = self.resource.get(&path.join("."));
        let mut masked = original.clone();
        let mut masker = Masker::default();
        for steps in self.ignored_within(path) {
            masker.mask(&mut masked, steps);
        }
        masker.mask_copies(&mut masked);
        let is_marker = |character: char| u32::from(character) >= FIRST_MARKER;
        let part = IgnoredPart::new(&read(&masked)?, is_marker);
        part.fits(&read(&original)?).then_some(part)
    }

    /// Applies what `ignore_changes` names inside a set. In a map that is a key. Anywhere else, it
    /// is not known which members it covers.
    pub fn ignore_within_set(&self, argument: &str, set: &mut Set) {
        let path: Vec<_> = argument.split('.').collect();
        if !self.ignores_part_of(&path) {
            return;
        } else if schema::shape(self.kind, argument) != Some("map") {
            for plan in set.plans_mut().filter(|plan| plan.verdict() == Verdict::Reverts) {
                *plan = self.plan(Reason::PartlyIgnored);
            }
            return;
        }
        let ignored = self.plan(Reason::IgnoreChanges);
        for key in self.ignored_keys(&path) {
            set.exceptions.push((KeyPattern::Exact(key.clone()), ignored));
            let members = set.members.iter_mut();
            for declared in members.filter(|declared| declared.member.item.describe("") == *key) {
                declared.changed = ignored;
                declared.removed = ignored;
            }
        }
    }
}

/// Replaces ignored values with markers.
#[derive(Default)]
struct Masker {
    count: u32,
    /// The ARNs that have been replaced.
    arns: Vec<Json>,
}

impl Masker {
    fn mask(&mut self, json: &mut Json, steps: &[String]) {
        match (json, steps.split_first()) {
            (Json::Array(elements), first) => {
                let index = first.and_then(|(step, rest)| Some((list_index(step)?, rest)));
                for (position, element) in elements.iter_mut().enumerate() {
                    match index {
                        Some((index, rest)) if index == position => self.mask(element, rest),
                        Some(_) => {}
                        None => self.mask(element, steps),
                    }
                }
            }
            (Json::Object(entries), None) => {
                entries.values_mut().for_each(|value| self.mask(value, &[]))
            }
            (json @ (Json::Object(_) | Json::Null), Some((key, rest)))
                if list_index(key).is_none() =>
            {
                self.mask(&mut json[key], rest);
            }
            (leaf, None) => {
                let marker = char::from_u32(FIRST_MARKER + self.count).unwrap_or(char::MAX);
                self.count += 1;
                let old = std::mem::replace(leaf, marker.to_string().into());
                self.arns.extend(
                    old.as_str().is_some_and(|text| text.starts_with("arn:")).then_some(old),
                );
            }
            _ => {}
        }
    }

    /// A state may have an ARN under two names, as a listener's `target_group_arn` is also in its
    /// `forward` block.
    fn mask_copies(&mut self, json: &mut Json) {
        match json {
            Json::Array(elements) => {
                elements.iter_mut().for_each(|element| self.mask_copies(element))
            }
            Json::Object(entries) => entries.values_mut().for_each(|value| self.mask_copies(value)),
            leaf if self.arns.contains(leaf) => self.mask(leaf, &[]),
            _ => {}
        }
    }
}
