//! The cloud objects of a plan at three moments: as stored, as refreshed, and after the apply.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::Value as Json;

use crate::catalog::{self, DeclaredState, Origin};
use crate::drift::index::Index;
use crate::ledger::{FindingDetails, LedgerEntry};
use crate::model::{Declaration, ResourceKey, Role};
use crate::terraform::address::Address;
use crate::terraform::facts::SourceFacts;
use crate::terraform::plan::{Action, Change, Plan};
use crate::terraform::state::{Resource, State};

/// Its values are in clear, so that they can be compared. None of them is ever shown.
pub struct Stack<'a> {
    pub plan: &'a Plan,
    pub(super) stored: Index,
    pub(super) before: Index,
    pub(super) after: Index,
    /// These are by the address that holdings give.
    pub(super) changes: BTreeMap<String, &'a Change>,
    pub(super) drift: BTreeMap<String, &'a Change>,
    pub(super) values: Picture<'a>,
    pub(super) source: Option<Arc<SourceFacts>>,
    /// The lineages that this stack is known by, which its plan does not tell.
    lineages: BTreeSet<String>,
}

/// Each resource's type, values and identity.
type Picture<'a> = BTreeMap<Address, (&'a str, &'a Json, &'a Json)>;

impl<'a> Stack<'a> {
    /// `states` are the watched ones. If this stack's is among them, so may be its source facts.
    pub fn new(
        plan: &'a Plan,
        source: Option<Arc<SourceFacts>>,
        states: Option<&Index>,
        entries: &[LedgerEntry],
    ) -> Self {
        let (changes, drift) = (addressed(&plan.changes), addressed(&plan.drift));
        let prior = plan.prior.iter().filter_map(|it| {
            Some((it.address.parse().ok()?, (it.kind.as_str(), &it.values, &it.identity)))
        });
        let mut before: Picture = prior.collect();
        before.extend(changes.iter().filter_map(as_it_was));
        let mut stored = before.clone();
        stored.retain(|address, _| changes.get(address).is_none_or(|it| !it.imports()));
        stored.extend(drift.iter().filter_map(as_it_was));

        let outcome = |(address, change): (&Address, &&'a Change)| {
            let old = before.get(address).or(stored.get(address)).map_or(&Json::Null, |it| it.1);
            let is_set = |argument: &str| plan.configuration.sets(address, argument);
            change.change.after.is_object().then(|| (address.clone(), change.outcome(old, is_set)))
        };
        let outcomes: Vec<_> = changes.iter().filter_map(outcome).collect();
        let mut after = before.clone();
        after.retain(|address, _| changes.get(address).is_none_or(|it| !it.does(Action::Delete)));
        for (address, values) in &outcomes {
            let Change { kind, change, .. } = changes[address];
            after.insert(address.clone(), (kind, values, &change.before_identity));
        }

        let clear = |picture: &Picture, facts| {
            let origin = Origin { location: String::new(), written: None, facts };
            Index::new(vec![catalog::declare(&state(plan, picture, None), origin).into()])
        };
        let known = clear(&stored, None);
        let own = own_states(&known, states);
        let source = source.or_else(|| own.iter().find_map(|it| it.facts.clone()));
        let code = source.clone().unwrap_or_else(|| plan.configuration.facts(after.keys()).into());
        let mut lineages = own_lineages(&known, entries);
        lineages.extend(own.iter().map(|it| it.lineage.clone()));
        let named = |changes: BTreeMap<Address, &'a Change>| {
            changes.into_iter().map(|(address, change)| (address.to_string(), change)).collect()
        };
        Self {
            plan,
            stored: known,
            before: clear(&before, Some(code.clone())),
            after: clear(&after, Some(code)),
            changes: named(changes),
            drift: named(drift),
            values: stored,
            source,
            lineages,
        }
    }

    /// The state that the plan began from, to judge against where there is no other. `salt` seals
    /// its secrets.
    pub fn stand_in(&self, location: &str, salt: String, entries: &[LedgerEntry]) -> Index {
        let origin =
            Origin { location: location.into(), written: None, facts: self.source.clone() };
        let declared = catalog::declare(&state(self.plan, &self.values, Some(salt)), origin);
        // The real states are given as empty and older than any seen, so that the judge concludes
        // nothing from their absence.
        let lineages: BTreeSet<_> = entries.iter().flat_map(LedgerEntry::lineages).collect();
        let absent = lineages.into_iter().map(|lineage| DeclaredState {
            location: String::new(),
            lineage: lineage.into(),
            serial: 0,
            written: None,
            facts: None,
            addresses: BTreeSet::new(),
            declarations: Vec::new(),
        });
        Index::new(absent.chain([declared]).map(Arc::new).collect())
    }

    /// Whether one of these states is this stack's, as far as can be told.
    pub fn is_among(&self, states: &Index) -> bool {
        let mut ours = declarations(&self.stored).peekable();
        ours.peek().is_none()
            || ours.any(|it| states.declarations_of(&it.object()).next().is_some())
    }

    /// Whether the finding's resource is in this very stack, and not only at the same address.
    pub(super) fn is_the_owner(&self, details: &FindingDetails, subject: &ResourceKey) -> bool {
        details.expectation.is_some_and(|expectation| {
            self.lineages.contains(&expectation.owner.lineage)
                || self
                    .stored
                    .declarations_of(subject)
                    .any(|it| it.owner.address == expectation.owner.address)
        })
    }

    pub(super) fn change(&self, declaration: &Declaration) -> Option<&'a Change> {
        self.changes.get(&declaration.owner.address).copied()
    }
}

