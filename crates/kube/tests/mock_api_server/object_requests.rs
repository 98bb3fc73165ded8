//! What the mock does with requests about one object, preconditions included.

use serde_json::{Value, json};

use super::ServerState;

const RESOURCES: [&str; 5] = ["configmaps", "events", "leases", "nodes", "pods"];

#[derive(Clone, Debug)]
pub struct ObjectRequest {
    method: String,
    resource: &'static str,
    pub name: String,
    /// Its subresource, or nothing.
    part: String,
    pub query: String,
    pub body: Value,
}

impl ObjectRequest {
    /// `None` for a list or a watch.
    pub fn of(method: &str, path: &str, query: &str, body: &[u8]) -> Option<Self> {
        let mut parts = path.split('/');
        let resource = parts.find_map(|part| RESOURCES.into_iter().find(|it| *it == part))?;
        let body: Value = serde_json::from_slice(body).unwrap_or_default();
        let name = parts.next().or(body["metadata"]["name"].as_str())?.into();
        let part = parts.next().unwrap_or_default().into();
        Some(Self { method: method.into(), resource, name, part, query: query.into(), body })
    }

    /// Such as `POST pods/binding train`.
    pub fn request(&self) -> String {
        let slash = if self.part.is_empty() { "" } else { "/" };
        format!("{} {}{slash}{} {}", self.method, self.resource, self.part, self.name)
    }
}

pub fn failure(code: u16, message: &str) -> Value {
    json!({"kind": "Status", "status": "Failure", "code": code, "message": message})
}

/// A JSON merge patch, in which the first conditions merge too.
pub fn merge(object: &mut Value, patch: &Value) {
    let Some(patch) = patch.as_object() else { return *object = patch.clone() };
    if !object.is_object() {
        *object = json!({});
    }
    for (key, value) in patch {
        if value.is_null() {
            object.as_object_mut().unwrap().remove(key);
        } else if key == "conditions" && object[key][0]["type"] == value[0]["type"] {
            merge(&mut object[key][0], &value[0]);
        } else {
            merge(&mut object[key], value);
        }
    }
}

impl ServerState {
    pub fn calls_with(&self, text: &str) -> Vec<ObjectRequest> {
        self.calls.iter().filter(|call| call.request().contains(text)).cloned().collect()
    }

    pub fn patch(&mut self, resource: &'static str, name: &str, patch: Value) {
        let mut object = self.get(resource, name).unwrap();
        merge(&mut object, &patch);
        self.put(resource, object);
    }

    pub fn answer(&mut self, call: &ObjectRequest) -> (u16, String) {
        let ObjectRequest { method, resource, name, part, query, body } = call;
        let refuse = |code, message| (code, failure(code, message).to_string());
        let old = self.get(resource, name);
        let Some(old) = old else {
            if method != "POST" || !part.is_empty() {
                return refuse(404, "not found");
            }
            let mut new = body.clone();
            new["metadata"]["uid"] = json!(format!("uid-{name}"));
            self.put(resource, new);
            return (201, self.get(resource, name).unwrap().to_string());
        };
        let differs = |field: &str, given: &Value| {
            !given[field].is_null() && given[field] != old["metadata"][field]
        };
        let given =
            [&body["metadata"], &body["preconditions"], &body["deleteOptions"]["preconditions"]];
        if given.iter().any(|it| differs("uid", it)) {
            return refuse(409, "Precondition failed: UID in precondition");
        }
        if differs("resourceVersion", &body["metadata"]) {
            return refuse(409, "the object has been modified");
        }
        match (method.as_str(), part.as_str()) {
            ("GET", "log") => {
                return match old["log"].as_str() {
                    Some(log) => (200, log.into()),
                    None => refuse(500, "there is no kubelet"),
                };
            }
            ("GET", _) => {}
            ("POST", "") => return refuse(409, "it already exists"),
            ("POST", "binding") if old["spec"]["nodeName"].is_string() => {
                return refuse(409, "it is already assigned");
            }
            ("POST", "binding") => {
                self.patch(resource, name, json!({"spec": {"nodeName": body["target"]["name"]}}));
            }
            ("POST", "eviction") if query.contains("dryRun=All") => {}
            ("POST", "eviction") | ("DELETE", _) => self.delete(resource, name),
            ("PUT", _) => self.put(resource, body.clone()),
            _ => self.patch(resource, name, body.clone()),
        }
        (200, self.get(resource, name).unwrap_or(old).to_string())
    }
}
