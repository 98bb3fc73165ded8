//! A task's node requirements other than its selector, as query parameters of the node list.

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
}

impl NodePredicates {
    pub const PARAMETERS: [&str; 5] = ["in", "anyOf", "tolerate", "size", "room"];

    /// Reads `size` and `room`, and any number of `in`, `anyOf` and `tolerate`.
    pub fn from_params(params: &Params) -> Result<Self, QueryError> {
        let tolerated = params.all("tolerate").filter(|&text| text != NO_TOLERATION);
        let tolerations =
            tolerated.map(|text| text.parse().map_err(|error| QueryError::bad("tolerate", error)));
        let partitions =
            params.all("in").map(|text| text.parse().map_err(|error| QueryError::bad("in", error)));
        let any_of = params
            .all("anyOf")
            .map(|text| term(text).map_err(|error| QueryError::bad("anyOf", error)));
        Ok(Self {
            partitions: partitions.collect::<Result<_, _>>()?,
            any_of: any_of.collect::<Result<_, _>>()?,
            tolerations: params.get("tolerate").map(|_| tolerations.collect()).transpose()?,
            size: params.read("size")?.unwrap_or_default(),
            room: params.read("room")?.unwrap_or_default(),
        })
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
        params.plus("size", self.size.spell()).plus("room", self.room.spell())
    }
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
        };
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
