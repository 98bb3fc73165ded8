//! Converts a queue's settings to the values of its form, and back.
//!
//! Invariant: an edit changes only the fields that its author changed. Every other setting keeps
//! its current value, even if the form has no field for it or another admin has changed it
//! meanwhile.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use allot_model::access::Acl;
use allot_model::format::excerpt;
use allot_model::policy::{Ordering, UserLimitPolicy};
use allot_model::spec::QueueSpec;
use allot_model::{
    Factor, Guarantee, Max, PerResource, QuantityError, Quota, QuotaError, typed_amount,
};

use crate::prelude::*;
use crate::ssr::form_reader;

/// The hidden field that holds the other fields' values from when the form was first rendered.
pub const ORIGINAL_FIELD: &str = "was";

pub const GUARANTEE: &str = "guaranteed";
pub const MAX: &str = "max";
pub const USER_MAX: &str = "userMax";
pub const USER_MIN_PERCENT: &str = "minimumPercent";
pub const USER_FACTOR: &str = "factor";
pub const DRIVER_SHARE: &str = "driverShare";

/// Why a field of the queue's form is not valid.
#[derive(Debug, thiserror::Error)]
enum SettingError {
    #[error(transparent)]
    Quota(QuotaError),
    #[error(transparent)]
    Quantity(#[from] QuantityError),
    #[error("an amount goes under its resource")]
    AmountWithoutResource,
    #[error("say of which resource")]
    UserMaxWithoutResource,
    #[error("give one value for every resource, or single ones, not both")]
    BothEveryAndSingle,
    #[error("`{}` is not a percentage from 0% to 100%", excerpt(.0))]
    Percent(String),
    #[error("`{}` is not a number above 0", excerpt(.0))]
    Factor(String),
    #[error("`{}` is not a whole number from 0 up", excerpt(.0))]
    Count(String),
    #[error("it is fifo or fair")]
    Ordering,
}

/// Identifies a field that exists once for each scope (a partition or the whole cluster).
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SettingKey {
    pub setting: &'static str,
    /// `None` stands for every resource, or for a setting that is not by resource.
    pub resource: Option<ResourceName>,
    /// `None` stands for the whole cluster.
    pub partition: Option<PartitionName>,
}

impl SettingKey {
    pub fn new(
        setting: &'static str,
        resource: Option<&ResourceName>,
        partition: Option<&PartitionName>,
    ) -> Self {
        Self { setting, resource: resource.cloned(), partition: partition.cloned() }
    }

    /// The field's name in the form. The partition comes last, because only it may contain a comma.
    pub fn name(&self) -> String {
        let resource = self.resource.as_ref().map_or("", ResourceName::as_str);
        let partition = self.partition.as_ref().map_or("", PartitionName::as_str);
        format!("{},{resource},{partition}", self.setting)
    }

