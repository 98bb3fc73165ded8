//! Checks `placementrules`. What YuniKorn would refuse is an error.
//!
//! Its validator follows the fixed start of each rule through the queues as they are written: it
//! sees their letter case and their `parent` flags, and not the queues that they become.

use std::sync::LazyLock;

use allot_formats::syntax::Value;
use allot_model::format::excerpt;
use regex_lite::Regex;

use super::queues::{is_queue_name, written_root};
use super::user_limits::PrincipalKind;
use super::{Validator, field, go_yaml, items, line_of};

const KEYS: &[&str] = &["name", "create", "filter", "parent", "value"];

pub(super) fn check_rules(check: &mut Validator, partition: &Value) {
    for rule in check.list(partition, "placementrules") {
        let chain = Vec::from_iter(std::iter::successors(Some(rule), |link| field(link, "parent")));
        let faults = chain.iter().filter(|link| !check_rule(check, link)).count();
        if faults == 0 {
            check_fixed_path(check, &chain, partition);
        }
    }
}

fn text<'v>(map: &'v Value, key: &str) -> &'v str {
    field(map, key).and_then(Value::text).unwrap_or_default()
}

fn is_set(map: &Value, key: &str) -> bool {
    go_yaml::flag(text(map, key), false) == Some(true)
}

/// Checks one rule without its parent, and tells whether its name and value are sound.
fn check_rule(check: &mut Validator, rule: &Value) -> bool {
    check.keys(rule, "a placement rule", KEYS);
    check.flag(rule, "create");
    if let Some(filter) = check.map(rule, "filter", &["type", "users", "groups"]) {
        check_filter(check, filter);
    }
    let name = check.text(rule, "name").to_lowercase();
    let value = check.text(rule, "value").to_lowercase();
    let (key, message) = match name.as_str() {
        "fixed" | "tag" if value.is_empty() => {
            ("name", format!("the rule `{name}` needs a `value`"))
        }
        "fixed" if !value.split('.').all(is_queue_name) => {
            ("value", format!("`{}` is not a valid queue path", excerpt(&value)))
        }
        // YuniKorn takes any name that begins with these four letters as a full path.
        "fixed" if value.starts_with("root") && field(rule, "parent").is_some() => {
            ("value", "only the outermost rule may name a queue from `root`".into())
        }
        "provided" | "user" | "tag" | "fixed" => return true,
        _ => {
            let known = "use provided, user, fixed or tag";
            ("name", format!("`{}` is no placement rule; {known}", excerpt(&name)))
        }
    };
    check.error(line_of(rule, key), message);
    false
}

fn check_filter(check: &mut Validator, filter: &Value) {
    let (kind, line) = (check.text(filter, "type"), line_of(filter, "type"));
    let (lower, shown) = (kind.to_lowercase(), excerpt(kind));
    if !matches!(lower.as_str(), "" | "allow" | "deny") {
        check.error(line, format!("`{shown}` is no type of filter; use allow or deny"));
    } else if lower == "deny" && kind != lower {
        check
            .warn(line, format!("YuniKorn takes the filter type `{shown}` as allow; write `deny`"));
    }
    for (key, kind) in [("users", PrincipalKind::User), ("groups", PrincipalKind::Group)] {
        if let [(only, line)] = check.texts(filter, key)[..]
            && !kind.allows(only)
            && !is_pattern(only)
        {
            let (only, noun) = (excerpt(only), kind.noun());
            check.error(line, format!("`{only}` is neither a {noun} nor a regular expression"));
        }
    }
}

/// Whether YuniKorn takes a filter's only entry as a regular expression, and can compile it.
fn is_pattern(text: &str) -> bool {
    text.contains(|c| "^$*+?()[{}|".contains(c))
        && without_go_syntax(text).is_some_and(|plain| Regex::new(&plain).is_ok())
}

