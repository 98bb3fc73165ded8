//! Host ports, pod affinity and topology spread, as query parameters of the node list.

use std::str::FromStr;

use crate::affinity::{AffinityTerm, HostPort, InterTaskRules, Spread};
use crate::format::excerpt;
use crate::query::QueryError;
use crate::selector::{Operator, Requirement};
use crate::{LabelKey, Labels, NameError, Params, Selector, SelectorError};

/// The value of `taskLabels` for a task with none, since an empty parameter counts as absent.
const NO_LABELS: &str = "-";

/// The rules about other tasks that a node must satisfy for one more task.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RulePredicates {
    pub ports: Vec<HostPort>,
    pub anti_affinity: Vec<AffinityTerm>,
    /// The task's labels. If they are given, running tasks' anti-affinity to them applies.
    pub labels: Option<Labels>,
    pub affinity: Vec<AffinityTerm>,
    pub spread: Vec<Spread>,
    /// The topology keys of the task's further spreads. A node without one counts toward no spread.
    pub spread_keys: Vec<LabelKey>,
}

#[derive(Debug, thiserror::Error)]
enum RuleError {
    #[error(transparent)]
    Selector(#[from] SelectorError),
    #[error(transparent)]
    Key(#[from] NameError),
    #[error("expected {expected}, found `{found}`")]
    Form { expected: &'static str, found: String },
}

fn expected(expected: &'static str, found: &str) -> RuleError {
    RuleError::Form { expected, found: excerpt(found) }
}

impl RulePredicates {
    pub(super) fn from_params(params: &Params) -> Result<Self, QueryError> {
        Ok(Self {
            ports: super::each(params, "port", port)?,
            anti_affinity: super::each(params, "antiAffinity", term)?,
            labels: super::each(params, "taskLabels", labels)?.pop(),
            affinity: super::each(params, "affinity", term)?,
            spread: super::each(params, "spread", spread)?,
            spread_keys: super::each(params, "spreadKey", LabelKey::from_str)?,
        })
    }

    pub(super) fn add_to(&self, params: Params) -> Params {
        let spell = |term: &AffinityTerm| format!("{}:{}", term.domain, term.tasks);
        let values = (self.ports.iter().map(|port| ("port", spell_port(port))))
            .chain(self.anti_affinity.iter().map(|term| ("antiAffinity", spell(term))))
            .chain(self.labels.iter().map(|labels| ("taskLabels", spell_labels(labels))))
            .chain(self.affinity.iter().map(|term| ("affinity", spell(term))))
            .chain(self.spread.iter().map(|spread| ("spread", spell_spread(spread))))
            .chain(self.spread_keys.iter().map(|key| ("spreadKey", key.to_string())));
        values.fold(params, |params, (name, value)| params.plus(name, value))
    }

    /// These as a task's rules. Each of `spread_keys` becomes a spread that allows any skew, after
    /// those of `spread`.
    pub fn to_rules(&self) -> InterTaskRules {
        let unbounded = |key: &LabelKey| {
            let of = AffinityTerm { tasks: Selector::default(), domain: key.clone() };
            Spread { max_skew: u32::MAX, ..plain_spread(of) }
        };
        let further = self.spread_keys.iter().map(unbounded);
        InterTaskRules {
            labels: self.labels.clone().unwrap_or_default(),
            ports: self.ports.clone(),
            affinity: self.affinity.clone(),
            anti_affinity: self.anti_affinity.clone(),
            spread: self.spread.iter().cloned().chain(further).collect(),
            ..InterTaskRules::default()
        }
    }
}

/// Reads `NUMBER[/PROTOCOL][@ADDRESS]`.
fn port(text: &str) -> Result<HostPort, RuleError> {
    let (rest, address) = text.split_once('@').map_or((text, None), |(a, b)| (a, Some(b.into())));
    let (number, protocol) = rest.split_once('/').unwrap_or((rest, "TCP"));
    let number = number.parse().map_err(|_| expected("NUMBER[/PROTOCOL][@ADDRESS]", text))?;
    Ok(HostPort { address, protocol: protocol.to_ascii_uppercase(), number })
}

fn spell_port(HostPort { address, protocol, number }: &HostPort) -> String {
    let address = address.as_ref().map(|address| format!("@{address}")).unwrap_or_default();
    format!("{number}/{protocol}{address}")
}

fn term(text: &str) -> Result<AffinityTerm, RuleError> {
    let (key, tasks) = text.split_once(':').ok_or_else(|| expected("KEY:SELECTOR", text))?;
    Ok(AffinityTerm { tasks: tasks.parse()?, domain: key.parse()? })
}

fn labels(text: &str) -> Result<Labels, RuleError> {
    if text == NO_LABELS {
        return Ok(Labels::new());
    }
    let label = |Requirement { key, test }: &Requirement| match test {
        Operator::In(values) if values.len() == 1 => Ok((key.clone(), values[0].clone())),
        _ => Err(expected("KEY=VALUE pairs", text)),
    };
    text.parse::<Selector>()?.requirements().iter().map(label).collect()
}

fn spell_labels(labels: &Labels) -> String {
    let pairs = labels.iter().map(|(key, value)| Requirement::exactly(key.clone(), Some(value)));
    if labels.is_empty() { NO_LABELS.into() } else { pairs.collect::<Selector>().to_string() }
}

/// A spread with Kubernetes' defaults and a skew of 1.
fn plain_spread(of: AffinityTerm) -> Spread {
    Spread {
        of,
        max_skew: 1,
        min_domains: 1,
        honours_selector: true,
        among: Vec::new(),
        honours_taints: false,
    }
}

/// Reads `KEY[,OPTION]...:SELECTOR`.
fn spread(text: &str) -> Result<Spread, RuleError> {
    const OPTIONS: &str =
        "maxSkew=N, minDomains=N, nodeAffinityPolicy=Ignore or nodeTaintsPolicy=Honor";
    let form = || expected("KEY[,OPTION]...:SELECTOR", text);
    let (head, tasks) = text.split_once(':').ok_or_else(form)?;
    let mut parts = head.split(',');
    let domain = parts.next().unwrap_or_default().parse()?;
    let mut spread = plain_spread(AffinityTerm { tasks: tasks.parse()?, domain });
    for option in parts {
        let number = |value: &str| value.parse().map_err(|_| expected(OPTIONS, option));
        match option.split_once('=') {
            Some(("maxSkew", value)) => spread.max_skew = number(value)?,
            Some(("minDomains", value)) => spread.min_domains = number(value)?,
            Some(("nodeAffinityPolicy", "Ignore")) => spread.honours_selector = false,
            Some(("nodeTaintsPolicy", "Honor")) => spread.honours_taints = true,
            _ => return Err(expected(OPTIONS, option)),
        }
    }
    Ok(spread)
}

fn spell_spread(spread: &Spread) -> String {
    let mut head = format!("{},maxSkew={}", spread.of.domain, spread.max_skew);
    if spread.min_domains != 1 {
        head += &format!(",minDomains={}", spread.min_domains);
    }
    if !spread.honours_selector {
        head += ",nodeAffinityPolicy=Ignore";
    }
    if spread.honours_taints {
        head += ",nodeTaintsPolicy=Honor";
    }
    format!("{head}:{}", spread.of.tasks)
}
