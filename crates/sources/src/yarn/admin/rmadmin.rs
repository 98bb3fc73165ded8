//! The command line of `yarn rmadmin`, as far as it concerns labels and queues.
//!
//! Invariant: a line that YARN carries out means the same here. `--server` and `--cluster` are
//! Allot's own, and may stand anywhere.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use allot_model::format::excerpt;

use super::{AdminRequestError, Label, LabelError, LabelRequest, NodeId, split, trim};

const ADD: &str = "-addToClusterNodeLabels";
const REMOVE: &str = "-removeFromClusterNodeLabels";
const REPLACE: &str = "-replaceLabelsOnNode";
const REFRESH: &str = "-refreshQueues";
const FAIL_ON_UNKNOWN: &str = "-failOnUnknownNodes";
/// In YARN this flag bypasses the ResourceManager. Allot accepts and ignores it.
const DIRECTLY: &str = "-directlyAccessNodeLabelStore";

const NO_LABELS: &str = "No cluster node-labels are specified";
const NO_MAPPINGS: &str = "No node-to-labels mappings are specified";

/// Each command with its arguments, and what it does.
const COMMANDS: [(&str, &str, &str); 5] = [
    (
        ADD,
        r#" <"label1(exclusive=true),label2(exclusive=false),label3">"#,
        "Add partitions, which are exclusive unless they say otherwise",
    ),
    (REMOVE, " <label1,label2,label3>", "Remove partitions that no queue names"),
    (
        REPLACE,
        r#" <"node1[:port]=label1 node2[:port]=label2"> [-failOnUnknownNodes]"#,
        "Put nodes in partitions; `node=` puts one in the default partition",
    ),
    (REFRESH, "", "Have the server read its files again"),
    ("-help", " [cmd]", "Show this help, or that of one command"),
];

const OPTIONS: &str = "
Options:
  --server URL    The Allot that schedules [default: ALLOT_SERVER]
  --cluster NAME  Of the server's clusters, change this one

An admin's token comes from ALLOT_TOKEN. As with YARN, the exit status is 0 or 255.
";

/// A command line that has been understood.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CommandLine {
    pub server: Option<String>,
    pub cluster: Option<String>,
    /// The command without its dash, which YARN puts before each of its errors.
    pub name: String,
    pub action: Action,
    /// Words after the command's argument, which YARN ignores silently.
    pub ignored: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    Change(LabelRequest),
    RefreshQueues,
    Help(String),
}

/// A command line that cannot be carried out.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}\n{usage}")]
pub struct UsageError {
    pub message: String,
    usage: String,
}

/// What is wrong with a command's arguments, in YARN's own words.
#[derive(Debug, thiserror::Error)]
enum ArgumentError {
    #[error("Missing argument for option: {0}")]
    MissingValue(&'static str),
    #[error("Unrecognized option: {}", excerpt(.0))]
    UnknownOption(String),
    #[error(
        "Input format for adding node-labels is not correct, it should be \
         labelName1[(exclusive=true/false)],LabelName2[] .."
    )]
    MalformedLabel,
    #[error("node name cannot be empty")]
    EmptyNodeName,
    #[error(transparent)]
    NodeId(#[from] AdminRequestError),
    #[error(transparent)]
    Label(#[from] LabelError),
}

/// Reads the words that follow `rmadmin`.
pub fn parse(words: &[impl AsRef<str>]) -> Result<CommandLine, UsageError> {
    let mut words: Vec<_> = words.iter().map(AsRef::as_ref).collect();
    let in_general =
        |error: &dyn Display| UsageError { message: error.to_string(), usage: help(None) };
    let server = take_option(&mut words, "--server").map_err(|error| in_general(&error))?;
    let cluster = take_option(&mut words, "--cluster").map_err(|error| in_general(&error))?;
    let [command, ref rest @ ..] = words[..] else {
        return Err(in_general(&"No command is specified"));
    };

    let name = excerpt(command.strip_prefix('-').unwrap_or(command));
    let misuse = |message| UsageError { message, usage: help(Some(command)) };
    let named = |error: &dyn Display| misuse(format!("{name}: {error}"));
    let (action, ignored) = match command {
        "-help" | "--help" | "-h" => (Action::Help(help(rest.first().copied())), Vec::new()),
        REFRESH if rest.is_empty() => (Action::RefreshQueues, Vec::new()),
        REFRESH => return Err(named(&"Takes no arguments")),
        ADD | REMOVE | REPLACE => {
            let mut values = values(command, rest).map_err(|error| named(&error))?.into_iter();
            let missing = if command == REPLACE { NO_MAPPINGS } else { NO_LABELS };
            let value = unquoted(values.next().ok_or_else(|| misuse(missing.into()))?);
            let request = match command {
                ADD => add(value),
                REMOVE => Ok(LabelRequest::Remove(items(value).map(Into::into).collect())),
                _ => replace(value, rest.contains(&FAIL_ON_UNKNOWN)),
            };
            let request = request.map_err(|error| named(&error))?;
            if request.is_empty() {
                return Err(named(&missing));
            }
            (Action::Change(request), values.map(Into::into).collect())
        }
        _ => return Err(named(&"Unknown command")),
    };
    Ok(CommandLine { server, cluster, name, action, ignored })
}

/// The help of `command`, or the full help if there is no such command.
pub fn help(command: Option<&str>) -> String {
    if let Some((name, arguments, _)) = COMMANDS.iter().find(|entry| Some(entry.0) == command) {
        return format!("Usage: allot rmadmin [{name}{arguments}]\n");
    }
    let commands = COMMANDS.map(|(name, rest, job)| format!("  {name}{rest}\n      {job}\n"));
    format!("Usage: allot rmadmin COMMAND\n\nCommands:\n{}{OPTIONS}", commands.concat())
}

/// Takes `--name VALUE` or `--name=VALUE` out of `words`.
fn take_option(words: &mut Vec<&str>, name: &'static str) -> Result<Option<String>, ArgumentError> {
    let Some(at) = words.iter().position(|word| word.split('=').next() == Some(name)) else {
        return Ok(None);
    };
    match words.remove(at).split_once('=') {
        Some((_, value)) => Ok(Some(value.into())),
        None if at < words.len() => Ok(Some(words.remove(at).into())),
        None => Err(ArgumentError::MissingValue(name)),
    }
}

/// The words that are not flags. The one right after the command is its argument, dash or no dash.
fn values<'a>(command: &str, words: &[&'a str]) -> Result<Vec<&'a str>, ArgumentError> {
    let is_flag = |word: &str| word == DIRECTLY || (command, word) == (REPLACE, FAIL_ON_UNKNOWN);
    match words.iter().skip(1).find(|&&word| word.starts_with('-') && !is_flag(word)) {
        Some(&unknown) => Err(ArgumentError::UnknownOption(unknown.into())),
        None => Ok(words.iter().copied().filter(|&word| !is_flag(word)).collect()),
    }
}