pub(super) fn declarations(index: &Index) -> impl Iterator<Item = &Declaration> {
    index.states().iter().flat_map(|state| &state.declarations)
}

fn addressed(changes: &[Change]) -> BTreeMap<Address, &Change> {
    let current = changes.iter().filter(|it| it.deposed.is_none());
    current.filter_map(|it| Some((it.address.parse().ok()?, it))).collect()
}

fn as_it_was<'a>(
    (address, it): (&Address, &&'a Change),
) -> Option<(Address, (&'a str, &'a Json, &'a Json))> {
    let Change { kind, change, .. } = it;
    let entry = (kind.as_str(), &change.before, &change.before_identity);
    change.before.is_object().then(|| (address.clone(), entry))
}

/// With a salt, the state's secrets are marked.
fn state(plan: &Plan, picture: &Picture, salt: Option<String>) -> State<'static> {
    let resources = picture.iter().filter_map(|(address, (kind, values, identity))| {
        let marks = salt.as_ref().map(|_| plan.secrets.marks(values)).unwrap_or_default();
        let mut resource = Resource::shown(address.clone(), kind, values, &marks)?;
        resource.provider = plan.configuration.provider(address).into();
        resource.identity = identity.to_string().into();
        Some(resource)
    });
    let resources = resources.collect();
    State::of(salt, resources)
}

/// The states in which a resource at one of this stack's addresses is the same object.
fn own_states<'s>(stored: &Index, states: Option<&'s Index>) -> Vec<&'s Arc<DeclaredState>> {
    let is_ours = |theirs: &Declaration| {
        let same = |ours: &Declaration| ours.owner.address == theirs.owner.address;
        theirs.role == Role::Primary && stored.declarations_of(&theirs.object()).any(same)
    };
    let all = states.into_iter().flat_map(Index::states);
    all.filter(|state| state.declarations.iter().any(is_ours)).collect()
}

/// An object that this stack has, and that only one state has ever held, tells that state's lineage.
fn own_lineages(stored: &Index, entries: &[LedgerEntry]) -> BTreeSet<String> {
    let is_ours = |it: &&LedgerEntry| {
        it.lineages().count() == 1
            && stored.declarations_of(&it.object).any(|it| it.role == Role::Primary)
    };
    entries.iter().filter(is_ours).flat_map(LedgerEntry::lineages).map(Into::into).collect()
}
