//! Checks `placementrules`. What YuniKorn would refuse is an error.

use allot_formats::syntax::Value;
use allot_model::QueuePath;
use allot_model::format::excerpt;

use super::queues::QueueDefinitions;
use super::{Validator, field, line_of};

const KEYS: &[&str] = &["name", "create", "filter", "parent", "value"];

pub(super) fn check_rules(check: &mut Validator, partition: &Value, queues: &QueueDefinitions) {
    for rule in check.list(partition, "placementrules") {
        let chain = Vec::from_iter(std::iter::successors(Some(rule), |link| field(link, "parent")));
        // The fixed start of the queue's path, up to the first rule that varies by application.
        let (mut path, mut is_dynamic) = (None::<String>, false);
        for link in chain.into_iter().rev() {
            let fixed = check_rule(check, link);
            is_dynamic |= fixed.is_none();
            let (Some(value), false) = (fixed, is_dynamic) else { continue };
            path = match path {
                Some(_) if value.split('.').next() == Some("root") => {
                    let message = "only the outermost rule may name a queue from `root`";
                    check.error(line_of(link, "value"), message);
                    is_dynamic = true;
                    None
                }
                Some(parent) => Some(format!("{parent}.{value}")),
                None => Some(value),
            };
        }
        let creates = check.flag(rule, "create");
        if let Some(problem) = path.and_then(|path| problem(&path, is_dynamic, creates, queues)) {
            check.error(rule.line, problem);
        }
    }
}

/// Checks one rule without its parent, and gives its queue if that is fixed.
fn check_rule(check: &mut Validator, rule: &Value) -> Option<String> {
    check.keys(rule, "a placement rule", KEYS);
    check.flag(rule, "create");
    if let Some(filter) = check.map(rule, "filter", &["type", "users", "groups"]) {
        let kind = check.text(filter, "type");
        if !matches!(kind.to_lowercase().as_str(), "" | "allow" | "deny") {
            let message = format!("`{}` is no type of filter; use allow or deny", excerpt(kind));
            check.error(line_of(filter, "type"), message);
        }
        check.list(filter, "users");
        check.list(filter, "groups");
    }
    let (name, value) = (check.text(rule, "name").to_lowercase(), check.text(rule, "value"));
    match name.as_str() {
        "fixed" | "tag" if value.is_empty() => {
            check.error(rule.line, format!("the rule `{name}` needs a `value`"));
        }
        "fixed" => return Some(value.to_lowercase()),
        "provided" | "user" | "tag" => {}
        _ => {
            let known = "use provided, user, fixed or tag";
            let message = format!("`{}` is no placement rule; {known}", excerpt(&name));
            check.error(line_of(rule, "name"), message);
        }
    }
    None
}

/// Why a rule cannot place work in `path` or, if `is_dynamic`, below it.
fn problem(
    path: &str,
    is_dynamic: bool,
    creates: bool,
    queues: &QueueDefinitions,
) -> Option<String> {
    let path = match QueuePath::lenient(path) {
        Ok(path) => path,
        Err(error) => return Some(error.to_string()),
    };
    let nearest = path.lineage().find(|ancestor| queues.contains_key(ancestor))?;
    let is_parent = queues[&nearest].is_parent;
    if nearest == path && !is_dynamic {
        is_parent.then(|| format!("the rule places work in `{path}`, which is not a leaf"))
    } else if !is_parent {
        Some(format!("the rule places work below `{nearest}`, which needs `parent: true`"))
    } else if nearest != path && !creates {
        Some(format!("the rule names `{path}`, which does not exist; add it, or `create: true`"))
    } else {
        None
    }
}