/// Strips the double quotes that a script's own quoting has left around `value`.
fn unquoted(value: &str) -> &str {
    let inner = value.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    inner.filter(|inner| !inner.contains('"')).unwrap_or(value)
}

fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(trim).filter(|item| !item.is_empty())
}

fn add(labels: &str) -> Result<LabelRequest, ArgumentError> {
    items(labels).map(label).collect::<Result<_, _>>().map(LabelRequest::Add)
}

/// Reads `name` or `name(exclusive=false)`. As in YARN, text after the `)` is ignored.
fn label(item: &str) -> Result<Label, ArgumentError> {
    let (name, property) = match (item.find('('), item.find(')')) {
        (None, None) => (item, ""),
        (Some(open), Some(close)) if open < close => (&item[..open], &item[open + 1..close]),
        _ => return Err(ArgumentError::MalformedLabel),
    };
    let exclusive = match property.split_once('=').map(|(key, value)| (trim(key), trim(value))) {
        Some(("exclusive", "true")) => true,
        Some(("exclusive", "false")) => false,
        None if trim(property).is_empty() => true,
        _ => return Err(ArgumentError::MalformedLabel),
    };
    Ok(Label { name: trim(name).into(), exclusive })
}

/// Reads `h1=a h2:8041=b h3=`. `h1,a` is an older spelling, and a word with `#` first is skipped.
fn replace(mappings: &str, known_nodes_only: bool) -> Result<LabelRequest, ArgumentError> {
    let mut nodes = BTreeMap::new();
    let words = mappings.split([' ', '\n']).map(trim);
    for word in words.filter(|word| !word.is_empty() && !word.starts_with('#')) {
        let (node, labels) = match split(word, '=')[..] {
            [node, labels] => (node, labels),
            [node, ..] if word.ends_with('=') => (node, ""),
            _ => word.split_once(',').unwrap_or((word, "")),
        };
        if trim(node).is_empty() {
            return Err(ArgumentError::EmptyNodeName);
        }
        let id = node.parse::<NodeId>()?;
        let labels: BTreeSet<_> = items(labels).map(String::from).collect();
        if labels.len() > 1 {
            let error = LabelError::SeveralLabels { count: labels.len(), host: excerpt(node) };
            return Err(error.into());
        }
        nodes.insert(id, labels);
    }
    Ok(LabelRequest::Replace { nodes, known_nodes_only })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flags_may_stand_anywhere() {
        let lines = [
            "--server u --cluster c -replaceLabelsOnNode h=a -failOnUnknownNodes",
            "-replaceLabelsOnNode -failOnUnknownNodes --cluster=c h:0,a --server=u",
        ];
        let [first, second] =
            lines.map(|line| parse(&line.split(' ').collect::<Vec<_>>()).unwrap());
        assert_eq!(first, second);
        assert_eq!((first.server.as_deref(), first.cluster.as_deref()), (Some("u"), Some("c")));
        assert!(
            matches!(first.action, Action::Change(LabelRequest::Replace { known_nodes_only, .. })
            if known_nodes_only)
        );
    }

    #[test]
    fn whatever_is_understood_reaches_the_server_unchanged() {
        let parts = ["a", "é", "0", "-", "=", ",", ":", "(", ")", " ", "\n", "\t", "\"", "#"];
        let (mut random, mut understood) = (fastrand::Rng::with_seed(1), 0);
        for command in [ADD, REMOVE, REPLACE].repeat(3000) {
            let value: String = (0..6).filter_map(|_| random.choice(parts)).collect();
            let Ok(CommandLine { action: Action::Change(request), .. }) = parse(&[command, &value])
            else {
                continue;
            };
            let (_, params, body) = request.to_post();
            let received = match command {
                ADD => LabelRequest::add(body.to_string().as_bytes()),
                REMOVE => Ok(LabelRequest::Remove(params.all("labels").map(Into::into).collect())),
                _ => LabelRequest::replace(body.to_string().as_bytes(), false),
            };
            assert_eq!(received, Ok(request), "{command} {value:?}");
            understood += 1;
        }
        assert!(understood > 3000);
    }
}