    /// The keys of the fields of `values` that are not blank.
    pub fn all_in(values: &Params) -> BTreeSet<Self> {
        let parse = |name: &str| {
            let mut parts = name.splitn(3, ',');
            let (setting, resource, partition) = (parts.next()?, parts.next()?, parts.next()?);
            let settings = [GUARANTEE, MAX, USER_MAX, USER_MIN_PERCENT, USER_FACTOR, DRIVER_SHARE];
            Some(Self {
                setting: settings.into_iter().find(|known| *known == setting)?,
                resource: resource.parse().ok(),
                partition: partition.parse().ok(),
            })
        };
        let given = values.iter().filter(|(_, value)| !value.trim().is_empty());
        given.filter_map(|(name, _)| parse(name)).collect()
    }
}

/// What the form's fields hold for `queue`.
pub fn values(queue: &QueueSpec) -> Params {
    let policy = &queue.policy;
    let mut keys = quota_values(&queue.quota, None);
    keys.extend(queue.partitions.iter().flat_map(|(on, quota)| quota_values(quota, Some(on))));
    keys.extend(sharing_values(&policy.sharing, None));
    let sharing_on = policy.sharing_on.iter();
    keys.extend(sharing_on.flat_map(|(on, sharing)| sharing_values(sharing, Some(on))));
    let access = queue.access.as_deref().map(|names| match names {
        [] => PartitionName::default().to_string(),
        names => list(names),
    });
    let ordering = policy.ordering.map(|ordering| match ordering {
        Ordering::Fifo => "fifo",
        Ordering::Fair => "fair",
    });
    let acl = policy.acl.clone().unwrap_or_default();
    keys.into_iter()
        .fold(Params::default(), |values, (key, value)| values.plus(&key.name(), value))
        .plus("access", or_empty(access))
        .plus("defaultPartition", list(&queue.default_partitions))
        .plus("maxApplications", or_empty(queue.max_applications))
        .plus("maxApplicationsPerUser", or_empty(policy.max_applications_per_user))
        .plus("ordering", or_empty(ordering))
        .plus("preemptible", or_empty(queue.preemptible.then_some(true)))
        .plus("users", list(&acl.users))
        .plus("groups", list(&acl.groups))
        .plus("namespaces", list(&acl.namespaces))
        .plus("adminsOnly", or_empty((policy.acl == Some(Acl::default())).then_some(true)))
}

fn list(names: &[impl Display]) -> String {
    names.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}

fn quota_values(quota: &Quota, partition: Option<&PartitionName>) -> Vec<(SettingKey, String)> {
    let guarantees = shares(&quota.guaranteed).into_iter().map(|share| (GUARANTEE, share));
    let maxima = shares(&quota.max).into_iter().map(|share| (MAX, share));
    let key = |(setting, (resource, value))| (SettingKey::new(setting, resource, partition), value);
    guarantees.chain(maxima).map(key).collect()
}

/// Each value of a setting, with its resource, as text that parses back to exactly that value.
fn shares<T: Copy + Into<Guarantee>>(
    setting: &PerResource<T>,
) -> Vec<(Option<&ResourceName>, String)> {
    let spell = |share: T, resource: Option<&ResourceName>| match (share.into(), resource) {
        (Guarantee::Amount(amount), Some(resource)) => resource.spell(amount),
        (share, _) => share.describe(&ResourceName::pods()),
    };
    match setting {
        PerResource::Unset => Vec::new(),
        PerResource::All(share) => vec![(None, spell(*share, None))],
        PerResource::ByResource(each) => {
            each.iter().map(|(name, share)| (Some(name), spell(*share, Some(name)))).collect()
        }
    }
}

fn sharing_values(
    sharing: &UserLimitPolicy,
    partition: Option<&PartitionName>,
) -> Vec<(SettingKey, String)> {
    let caps = sharing.user_max.iter();
    let caps =
        caps.map(|(name, cap)| (SettingKey::new(USER_MAX, Some(name), partition), name.spell(cap)));
    let others = [
        (USER_MIN_PERCENT, sharing.minimum_user_percent, "%"),
        (USER_FACTOR, sharing.user_factor, ""),
        (DRIVER_SHARE, sharing.driver_share, "%"),
    ];
    let others = others.into_iter().filter_map(|(setting, value, sign)| {
        Some((SettingKey::new(setting, None, partition), format!("{}{sign}", value?)))
    });
    caps.chain(others).collect()
}

/// A three-way merge: `now`, plus each field whose `sent` value differs from its original one.
fn merged(now: &Params, sent: &Params) -> Params {
    let original = Params::parse(sent.get(ORIGINAL_FIELD).unwrap_or_default());
    let [mut merged, original, sent] =
        [now, &original, sent].map(|params| BTreeMap::from_iter(params.iter()));
    merged.retain(|name, _| sent.contains_key(name) || !original.contains_key(name));
    merged.extend(sent.into_iter().filter(|(name, value)| original.get(name) != Some(value)));
    merged.into_iter().fold(Params::default(), |values, (name, value)| values.plus(name, value))
}

/// `queue` with the changes that were made in its form. The result is valid only if `sent` has no
/// errors afterwards.
pub fn edited(mut queue: QueueSpec, sent: &mut FormReader, cluster: &Cluster) -> QueueSpec {
    let now = values(&queue);
    let wanted = merged(&now, sent.values);
    let mut fields = FormReader::new(&wanted);
    read_scoped_settings(&mut queue, &mut fields);
    // A name that contains a comma would not parse back, so an unchanged list is not parsed.
    let differs = |name: &str| now.get(name) != wanted.get(name);
    let partitions = |list: &str| -> Result<Vec<_>, form_reader::ValueError> {
        comma_separated(list).map(|name| form_reader::partition(name, cluster)).collect()
    };
    if differs("access") {
        let beside_default =
            |all: Vec<PartitionName>| all.into_iter().filter(|name| !name.is_default());
        queue.access = fields.read("access", partitions).map(|all| beside_default(all).collect());
    }
    if differs("defaultPartition") {
        queue.default_partitions = fields.read("defaultPartition", partitions).unwrap_or_default();
    }
    queue.max_applications = fields.read("maxApplications", count);
    queue.policy.max_applications_per_user = fields.read("maxApplicationsPerUser", count);
    queue.policy.ordering = fields.read("ordering", ordering);
    queue.preemptible = fields.read("preemptible", str::parse).unwrap_or(false);

    let mut acl = queue.policy.acl.take().unwrap_or_default();
    let Acl { users, groups, namespaces, .. } = &mut acl;
    let lists = [("users", users), ("groups", groups), ("namespaces", namespaces)];
    for (name, listed) in lists.into_iter().filter(|(name, _)| differs(name)) {
        *listed = comma_separated(wanted.get(name).unwrap_or_default()).map(Into::into).collect();
    }
    let (is_listing, admins_only) = (acl != Acl::default(), wanted.get("adminsOnly").is_some());
    if is_listing && admins_only {
        fields.errors.push(field_error("adminsOnly", "untick this, or empty the three lists"));
    }
    queue.policy.acl = (is_listing || admins_only).then_some(acl);
    sent.errors.append(&mut fields.errors);
    queue
}

fn read_scoped_settings(queue: &mut QueueSpec, fields: &mut FormReader) {
    // A partition's entry that sets nothing was written so on purpose, and stays.
    queue.partitions.retain(|_, quota| *quota == Quota::default());
    queue.quota = Quota::default();
    queue.policy.sharing = UserLimitPolicy::default();
    queue.policy.sharing_on.clear();
    // Keys sort a setting's value for every resource before its values for single resources.
    for key in SettingKey::all_in(fields.values) {
        fields.read(&key.name(), |text| set(queue, &key, text));
    }
}

fn set(queue: &mut QueueSpec, key: &SettingKey, text: &str) -> Result<(), SettingError> {
    let resource = key.resource.as_ref();
    let quota = match &key.partition {
        Some(partition) => queue.partitions.entry(partition.clone()).or_default(),
        None => &mut queue.quota,
    };
    let text = text.replace(' ', "");
    match key.setting {
        GUARANTEE => {
            return put(&mut quota.guaranteed, resource, Guarantee::parse(&text, resource));
        }
        MAX => return put(&mut quota.max, resource, Max::parse(&text, resource)),
        _ => {}
    }
    let sharing = match &key.partition {
        Some(partition) => queue.policy.sharing_on.entry(partition.clone()).or_default(),
        None => &mut queue.policy.sharing,
    };
    match (key.setting, resource) {
        (USER_MAX, Some(resource)) => {
            let cap = typed_amount::parse(&text, resource)?;
            sharing.user_max.set(resource.clone(), cap);
        }
        (USER_MIN_PERCENT, _) => sharing.minimum_user_percent = Some(percent(&text)?),
        (DRIVER_SHARE, _) => sharing.driver_share = Some(percent(&text)?),
        (USER_FACTOR, _) => sharing.user_factor = Some(factor(&text)?),
        _ => return Err(SettingError::UserMaxWithoutResource),
    }
    Ok(())
}

fn put<T>(
    setting: &mut PerResource<T>,
    resource: Option<&ResourceName>,
    value: Result<T, QuotaError>,
) -> Result<(), SettingError> {
    let value = value.map_err(|error| match error {
        QuotaError::NoResource(_) => SettingError::AmountWithoutResource,
        error => SettingError::Quota(error),
    })?;
    match (&mut *setting, resource.cloned()) {
        (PerResource::All(_), _) => return Err(SettingError::BothEveryAndSingle),
        (PerResource::ByResource(each), Some(resource)) => _ = each.insert(resource, value),
        (_, Some(resource)) => *setting = PerResource::ByResource([(resource, value)].into()),
        (_, None) => *setting = PerResource::All(value),
    }
    Ok(())
}

fn percent(text: &str) -> Result<Factor, SettingError> {
    match Guarantee::parse(text, None) {
        Ok(Guarantee::Percent(percent)) => Ok(percent),
        _ => Err(SettingError::Percent(text.into())),
    }
}

fn factor(text: &str) -> Result<Factor, SettingError> {
    let factor = text.parse().ok().filter(|factor: &Factor| factor.millionths() > 0);
    factor.ok_or_else(|| SettingError::Factor(text.into()))
}

fn count(text: &str) -> Result<u32, SettingError> {
    text.parse().map_err(|_| SettingError::Count(text.into()))
}

fn ordering(text: &str) -> Result<Ordering, SettingError> {
    match text {
        "fifo" => Ok(Ordering::Fifo),
        "fair" => Ok(Ordering::Fair),
        _ => Err(SettingError::Ordering),
    }
}

#[cfg(test)]
mod tests {
    use allot_formats::allot_yaml::entry;

