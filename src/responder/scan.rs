//! Lists the objects that a scan reads.

use std::collections::BTreeMap;

use crate::catalog;
use crate::drift::index::Index;
use crate::model::{Declaration, ResourceKey, Role};

/// Where to look for an object whose state does not say.
pub struct Defaults {
    pub account: String,
    pub region: String,
    /// The region in which global services such as IAM log their events.
    pub global_region: String,
}

/// The key of each object's ledger entry, as its events would give it, with whether its account
/// and region are certain. `region_of` gives the `region` attribute of a declaration's resource.
pub fn objects(
    index: &Index,
    defaults: &Defaults,
    region_of: impl Fn(&Declaration) -> Option<String>,
) -> BTreeMap<ResourceKey, bool> {
    let declarations = index.states().iter().flat_map(|state| &state.declarations);
    let is_object = |declaration: &&Declaration| {
        declaration.role != Role::Embedded && declaration.name.service() != "member"
    };
    let mut declarations: Vec<_> = declarations.filter(is_object).collect();
    // Declarations that give a location go first. One that does not, such as a route, can then
    // reuse the location from another declaration of the same object, such as its route table.
    declarations.sort_by_key(|declaration| {
        (declaration.account.is_none(), declaration.region.is_none(), declaration.role)
    });

    let mut by_name = BTreeMap::<_, Vec<(ResourceKey, bool)>>::new();
    for declaration in declarations {
        let name = declaration.parent.as_ref().unwrap_or(&declaration.name);
        let region = match &declaration.region {
            // A bucket's name is global, but its events are logged in its own region.
            _ if name.service() == "s3" && catalog::is_global(name) => region_of(declaration),
            _ if catalog::is_global(name) => Some(defaults.global_region.clone()),
            region => region.clone(),
        };
        let is_location_known = declaration.account.is_some() && region.is_some();
        let known = by_name.entry(name).or_default();
        if !known.iter().any(|(object, _)| declaration.is_in_scope_of(object)) {
            let account = declaration.account.clone().unwrap_or(defaults.account.clone());
            let region = region.unwrap_or(defaults.region.clone());
            known.push((ResourceKey { account, region, name: name.clone() }, is_location_known));
        }
    }
    by_name.into_values().flatten().collect()
}
