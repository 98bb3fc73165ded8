//! The choices and phrases that the console, the CLI and the CSV columns share in showing reports.

use crate::{LabelKey, PartitionName, ResourceName, Resources, format};

/// As many resource columns as fit on a line beside a name.
const MAX_MAIN_RESOURCES: usize = 4;

/// Whether people plan work by `resource`: not so for pod slots, disk or huge pages.
pub fn is_main(resource: &ResourceName) -> bool {
    resource.prominence() < 4
}

/// The resources that get a column unless the user chooses: the first main ones in `amounts`, or
/// others if there are none of those.
pub fn main_resources(amounts: &Resources) -> Vec<ResourceName> {
    let present = amounts.present();
    let main = present.iter().take_while(|resource| is_main(resource)).count();
    let count = if main == 0 { MAX_MAIN_RESOURCES } else { main.min(MAX_MAIN_RESOURCES) };
    present.into_iter().take(count).collect()
}

/// A resource's heading beside `others`. Where two vendors have GPUs, `GPU` would claim them all for
/// one, so each goes by its full name.
pub fn resource_title_among<'a>(resource: &'a ResourceName, others: &[ResourceName]) -> &'a str {
    if resource.is_gpu() && others.iter().any(|other| other.is_gpu() && other != resource) {
        return resource.as_str();
    }
    format::resource_title(resource)
}

/// The amounts of the [`main_resources`] on one line; `nothing` if all are 0.
pub fn brief_resources(amounts: &Resources) -> String {
    let main = main_resources(amounts).into_iter();
    format::resources(&main.map(|name| (name.clone(), amounts.get(&name))).collect())
}

/// The sum of `amounts`, which lists every resource that any of them has.
pub fn sum_resources<'a>(amounts: impl IntoIterator<Item = &'a Resources>) -> Resources {
    let mut sum = Resources::default();
    amounts.into_iter().for_each(|amounts| sum.add(amounts));
    sum
}

/// `on NAME` for a partition, and `across the cluster` for none.
pub fn scope_phrase(partition: Option<&PartitionName>) -> String {
    partition.map_or_else(|| "across the cluster".into(), |name| format!("on {name}"))
}

/// A label's key without its prefix, as the title of a column.
pub fn short_key(key: &LabelKey) -> &str {
    key.as_str().rsplit('/').next().unwrap_or_default()
}

/// A label's value. An empty one is shown as `""`, so that it does not look like an absent label.
pub fn value_text(value: &str) -> &str {
    if value.is_empty() { "\"\"" } else { value }
}

/// Adds a full stop to `text`, unless it ends with one or with a question mark.
pub fn sentence(text: &str) -> String {
    if text.ends_with(['.', '?']) { text.into() } else { format!("{text}.") }
}

pub fn or_empty(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

pub fn capitalised(word: &str) -> String {
    let (first, rest) = word.split_at_checked(1).unwrap_or(("", word));
    first.to_uppercase() + rest
}