/// `pattern` with a letter in place of what only Go has: quoted text, Unicode classes and stray
/// braces. `None` if it has what only Go refuses.
fn without_go_syntax(pattern: &str) -> Option<String> {
    const MAX_REPEATS: u32 = 1000;
    static TOKEN: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let kinds = [
            r"(?<letter>\\Q.*?(?:\\E|$)|\\[pP](?:\{[^}]*\}|.))",
            r"\\x\{[^}]*\}|\\.",
            r"(?<class>\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]])*\])",
            r"\(\?(?<flags>[a-zOQ-Z-]*)",
            r"(?<repeat>[*+?]|\{\d+(?:,\d*)?\})\??",
            r"(?<brace>[{}])|.",
        ];
        Regex::new(&format!("(?s){}", kinds.join("|"))).ok()
    });
    let (mut plain, mut follows_repeat) = (String::new(), false);
    for token in TOKEN.as_ref()?.captures_iter(pattern) {
        let part = |name| token.name(name).map(|found| found.as_str());
        let mut counts = part("repeat").unwrap_or_default().split(|c: char| !c.is_ascii_digit());
        let is_too_many = |count: &str| {
            !count.is_empty() && !count.parse().is_ok_and(|count: u32| count <= MAX_REPEATS)
        };
        if (follows_repeat && part("repeat").is_some())
            || counts.any(is_too_many)
            || part("flags").is_some_and(|flags| flags.contains(|c| !"imsU-".contains(c)))
        {
            return None;
        }
        follows_repeat = part("repeat").is_some();
        let is_letter = part("letter").or(part("brace")).is_some()
            || part("class").is_some_and(|class| class.contains("\\p") || class.contains("\\P"));
        plain.push_str(if is_letter { "a" } else { token.get(0)?.as_str() });
    }
    Some(plain)
}

/// Checks the part of a rule's path that is the same for all applications. `chain` is the rule and
/// then its parents.
fn check_fixed_path(check: &mut Validator, chain: &[&Value], partition: &Value) {
    let fixed = chain.iter().rev().take_while(|link| text(link, "name") == "fixed");
    let values: Vec<_> = fixed.map(|link| text(link, "value")).collect();
    let (Some(outermost), Some(rule)) = (values.first(), chain.first()) else { return };
    let prefix = if outermost.starts_with("root") { "" } else { "root." };
    let path = format!("{prefix}{}", values.join(".")).to_lowercase();
    let (shown, is_dynamic) = (excerpt(&path), values.len() < chain.len());
    let creates = is_set(rule, "create");
    let missing = |hint: &str| {
        (!creates).then(|| format!("the rule names `{shown}`, which does not exist; {hint}"))
    };
    let needs_flag = |queue: &str| {
        format!("the rule places work below `{}`, which needs `parent: true`", excerpt(queue))
    };

    let mut names = path.split('.');
    let is_rooted = names.next() == Some("root");
    let mut children = items(written_root(partition).unwrap_or(partition), "queues");
    let (mut reached, mut is_flagged) = (String::from("root"), true);
    let problem = loop {
        if !is_rooted {
            break missing("YuniKorn takes a name that begins with `root` as a full path");
        }
        let Some(name) = names.next() else {
            break match (is_dynamic, is_flagged) {
                (true, false) => Some(needs_flag(&reached)),
                (false, true) => {
                    Some(format!("the rule places work in `{shown}`, which is not a leaf"))
                }
                (false, false) if !children.is_empty() => {
                    let message = format!("the rule places nothing, since `{shown}` is not a leaf");
                    return check.warn(rule.line, message);
                }
                _ => None,
            };
        };
        if children.is_empty() && !is_flagged {
            break Some(needs_flag(&reached));
        }
        let Some(queue) = children.iter().find(|queue| text(queue, "name") == name) else {
            let mut written = children.iter().map(|queue| text(queue, "name"));
            break missing(&match written.find(|other| other.eq_ignore_ascii_case(name)) {
                Some(other) => format!("write the name of the queue `{other}` in lower case"),
                None => "add it, or `create: true`".into(),
            });
        };
        (children, is_flagged) = (items(queue, "queues"), is_set(queue, "parent"));
        reached = format!("{reached}.{name}");
    };
    if let Some(problem) = problem {
        check.error(rule.line, problem);
    }
}