    use super::*;

    const FULL: &str = "
guaranteed: 3w
max: {cpu: 1500m, memory: 1000001}
access: []
defaultPartition: ['a,b']
maxApplications: 0
maxApplicationsPerUser: 2
preemptible: false
ordering: fair
closed: true
state: stopped
acl: {users: ['u1, u2'], groups: [ml]}
defaults: {selector: zone=a}
template: {maxApplications: 5}
userLimit: {max: {cpu: 0}, minimumPercent: 12.5}
partitions:
  'a,b': {max: 0, driverShare: 10%, userLimit: {factor: 2}}
  listed: {}
";

    fn queue(text: &str) -> QueueSpec {
        entry::queue(text.as_bytes(), &QueuePath::lenient("q").unwrap()).unwrap()
    }

    /// Renders the form of the queue `drawn`, types into it, and submits it when the queue is
    /// `now`.
    fn edit(drawn: &str, typed: &[(&str, &str)], now: &str) -> Result<QueueSpec, Vec<String>> {
        let original = values(&queue(drawn));
        let sent =
            typed.iter().fold(original.clone(), |sent, (name, value)| sent.with(name, value));
        let sent = sent.with(ORIGINAL_FIELD, original);
        let mut fields = FormReader::new(&sent);
        let cluster = Cluster::build(Default::default()).unwrap();
        let queue = edited(queue(now), &mut fields, &cluster);
        let invalid: Vec<_> = fields.errors.into_iter().map(|error| error.field).collect();
        if invalid.is_empty() { Ok(queue) } else { Err(invalid) }
    }

