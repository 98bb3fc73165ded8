//! Which resources a table shows, and what it calls them. A cluster may have hundreds.

use allot_model::format::{self, excerpt, resource_title};
use allot_model::query::QueryError;
use allot_model::{Amount, ResourceName, Resources};
use allot_service::questions::cluster_gpu;

/// As many as fit on a line beside a name.
const MAX_MAIN_RESOURCES: usize = 4;

/// Whether people plan work by `resource`: not so for pod slots, disk or huge pages.
pub fn is_main(resource: &ResourceName) -> bool {
    resource.prominence() < ResourceName::pods().prominence()
}

/// The resources that get a column unless the user chooses: the first main ones in `amounts`.
pub fn main_resources<'a>(amounts: impl IntoIterator<Item = &'a Resources>) -> Vec<ResourceName> {
    let mut sum = Resources::default();
    amounts.into_iter().for_each(|amounts| sum.add(amounts));
    let mut present = sum.present();
    if present.iter().any(is_main) {
        present.retain(is_main);
    }
    present.truncate(MAX_MAIN_RESOURCES);
    present
}

/// A resource as the title of a column, without its maker where that is enough to tell it.
pub fn title<'a>(resource: &'a ResourceName, among: &[ResourceName]) -> &'a str {
    fn short(resource: &ResourceName) -> &str {
        resource_title(resource).rsplit('/').next().unwrap_or_default()
    }
    let alike = among.iter().filter(|other| short(other).eq_ignore_ascii_case(short(resource)));
    if alike.count() > 1 { resource.as_str() } else { short(resource) }
}

/// An amount for a column in which 0 is of no interest.
pub fn unless_zero(resource: &ResourceName, amount: Amount) -> String {
    if amount == 0 { String::new() } else { format::amount(resource, amount) }
}

/// The amounts of `resources` in words; empty if all are 0.
pub fn in_words(amounts: &Resources, resources: &[ResourceName]) -> String {
    let part: Resources = resources.iter().map(|name| (name.clone(), amounts.get(name))).collect();
    if part.is_zero() { String::new() } else { format::resources(&part) }
}

/// The amounts of the main resources in words; `nothing` if all are 0.
pub fn main_in_words(amounts: &Resources) -> String {
    let main = main_resources([amounts]).into_iter().map(|name| (name.clone(), amounts.get(&name)));
    format::resources(&main.collect())
}

/// The resource of `known` that the user means: by its name, or by the title that tables give it.
pub fn find(wanted: &ResourceName, known: &Resources) -> Result<ResourceName, QueryError> {
    let all: Vec<_> = known.iter().map(|(name, _)| name.clone()).collect();
    let titled = |name: &&ResourceName| title(name, &all).eq_ignore_ascii_case(wanted.as_str());
    let gpu = || if wanted.as_str() == "gpu" { cluster_gpu(&all) } else { None };
    let found = all.iter().find(|&name| name == wanted).or_else(|| all.iter().find(titled));
    found.or_else(gpu).cloned().ok_or_else(|| QueryError::NotFound {
        kind: "resource".into(),
        name: excerpt(wanted.as_str()),
        nearest: allot_core::nearest(wanted.as_str(), all.iter().map(ResourceName::as_str))
            .map(excerpt),
    })
}
