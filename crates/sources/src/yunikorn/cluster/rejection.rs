//! Parses the amounts out of the message with which YuniKorn rejects a gang. No field has them.

use allot_model::format::{exact_named_amount, resource_noun};
use allot_model::report::{Reason, ReasonCode};
use allot_model::{Amount, QueuePath, Resources};

use super::queues::QueueTree;
use crate::yunikorn::rest::Amounts;

/// `None` unless `message` says that a gang in `leaf` is larger than a max.
pub(super) fn over_max(message: &str, leaf: &QueuePath, tree: &QueueTree) -> Option<Reason> {
    let asked = amounts_after(message, "task group request")?.resources();
    let max: Resources = amounts_after(message, "max queue allocation")?.limits().collect();
    let (resource, needed, limit) = asked.iter().find_map(|(resource, needed)| {
        Some((resource, needed, max.listed(resource).filter(|&limit| limit < needed)?))
    })?;
    // The message names the leaf, whichever queue sets the max.
    let own_max = |path: &QueuePath| -> Option<Amount> {
        let reported = tree.reply(path).map(|queue| &queue.max);
        let mut own = reported.or_else(|| Some(&tree.config(path)?.resources.max.0))?.limits();
        own.find(|(name, _)| name == resource).map(|(_, amount)| amount)
    };
    let setter = leaf.lineage().find(|path| path.depth() > 0 && own_max(path) == Some(limit));
    let queue = setter.unwrap_or_else(|| leaf.clone());
    let message = format!(
        "The gang needs {} at once, but the {} max of {queue} is {}",
        exact_named_amount(resource, needed),
        resource_noun(resource),
        exact_named_amount(resource, limit)
    );
    Some(Reason {
        queue: Some(queue),
        resource: Some(resource.clone()),
        limit: Some(limit),
        needed: Some(needed),
        short_by: Some(needed - limit),
        ..Reason::new(ReasonCode::GangOverMax, message)
    })
}

/// The amounts of the `map[memory:1024 vcore:2000]` that follows `words`.
fn amounts_after(message: &str, words: &str) -> Option<Amounts> {
    let (list, _) = message.split_once(words)?.1.strip_prefix(" map[")?.split_once(']')?;
    let amounts = list.split(' ').map(|entry| {
        let (name, amount) = entry.rsplit_once(':')?;
        Some((Box::<str>::from(name), amount.parse::<i64>().ok()?))
    });
    amounts.collect()
}
