//! The rules by which YuniKorn takes new work, for estimates: ACLs, placement rules, and the
//! settings of dynamic queues.

use allot_kube::objects::cluster::ClusterObjects;
use allot_kube::workloads::yunikorn;
use allot_model::owner::{FieldValue, ReportedField};
use allot_model::policy::Ordering;
use allot_model::source_state::SourceState;
use allot_model::spec::QueueSpec;
use allot_model::submission::{
    AclEnforcement, GROUP_RESOLVER_FIELD, QueueName, QueueRule, SubmitAcl, UNREAD_NAMESPACES_FIELD,
    UserFilter,
};

use super::policy;
use super::queues::QueueTree;
use crate::yunikorn::queues_yaml::{ChildTemplate, PartitionSetup, PlacementRuleConfig};

/// `queues` start with the root.
pub(super) fn add(queues: &mut [QueueSpec], setup: &PartitionSetup, tree: &QueueTree) {
    for queue in queues.iter_mut() {
        let Some(config) = tree.config(&queue.path) else { continue };
        queue.rules.acl = acl([&config.submit_acl, &config.admin_acl]);
        let has_template =
            config.template != ChildTemplate::default() && tree.is_parent(&queue.path);
        if has_template || queue.path.depth() == 0 {
            let mut template = policy::template(&queue.path, tree);
            // A dynamic queue inherits no property from its parent.
            template.policy.ordering.get_or_insert(Ordering::Fifo);
            queue.rules.leaf_template = Some(Box::new(template));
        }
    }
    let Some(root) = queues.first_mut() else { return };
    if matches!(setup.group_resolver.as_str(), "os" | "ldap") {
        let kind = FieldValue::Text(setup.group_resolver.clone());
        root.owner.facts.push(ReportedField::new(GROUP_RESOLVER_FIELD, "Looks up groups by", kind));
    }
    root.rules.acl_enforcement = AclEnforcement::On;
    root.rules.queue_rules = match &setup.rules[..] {
        [] => vec![rule(&PlacementRuleConfig::default())],
        rules => rules.iter().map(rule).collect(),
    };
}

pub(super) fn add_namespaces(root: &mut QueueSpec, source: &SourceState) {
    let objects = source.objects.as_deref().and_then(|any| any.downcast_ref::<ClusterObjects>());
    if let Some(namespaces) = objects.and_then(yunikorn::namespaces) {
        root.rules.namespaces = Some(namespaces);
    }
}

/// For a running scheduler, whose namespaces exist even if nothing lists them.
pub(super) fn mark_unread_namespaces(root: &mut QueueSpec) {
    if root.rules.namespaces.is_none() {
        let (title, value) = ("Namespaces' annotations", FieldValue::Text("not read".into()));
        root.owner.facts.push(ReportedField::new(UNREAD_NAMESPACES_FIELD, title, value));
    }
}

/// YuniKorn drops a name that has other characters than these, which are fewer than a user's name
/// may have. So no ACL can name a service account.
fn acl(texts: [&str; 2]) -> SubmitAcl {
    let is_name = |name: &str, punctuation: &str| {
        name.starts_with(|c: char| c == '_' || c.is_ascii_alphabetic())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
    };
    let mut acl = SubmitAcl::parse(texts);
    acl.users.retain(|user| is_name(user.strip_suffix('$').unwrap_or(user), "_.@-"));
    acl.groups.retain(|group| is_name(group, "_-"));
    acl
}

fn rule(config: &PlacementRuleConfig) -> QueueRule {
    let filter = &config.filter;
    QueueRule {
        name: match config.name.to_lowercase().as_str() {
            "user" => QueueName::User,
            "tag" => QueueName::Tag(config.value.clone()),
            "fixed" => QueueName::Fixed(config.value.clone()),
            _ => QueueName::Requested,
        },
        parent: config.parent.as_deref().map(|parent| Box::new(rule(parent))),
        create: config.create.0,
        filter: UserFilter {
            deny: filter.denies(),
            users: filter.users.clone(),
            groups: filter.groups.clone(),
        },
    }
}
