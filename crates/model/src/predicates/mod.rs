//! A task's node requirements other than its selector, as query parameters of the node list.

mod node_subset;
mod task_rules;

pub use self::node_subset::NodeSubset;
pub use self::task_rules::RulePredicates;
use crate::query::QueryError;
use crate::selector::{Operator, Requirement};
use crate::spec::NodeTerm;
use crate::{Params, PartitionName, Resources, Selector, SelectorError, Toleration};

/// The key for a node's name in a node affinity term, as in Kubernetes' `matchFields`.
const NAME: &str = "metadata.name";
/// A term that no node matches, since every node has a name.
const NO_NODE: &str = "!metadata.name";
/// The value of `tolerate` for an empty list, since an empty parameter counts as absent.
const NO_TOLERATION: &str = "-";

/// Conditions on nodes, all of which must hold. An empty one always holds.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NodePredicates {
    /// The node is in one of these partitions.
    pub partitions: Vec<PartitionName>,
    /// The node matches one of these node affinity terms.
    pub any_of: Vec<NodeTerm>,
    /// These tolerate all the node's taints that would keep a task off.
    pub tolerations: Option<Vec<Toleration>>,
    /// The node has at least this much allocatable.
    pub size: Resources,
    /// The node has at least this much free.
    pub room: Resources,
    /// The node matches a term of each of these lists, as a task's volumes require.
    pub required: Vec<Vec<NodeTerm>>,
    pub rules: RulePredicates,
    /// The node is one of these.
    pub among: Option<NodeSubset>,
}

impl NodePredicates {
    pub const PARAMETERS: [&str; 13] = [
        "in",
        "anyOf",
        "tolerate",
        "size",
        "room",
        "require",
        "port",
        "antiAffinity",
        "taskLabels",
        "affinity",
        "spread",
        "spreadKey",
        "among",
    ];

    pub fn from_params(params: &Params) -> Result<Self, QueryError> {
        let toleration = |text: &str| (text != NO_TOLERATION).then(|| text.parse()).transpose();
        let tolerations = each(params, "tolerate", toleration)?;
        let is_given = !tolerations.is_empty();
        Ok(Self {
            partitions: each(params, "in", str::parse)?,
            any_of: each(params, "anyOf", term)?,
            tolerations: is_given.then(|| tolerations.into_iter().flatten().collect()),
            size: params.read("size")?.unwrap_or_default(),
            room: params.read("room")?.unwrap_or_default(),
            required: each(params, "require", alternatives)?,
            rules: RulePredicates::from_params(params)?,
            among: params.read("among")?,
        })
    }

    /// Whether any condition comes from a task's volumes, devices or rules about other tasks, which
    /// only a manifest can describe.
    pub fn has_task_rules(&self) -> bool {
        !self.required.is_empty() || self.rules != RulePredicates::default() || self.among.is_some()
    }

    /// Appends the parameters that [`Self::from_params`] reads.
    pub fn add_to(&self, mut params: Params) -> Params {
        for name in &self.partitions {
            params = params.plus("in", name);
        }
        for term in &self.any_of {
            params = params.plus("anyOf", spell(term));
        }
        if self.tolerations.as_ref().is_some_and(Vec::is_empty) {
            params = params.plus("tolerate", NO_TOLERATION);
        }
        for toleration in self.tolerations.iter().flatten() {
            params = params.plus("tolerate", toleration);
        }
        params = params.plus("size", self.size.spell()).plus("room", self.room.spell());
        for terms in &self.required {
            let terms: Vec<_> = terms.iter().map(spell).collect();
            let text = if terms.is_empty() { NO_NODE.into() } else { terms.join("|") };
            params = params.plus("require", text);
        }
        self.among.iter().fold(self.rules.add_to(params), |params, set| params.plus("among", set))
    }
}

