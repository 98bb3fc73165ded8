//! Converts `queue-mappings` to placement rules. A note on the root counts those that it cannot.

use std::collections::BTreeSet;

use allot_formats::limits::PLACEMENT_RULES;
use allot_model::QueuePath;
use allot_model::format::{count, excerpt};
use allot_model::policy::PlacementRule;
use allot_model::spec::QueueSpec;

use super::{QueueReader, items};

impl QueueReader<'_> {
    pub(super) fn mappings(&mut self) {
        let overrides = self.flag("queue-mappings-override.enable") == Some(true);
        let is_json = self.text("mapping-rule-format").is_some_and(|(format, _)| format == "json");
        let list = self.text("queue-mappings").unwrap_or_default().0;
        let list = if is_json { "" } else { &list };
        let queues: Vec<_> = self.config.queues.iter().map(|(queue, _)| queue).collect();

        let (mut rules, mut unmapped) = (Vec::new(), Vec::new());
        for mapping in items(list) {
            let has_room = PLACEMENT_RULES.check(rules.len()).is_ok();
            match has_room.then(|| convert(mapping, &queues)).flatten() {
                Some((users, targets)) => rules.extend(targets.into_iter().map(|queue| {
                    PlacementRule { users: users.clone(), queue, overrides, ..Default::default() }
                })),
                None => unmapped.push(mapping),
            }
        }
        // Where YARN puts an application that names no queue.
        if let Some(path) = find("default", &queues) {
            rules.push(PlacementRule { queue: path.to_string(), ..PlacementRule::default() });
        }
        self.config.placement = rules;
        self.config.raw.unmapped = unmapped.iter().map(|&mapping| mapping.into()).collect();

        let Some((root, _)) = self.config.queues.first_mut() else { return };
        if is_json {
            root.notes.push("Allot's scheduler does not apply mapping rules in JSON.".into());
        }
        if let Some(first) = unmapped.first() {
            root.notes.push(format!(
                "Allot's scheduler leaves out {}, such as `{}`: it maps by user alone, to queues that can exist.",
                count(unmapped.len() as u64, "queue mapping"),
                excerpt(first)
            ));
        }
    }
}

/// The users of `u:USER:QUEUE`, and the paths that its queue can stand for.
fn convert(mapping: &str, queues: &[&QueueSpec]) -> Option<(Vec<String>, Vec<String>)> {
    let ["u", user, target] = mapping.split(':').map(str::trim).collect::<Vec<_>>()[..] else {
        return None;
    };
    let users = if user == "%user" { Vec::new() } else { vec![user.into()] };
    let targets = match target.rsplit_once('.') {
        None if target == "%user" => {
            // A bare `%user` names an existing leaf under any parent. It never creates one from a
            // template.
            let parents: BTreeSet<_> =
                queues.iter().filter_map(|queue| queue.path.parent()).collect();
            let fixed = queues.iter().filter(|queue| queue.policy.template.is_none());
            let fixed = fixed.filter(|queue| parents.contains(&queue.path));
            fixed.map(|parent| format!("{}.{{user}}", parent.path)).collect()
        }
        None => vec![find(target, queues)?.to_string()],
        Some((parent, "%user")) => vec![format!("{}.{{user}}", find(parent, queues)?)],
        Some((_, name)) if name.contains(['%', '{', '}']) => return None,
        Some((parent, name)) => vec![find(parent, queues)?.child(name).ok()?.to_string()],
    };
    Some((users, targets))
}

/// The queue with that path, or the only one with that last part.
fn find<'q>(name: &str, queues: &[&'q QueueSpec]) -> Option<&'q QueuePath> {
    let paths = queues.iter().map(|queue| &queue.path);
    let mut found = paths.filter(|path| path.as_str() == name || path.name() == name);
    let first = found.next()?;
    found.next().is_none().then_some(first)
}
