//! Reads `placement`. A rule is an error if no user and no tag could make it name a leaf queue.

use allot_model::QueuePath;
use allot_model::format::excerpt;
use allot_model::policy::PlacementRule;
use allot_model::spec::QueueSpec;

use super::error::ValueError;
use super::field::{Field, FieldReader};
use super::write::QueueTree;
use crate::limits::PLACEMENT_RULES;
use crate::{Location, suggestion};

/// Replaces each `{placeholder}` of a rule's path. No queue's name can hold this character.
const WILDCARD: char = '=';

pub(super) fn rules(reader: &mut FieldReader, field: Option<Field>) -> Option<()> {
    let Some(field) = field else { return Some(()) };
    let rules = reader.each(Some(field), rule)?;
    reader.check(field, PLACEMENT_RULES.check(rules.len()))?;
    reader.defs.set_placement(rules, reader.location(field));
    Some(())
}

fn rule(reader: &mut FieldReader, field: Field) -> Option<(PlacementRule, Location)> {
    let mapping = reader.mapping(field, &["users", "tags", "queue", "override"])?;
    let users = reader.one_or_more(mapping.get("users"), |reader, user| reader.name_pattern(user));
    let tags = reader.labels(mapping.get("tags"));
    let overrides = reader.flag(mapping.get("override")).unwrap_or_default();
    let queue = reader.required(&mapping, "queue");
    let queue = reader.scalar(queue, pattern)?;
    Some((PlacementRule { users, tags, queue, overrides }, reader.location(field)))
}

/// A path with placeholders, from `root`.
fn pattern(text: &str) -> Result<String, ValueError> {
    let is_rooted = text.split('.').next() == Some("root");
    let rooted = if is_rooted { text.into() } else { format!("root.{text}") };
    let example =
        substitute(&rooted, 'x').ok_or_else(|| ValueError::BadPlaceholder(text.into()))?;
    match example.parse::<QueuePath>() {
        Ok(_) => Ok(rooted),
        Err(_) => Err(ValueError::NotQueuePattern(text.into())),
    }
}

/// `pattern` with `filler` for each placeholder; `None` if its braces are wrong.
fn substitute(pattern: &str, filler: char) -> Option<String> {
    let mut parts = pattern.split('{');
    let mut text = String::from(parts.next()?);
    for part in parts {
        let (_, rest) = part.split_once('}').filter(|(name, _)| !name.trim().is_empty())?;
        text.push(filler);
        text.push_str(rest);
    }
    (!text.contains('}')).then_some(text)
}

/// Checks placement rules against the configured queues.
pub struct RuleChecker<'q> {
    queues: &'q [QueueSpec],
    tree: QueueTree<'q>,
}

/// A queue that exists, or one that a template would make.
#[derive(Clone, Copy)]
struct Candidate<'q> {
    path: Option<&'q QueuePath>,
    template: Option<&'q QueueSpec>,
}

impl<'q> Candidate<'q> {
    fn at(queue: &'q QueueSpec) -> Self {
        Self { path: Some(&queue.path), template: queue.policy.template.as_deref() }
    }
}

impl<'q> RuleChecker<'q> {
    pub fn new(queues: &'q [QueueSpec]) -> Self {
        Self { queues, tree: QueueTree::new(queues) }
    }

    /// Why `rule` can never place work, if that is so.
    pub fn error(&self, rule: &PlacementRule) -> Option<String> {
        let root = QueuePath::root();
        let configured = self.queues.iter().find(|queue| queue.path == root);
        let mut candidates =
            vec![configured.map_or(Candidate { path: Some(&root), template: None }, Candidate::at)];
        for name in substitute(&rule.queue, WILDCARD)?.split('.').skip(1) {
            candidates =
                candidates.into_iter().flat_map(|candidate| self.next(candidate, name)).collect();
        }
        let queue = excerpt(&rule.queue);
        if candidates.is_empty() {
            let hint = suggestion(&rule.queue, self.queues.iter().map(|queue| queue.path.as_str()));
            let advice = "add it, or give its parent a `template`";
            return Some(format!("placement: no queue `{queue}` can ever exist; {advice}{hint}"));
        }
        let is_parent = |candidate: &Candidate| {
            candidate.template.is_some() || !self.below(*candidate).is_empty()
        };
        let error = format!("placement: `{queue}` is a parent; work goes in a leaf");
        candidates.iter().all(is_parent).then_some(error)
    }

    fn below(&self, candidate: Candidate) -> &[&'q QueueSpec] {
        candidate.path.map_or(&[], |path| self.tree.below(Some(path.clone())))
    }

    /// The children of `candidate` that `name`, which may hold wildcards, could match.
    fn next(&self, candidate: Candidate<'q>, name: &str) -> Vec<Candidate<'q>> {
        let ends = name.split_once(WILDCARD).zip(name.rsplit_once(WILDCARD));
        let fits = |child: &str| match ends {
            Some(((start, _), (_, end))) => child.starts_with(start) && child.ends_with(end),
            None => child == name,
        };
        let known = self.below(candidate).iter().filter(|child| fits(child.path.name()));
        let mut candidates: Vec<_> = known.map(|child| Candidate::at(child)).collect();
        if let Some(template) = candidate.template
            && (ends.is_some() || candidates.is_empty())
        {
            candidates.push(Candidate { path: None, ..Candidate::at(template) });
        }
        candidates
    }
}