/// Reads every value of the parameter `name`.
fn each<T, E: ToString>(
    params: &Params,
    name: &str,
    read: impl Fn(&str) -> Result<T, E>,
) -> Result<Vec<T>, QueryError> {
    params.all(name).map(|text| read(text).map_err(|error| QueryError::bad(name, error))).collect()
}

/// Reads terms with `|` between them, other than within a quoted value.
fn alternatives(text: &str) -> Result<Vec<NodeTerm>, NodeTermError> {
    let (mut is_quoted, mut is_escaped) = (false, false);
    let is_separator = |character| {
        match character {
            _ if is_escaped => is_escaped = false,
            '\\' => is_escaped = is_quoted,
            '"' => is_quoted = !is_quoted,
            _ => return character == '|' && !is_quoted,
        }
        false
    };
    text.split(is_separator).map(term).collect()
}

#[derive(Debug, thiserror::Error)]
enum NodeTermError {
    #[error(transparent)]
    Selector(#[from] SelectorError),
    #[error("`{NAME}` takes only `=` and `!=`")]
    NameOperator,
}

fn term(text: &str) -> Result<NodeTerm, NodeTermError> {
    let (mut term, mut labels) = (NodeTerm::default(), Vec::new());
    let selector = text.parse::<Selector>()?;
    for requirement in selector.requirements() {
        match (requirement.key.as_str(), &requirement.test) {
            (NAME, Operator::In(names)) if names.len() == 1 => term.named.extend_from_slice(names),
            (NAME, Operator::NotIn(names)) => term.not_named.extend_from_slice(names),
            (NAME, Operator::Absent) => return Ok(NodeTerm::default()),
            (NAME, _) => return Err(NodeTermError::NameOperator),
            _ => labels.push(requirement.clone()),
        }
    }
    Ok(NodeTerm { selector: labels.into_iter().collect(), ..term })
}

/// A node affinity term, written as a selector.
pub fn spell(term: &NodeTerm) -> String {
    if *term == NodeTerm::default() {
        return NO_NODE.into();
    }
    let named = term.named.iter().map(|name| Operator::In(vec![name.clone()]));
    let tests = named.chain(term.not_named.iter().map(|name| Operator::NotIn(vec![name.clone()])));
    let names = tests.filter_map(|test| Some(Requirement { key: NAME.parse().ok()?, test }));
    term.selector.clone().and(names).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn predicates_read_back_as_written() {
        let by_name = NodeTerm {
            named: vec!["n1".into()],
            ..term("zone in (a,b),metadata.name!=n2").unwrap()
        };
        let predicates = NodePredicates {
            partitions: vec!["gpu".parse().unwrap(), "default".parse().unwrap()],
            any_of: vec![by_name, NodeTerm::default()],
            tolerations: Some(
                ["*", "a", "a=", "a=b:NoExecute"].map(|text| text.parse().unwrap()).into(),
            ),
            size: "cpu=1500m,memory=1000001,gpu=2".parse().unwrap(),
            room: "memory=3Gi".parse().unwrap(),
            required: vec![alternatives(r#"a="x|\"y"|metadata.name=n1"#).unwrap()],
            rules: RulePredicates::from_params(&Params::parse(
                "port=80&port=53/udp@::1&antiAffinity=zone:app%3Dweb&taskLabels=-&affinity=rack:\
                 &spread=zone,maxSkew=2,minDomains=3,nodeTaintsPolicy=Honor:a&spreadKey=rack",
            ))
            .unwrap(),
            among: Some(NodeSubset { numbers: vec![0, 5, 6, 4999], checksum: 7 }),
        };
        assert_eq!((predicates.required[0].len(), predicates.rules.spread[0].max_skew), (2, 2));
        for predicates in [
            NodePredicates { tolerations: Some(Vec::new()), ..NodePredicates::default() },
            predicates,
        ] {
            let query = predicates.add_to(Params::default()).to_string();
            assert_eq!(
                NodePredicates::from_params(&Params::parse(&query)),
                Ok(predicates),
                "{query}"
            );
        }
    }
}