    #[test]
    fn only_what_was_typed_changes() {
        assert_eq!(edit(FULL, &[], FULL), Ok(queue(FULL)));
        let typed = [("max,cpu,", "50 %"), ("maxApplications", ""), ("preemptible", "true")];
        let expected = FULL
            .replace("1500m", "50%")
            .replace("maxApplications: 0\n", "")
            .replace("preemptible: false\n", "");
        assert_eq!(edit(FULL, &typed, FULL), Ok(queue(&expected)));
    }

    #[test]
    fn what_another_admin_changed_meanwhile_stays() {
        let drawn = "{max: {cpu: 1}, maxApplications: 1, ordering: fair}";
        let now = "{max: {cpu: 1, memory: 1Gi}, maxApplications: 2}";
        let expected = "{max: {cpu: 4, memory: 1Gi}, maxApplications: 2}";
        assert_eq!(edit(drawn, &[("max,cpu,", "4")], now), Ok(queue(expected)));
    }

    #[test]
    fn each_error_names_its_field() {
        let typed = [
            ("driverShare,,", "0.1"),
            ("factor,,", "0"),
            ("guaranteed,,", "4"),
            ("max,cpu,", "4"),
            ("access", "nowhere"),
            ("maxApplications", "-1"),
            ("adminsOnly", "true"),
        ];
        let drawn = "{max: 50%, acl: {users: [u1]}}";
        assert_eq!(edit(drawn, &typed, drawn), Err(typed.map(|entry| entry.0.into()).into()));
    }
}
