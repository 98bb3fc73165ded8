//! Parses and writes the JSON bodies of YARN's label routes.
//!
//! As in YARN, one item may stand for a list, a scalar may be quoted or not, and unknown keys are
//! ignored: a body with no known key is an empty request.

use std::collections::BTreeMap;

use allot_model::Params;
use serde_json::{Value, json};

use super::{AdminRequestError, Label, LabelRequest};

impl LabelRequest {
    /// The parameter of `replace-node-to-labels` that stands for `rmadmin`'s flag of the same
    /// name. YARN's own route has none.
    pub const FAIL_ON_UNKNOWN_NODES: &str = "failOnUnknownNodes";

    /// Reads the body of `add-node-labels`. A label is shared unless it says otherwise, which is
    /// the opposite of `rmadmin`'s default.
    pub fn add(body: &[u8]) -> Result<Self, AdminRequestError> {
        let label = |item: &Value| {
            let exclusive = text(&item["exclusivity"]).unwrap_or_default();
            let exclusive = matches!(exclusive.trim(), "true" | "1");
            Label { name: text(&item["name"]).unwrap_or_default(), exclusive }
        };
        let body = parse(body)?;
        Ok(Self::Add(items(&body["nodeLabelInfo"]).iter().map(label).collect()))
    }

    /// Reads the body of `replace-node-to-labels`. Of two entries for one node, the last counts.
    pub fn replace(body: &[u8], known_nodes_only: bool) -> Result<Self, AdminRequestError> {
        let (body, mut nodes) = (parse(body)?, BTreeMap::new());
        let no_name = || AdminRequestError::Body("each of `labels` must be a label's name".into());
        let no_id = || AdminRequestError::Body("an item has no `nodeId`".into());
        for entry in items(&body["nodeToLabels"]) {
            let labels = items(&entry["labels"]).iter().map(text).collect::<Option<_>>();
            nodes.insert(
                text(&entry["nodeId"]).ok_or_else(no_id)?.parse()?,
                labels.ok_or_else(no_name)?,
            );
        }
        Ok(Self::Replace { nodes, known_nodes_only })
    }

    /// The route under `/ws/v1/cluster` that takes it, with the parameters and the body to post.
    pub fn to_post(&self) -> (&'static str, Params, Value) {
        let none = Params::default();
        match self {
            Self::Add(labels) => {
                let item =
                    |label: &Label| json!({"name": label.name, "exclusivity": label.exclusive});
                let labels: Vec<_> = labels.iter().map(item).collect();
                ("add-node-labels", none, json!({"nodeLabelInfo": labels}))
            }
            Self::Remove(labels) => {
                let params = labels.iter().fold(none, |params, name| params.plus("labels", name));
                ("remove-node-labels", params, json!({}))
            }
            Self::Replace { nodes, known_nodes_only } => {
                let entries = nodes
                    .iter()
                    .map(|(id, labels)| json!({"nodeId": id.to_string(), "labels": labels}));
                let body = json!({"nodeToLabels": entries.collect::<Vec<_>>()});
                let params = none.plus(Self::FAIL_ON_UNKNOWN_NODES, known_nodes_only);
                ("replace-node-to-labels", params, body)
            }
        }
    }
}

fn parse(body: &[u8]) -> Result<Value, AdminRequestError> {
    match serde_json::from_slice(body) {
        Ok(object @ Value::Object(_)) => Ok(object),
        Ok(_) => Err(AdminRequestError::Body("the body must be a JSON object".into())),
        Err(error) => Err(AdminRequestError::Body(format!("the body is not JSON: {error}"))),
    }
}

fn items(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::Array(items) => items,
        item => std::slice::from_ref(item),
    }
}

fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Bool(_) | Value::Number(_) => Some(value.to_string()),
        Value::Null | Value::Array(_) | Value::Object(_) => None,
    }
}
