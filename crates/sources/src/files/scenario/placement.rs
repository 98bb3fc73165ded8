//! `placement`. A rule is refused if no user and no tag could make it name a queue that takes work.

use std::collections::HashMap;

use allot_model::QueuePath;
use allot_model::format::excerpt;
use allot_model::policy::PlacementRule;
use allot_model::spec::QueueSpec;

use super::field::{Field, Reader};
use crate::files::diagnostic::{Place, suggestion};
use crate::files::limits::PLACEMENT_RULES;

/// Stands for a placeholder once its name no longer matters. No queue's name can hold it.
const ANYTHING: char = '=';

/// Reads the top-level `placement`; `None` if a rule had to be left out.
pub(super) fn rules(reader: &mut Reader, field: Option<Field>) -> Option<()> {
    let Some(field) = field else { return Some(()) };
    let rules = reader.each(Some(field), rule)?;
    reader.check(field, PLACEMENT_RULES.check(rules.len()))?;
    reader.draft.set_placement(rules, reader.place(field));
    Some(())
}

fn rule(reader: &mut Reader, field: Field) -> Option<(PlacementRule, Place)> {
    let record = reader.record(field, &["users", "tags", "queue", "override"])?;
    let users = reader.one_or_more(record.get("users"), |reader, it| reader.name_pattern(it));
    let tags = reader.tags(record.get("tags"));
    let overrides = reader.flag(record.get("override")).unwrap_or_default();
    let queue = reader.required(&record, "queue");
    let queue = reader.scalar(queue, pattern)?;
    Some((PlacementRule { users, tags, queue, overrides }, reader.place(field)))
}

/// A path with placeholders, from `root`.
fn pattern(text: &str) -> Result<String, String> {
    let is_rooted = text.split('.').next() == Some("root");
    let rooted = if is_rooted { text.into() } else { format!("root.{text}") };
    let example = substitute(&rooted, 'x').ok_or_else(|| {
        format!(
            "`{}` has braces with no name, or that do not pair; write {{user}} or {{TAG}}",
            excerpt(text)
        )
    })?;
    match example.parse::<QueuePath>() {
        Ok(_) => Ok(rooted),
        Err(_) => Err(format!("`{}` is not a path such as root.users.{{user}}", excerpt(text))),
    }
}

/// `pattern` with `mark` for each placeholder; `None` if its braces are wrong.
fn substitute(pattern: &str, mark: char) -> Option<String> {
    let mut parts = pattern.split('{');
    let mut text = String::from(parts.next()?);
    for part in parts {
        let (_, rest) = part.split_once('}').filter(|(name, _)| !name.trim().is_empty())?;
        text.push(mark);
        text.push_str(rest);
    }
    (!text.contains('}')).then_some(text)
}

/// The configured queues, for asking what a rule could reach.
pub(in crate::files) struct Reach<'q> {
    queues: &'q [QueueSpec],
    children: HashMap<QueuePath, Vec<&'q QueueSpec>>,
}

/// A queue that exists, or one that a template would make.
#[derive(Clone, Copy)]
struct Stop<'q> {
    path: Option<&'q QueuePath>,
    template: Option<&'q QueueSpec>,
}

impl<'q> Stop<'q> {
    fn at(queue: &'q QueueSpec) -> Self {
        Self { path: Some(&queue.path), template: queue.policy.template.as_deref() }
    }
}

impl<'q> Reach<'q> {
    pub fn new(queues: &'q [QueueSpec]) -> Self {
        let mut children = HashMap::<_, Vec<_>>::new();
        for (parent, queue) in queues.iter().filter_map(|it| Some((it.path.parent()?, it))) {
            children.entry(parent).or_default().push(queue);
        }
        Self { queues, children }
    }

    /// Why `rule` can never place work, if that is so.
    pub fn fault(&self, rule: &PlacementRule) -> Option<String> {
        let root = QueuePath::root();
        let configured = self.queues.iter().find(|queue| queue.path == root);
        let mut stops =
            vec![configured.map_or(Stop { path: Some(&root), template: None }, Stop::at)];
        for name in substitute(&rule.queue, ANYTHING)?.split('.').skip(1) {
            stops = stops.into_iter().flat_map(|stop| self.next(stop, name)).collect();
        }
        let queue = excerpt(&rule.queue);
        if stops.is_empty() {
            let hint = suggestion(&rule.queue, self.queues.iter().map(|it| it.path.as_str()));
            let advice = "add it, or give its parent a `template`";
            return Some(format!("placement: no queue `{queue}` can ever exist; {advice}{hint}"));
        }
        let is_parent = |stop: &Stop| stop.template.is_some() || !self.below(*stop).is_empty();
        let fault = format!("placement: `{queue}` is a parent; work goes in a leaf");
        stops.iter().all(is_parent).then_some(fault)
    }

    fn below(&self, stop: Stop) -> &[&'q QueueSpec] {
        stop.path.and_then(|path| self.children.get(path)).map_or(&[], Vec::as_slice)
    }

    /// The queues just below `stop` that `name` could stand for.
    fn next(&self, stop: Stop<'q>, name: &str) -> Vec<Stop<'q>> {
        let ends = name.split_once(ANYTHING).zip(name.rsplit_once(ANYTHING));
        let fits = |child: &str| match ends {
            Some(((start, _), (_, end))) => child.starts_with(start) && child.ends_with(end),
            None => child == name,
        };
        let known = self.below(stop).iter().filter(|child| fits(child.path.name()));
        let mut stops: Vec<_> = known.map(|child| Stop::at(child)).collect();
        let template = stop.template.filter(|_| ends.is_some() || stops.is_empty());
        stops.extend(template.map(|template| Stop { path: None, ..Stop::at(template) }));
        stops
    }
}
