//! The settings of `yarn-site.xml` that decide whether work is accepted: the size of a container,
//! and whether ACLs are checked.

use allot_formats::{Definitions, FileContext, Location};
use allot_model::format::{exact_named_amount, excerpt};
use allot_model::spec::QueueSpec;
use allot_model::submission::AclEnforcement;
use allot_model::{Amount, QueuePath, Resources};

use super::capacity_value::{amount, resource};
use super::properties::{Properties, parse_integer};

pub(super) const ACL_SWITCH: &str = "yarn.acl.enable";
const RESOURCE_TYPES: &str = "yarn.resource-types.";

/// What the keys that only a `yarn-site.xml` has start with.
const SITE_PREFIXES: [&str; 5] = [
    "yarn.resourcemanager.",
    "yarn.nodemanager.",
    "yarn.node-labels.",
    "yarn.scheduler.minimum-",
    "yarn.scheduler.maximum-",
];

/// Gathered from any number of files, of which the last wins.
#[derive(Default)]
pub(crate) struct SiteSettings {
    checks_acls: Option<bool>,
    min_allocation: Resources,
    max_allocation: Resources,
    /// Where a bound on allocations was last set.
    location: Option<Location>,
}

impl SiteSettings {
    /// Returns whether `properties` tell any of the settings. If they may be a whole
    /// `yarn-site.xml`, and not changes to a distribution's defaults, `may_be_whole` is true.
    pub fn read(
        &mut self,
        properties: &Properties,
        may_be_whole: bool,
        into: &mut FileContext,
    ) -> bool {
        let is_site_key = |key: &str| SITE_PREFIXES.iter().any(|prefix| key.starts_with(prefix));
        let mut tells = may_be_whole && properties.others().any(is_site_key);
        if let Some((Ok(text), _)) = properties.get_by_name(ACL_SWITCH) {
            self.checks_acls = Some(text.eq_ignore_ascii_case("true"));
            tells = true;
        } else if tells {
            self.checks_acls.get_or_insert(false);
        }
        for (bound, amounts) in
            [("minimum", &mut self.min_allocation), ("maximum", &mut self.max_allocation)]
        {
            let older = [("mb", "memory-mb"), ("vcores", "vcores")].map(|(suffix, name)| {
                (format!("yarn.scheduler.{bound}-allocation-{suffix}"), name)
            });
            let suffix = format!(".{bound}-allocation");
            // These come last, since they override the older keys.
            let by_type = properties.others().filter_map(|key| {
                Some((key.to_owned(), key.strip_prefix(RESOURCE_TYPES)?.strip_suffix(&suffix)?))
            });
            for (key, name) in older.into_iter().chain(by_type) {
                let Some((Ok(text), line)) = properties.get_by_name(&key) else { continue };
                let Some((resource, unit)) = resource(name) else { continue };
                // Only memory and vcores must be above 0.
                let min = i64::from(unit > 1);
                let count = parse_integer(&text).filter(|&count| count >= min);
                match count.and_then(|count| amount(&count.to_string(), unit)) {
                    Some(0) => {}
                    Some(amount) => amounts.set(resource, amount),
                    None => {
                        let (key, text) = (excerpt(&key), excerpt(&text));
                        let problem = format!("`{key}` is `{text}`, not a whole number from {min}");
                        into.defs.errors.add(into.file.line(line), problem);
                    }
                }
                self.location = Some(into.file.line(line));
                tells = true;
            }
        }
        tells
    }

    pub fn is_empty(&self) -> bool {
        self.checks_acls.is_none() && self.location.is_none()
    }

    /// Sets them on the root of `queues`, which come from a configuration or from a reply.
    pub fn apply(&self, queues: &mut [QueueSpec], defs: &mut Definitions) {
        if let Some(location) = self.location
            && let Some((min, max)) = self.over_max(&self.min_allocation)
        {
            let problem = format!("the minimum allocation, {min}, is over the maximum, {max}");
            defs.errors.add(location, problem);
        }
        let Some(root) = queues.iter_mut().find(|queue| queue.path.depth() == 0) else { return };
        let rules = &mut root.rules;
        for (given, own) in [
            (&self.min_allocation, &mut rules.min_allocation),
            (&self.max_allocation, &mut rules.max_allocation),
        ] {
            for (name, amount) in given.iter() {
                own.set(name.clone(), own.listed(name).unwrap_or(amount));
            }
        }
        match (self.checks_acls, &rules.acl_enforcement) {
            (Some(true), AclEnforcement::Unknown(_)) => rules.acl_enforcement = AclEnforcement::On,
            (Some(false), AclEnforcement::Unknown(_)) => {
                rules.acl_enforcement = AclEnforcement::Off
            }
            _ => {}
        }
    }

    /// Why YARN refuses a queue whose maximum allocation is `amounts`, if it does.
    pub fn refusal(&self, path: &QueuePath, amounts: &Resources) -> Option<String> {
        let (own, max) = self.over_max(amounts)?;
        Some(format!("queue `{path}` has a maximum allocation of {own}, over the cluster's {max}"))
    }

    fn over_max(&self, amounts: &Resources) -> Option<(String, String)> {
        amounts.iter().find_map(|(name, amount)| {
            let max: Amount = self.max_allocation.listed(name)?;
            (amount > max)
                .then(|| (exact_named_amount(name, amount), exact_named_amount(name, max)))
        })
    }
}
