//! Checks queue mappings, and converts those by user to placement rules. The root keeps the others,
//! so that `fit` knows when it cannot tell an application's queue.

use std::collections::BTreeSet;

use allot_formats::limits::PLACEMENT_RULES;
use allot_formats::syntax::json;
use allot_model::format::{count, excerpt};
use allot_model::policy::PlacementRule;
use allot_model::spec::QueueSpec;
use serde::Deserialize;

use super::mapping_rules::QueueNames;
use super::refusals::Release;
use super::{QueueReader, items};

const MAPPINGS: &str = "queue-mappings";
const FORMAT: &str = "mapping-rule-format";
const JSON: &str = "mapping-rule-json";
const JSON_FILE: &str = "mapping-rule-json-file";
const BY_APPLICATION: &str = "yarn.scheduler.queue-placement-rules.app-name";

/// What the releases refuse, with its key and line.
type Problem = (&'static [Release], &'static str, usize, String);

impl QueueReader<'_> {
    pub(super) fn mappings(&mut self) {
        let overrides = self.flag("queue-mappings-override.enable") == Some(true);
        let format = self.text(FORMAT);
        let is_json = format.as_ref().is_some_and(|(format, _)| format == "json");
        if let Some((_, line)) = format.filter(|(format, _)| format != "legacy" && !is_json) {
            self.refuse(&[Release::From34], FORMAT, line, "must be `legacy` or `json`");
        }
        let (list, line) = self.text(MAPPINGS).unwrap_or_default();
        let in_json = if is_json { self.text(JSON) } else { None };
        let in_file = if is_json && in_json.is_none() { self.text(JSON_FILE) } else { None };

        let queues: Vec<_> = self.config.queues.iter().map(|(queue, _)| queue).collect();
        let names = QueueNames::new(queues.iter().map(|queue| &queue.path), &self.creation);
        // 3.3 has no rules in JSON, so it reads the list whatever the format.
        let releases: &[&'static [Release]] = &[&[Release::UpTo33], &[Release::From34]];
        let mut problems: Vec<Problem> = Vec::new();
        for (mapping, &by) in items(&list).flat_map(|it| releases.iter().map(move |by| (it, by))) {
            let problem = match parts(mapping) {
                _ if is_json && by == [Release::From34] => continue,
                None => "is not `u:USER:QUEUE` or `g:GROUP:QUEUE`".into(),
                Some([_, _, target]) => match names.check(target, by[0]) {
                    Ok(()) => continue,
                    Err(problem) => problem.to_string(),
                },
            };
            let problem = format!("has `{}`, which {problem}", excerpt(mapping));
            problems.push((by, MAPPINGS, line, problem));
        }

        let (mut rules, mut unmapped, mut unapplied) = (Vec::new(), Vec::new(), Vec::new());
        let rule = |users, queue| PlacementRule { users, queue, overrides, ..Default::default() };
        for mapping in items(if is_json { "" } else { &list }) {
            let Some([kind, source, target]) = parts(mapping) else { continue };
            let users = if kind == "u" && source != "%user" { vec![source.into()] } else { vec![] };
            let is_convertible = kind == "u" && PLACEMENT_RULES.check(rules.len()).is_ok();
            match is_convertible.then(|| targets(target, &queues, &names)).flatten() {
                Some(paths) => rules.extend(paths.into_iter().map(|it| rule(users.clone(), it))),
                None => {
                    unmapped.push(mapping);
                    unapplied.push(rule(users, excerpt(mapping)));
                }
            }
        }
        if let Some((text, line)) = in_json {
            let mut refuse = |problem| problems.push((&[Release::From34], JSON, line, problem));
            match json::parse::<JsonRules>(&text, 1) {
                Err(error) => refuse(format!("cannot be read: {error}")),
                Ok(JsonRules { rules }) => {
                    for (number, written) in (1..).zip(rules) {
                        if let Some(problem) = written.problem(&names) {
                            refuse(format!("has a rule, number {number}, which {problem}"));
                        }
                        unapplied.push(rule(written.users(), format!("rule {number} of {JSON}")));
                    }
                }
            }
        }
        unapplied.extend(in_file.map(|(path, _)| rule(Vec::new(), excerpt(&path))));
        if let Some((Ok(list), _)) = self.properties.get_by_name(BY_APPLICATION) {
            unapplied.extend(items(&list).map(|mapping| rule(Vec::new(), excerpt(mapping))));
        }
        // Where YARN puts an application that names no queue.
        if let Ok(path) = names.find("default") {
            rules.push(PlacementRule { queue: path.to_string(), ..PlacementRule::default() });
        }
        self.config.placement = rules;
        self.config.raw.unmapped = unmapped.iter().map(|&mapping| mapping.into()).collect();
        for (releases, key, line, problem) in problems {
            self.refuse(releases, key, line, problem);
        }

        let Some((root, _)) = self.config.queues.first_mut() else { return };
        root.rules.unapplied_placement = unapplied;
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

/// The kind, the user or group, and the queue. As in Hadoop, empty parts do not count.
fn parts(mapping: &str) -> Option<[&str; 3]> {
    let parts = mapping.split(':').map(str::trim).filter(|part| !part.is_empty());
    let parts: [&str; 3] = Vec::from_iter(parts).try_into().ok()?;
    matches!(parts[0], "u" | "g").then_some(parts)
}

/// The paths that the queue of a mapping by user can stand for.
fn targets(target: &str, queues: &[&QueueSpec], names: &QueueNames) -> Option<Vec<String>> {
    let find = |name: &str| names.find(&names.resolve(name).ok()?).ok();
    Some(match target.rsplit_once('.') {
        None if target == "%user" => {
            // A bare `%user` names an existing leaf under any parent. It never creates one from a
            // template.
            let parents: BTreeSet<_> =
                queues.iter().filter_map(|queue| queue.path.parent()).collect();
            let fixed = queues.iter().filter(|queue| queue.policy.template.is_none());
            let fixed = fixed.filter(|queue| parents.contains(&queue.path));
            fixed.map(|parent| format!("{}.{{user}}", parent.path)).collect()
        }
        None => vec![find(target)?.to_string()],
        Some((parent, "%user")) => vec![format!("{}.{{user}}", find(parent)?)],
        Some((_, name)) if name.contains(['%', '{', '}']) => return None,
        Some((parent, name)) => vec![find(parent)?.child(name).ok()?.to_string()],
    })
}

#[derive(Deserialize)]
struct JsonRules {
    #[serde(default)]
    rules: Vec<JsonRule>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct JsonRule {
    r#type: Subject,
    matches: String,
    policy: Policy,
    parent_queue: Option<String>,
    custom_placement: Option<String>,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "camelCase")]
enum Subject {
    User,
    Group,
    Application,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Policy {
    Specified,
    Reject,
    DefaultQueue,
    SetDefaultQueue,
    User,
    PrimaryGroup,
    SecondaryGroup,
    PrimaryGroupUser,
    SecondaryGroupUser,
    ApplicationName,
    Custom,
}

impl JsonRule {
    /// Those whom it can match; none stands for anyone.
    fn users(&self) -> Vec<String> {
        let is_one = self.r#type == Subject::User && self.matches != "*";
        if is_one { vec![self.matches.clone()] } else { Vec::new() }
    }

    fn problem(&self, names: &QueueNames) -> Option<String> {
        if self.r#type == Subject::Group && self.matches == "*" {
            return Some("matches the group `*`".into());
        }
        let target = match (&self.policy, &self.custom_placement) {
            (Policy::Custom, None) => return Some("has no `customPlacement`".into()),
            (Policy::Custom, Some(target)) => target.clone(),
            (Policy::Specified | Policy::Reject | Policy::DefaultQueue, _) => return None,
            (Policy::SetDefaultQueue, _) => return None,
            // Any variable stands for the rest, which is not checked.
            _ => format!("{}.%user", self.parent_queue.as_ref()?),
        };
        names.check(&target, Release::From34).err().map(|problem| problem.to_string())
    }
}
