//! Detects which of YuniKorn's replies a JSON text is, from the keys of its first object.
//!
//! Reading stops at the first key that settles it, so a list from kubectl costs one key.

use std::fmt;

use serde::Deserializer;
use serde::de::{DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};

use self::FileKind::*;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum FileKind {
    StateDump,
    Clusters,
    Partitions,
    Queues,
    Nodes,
    Applications,
    Usage,
    /// A configuration, or an `allot.yaml` that has only partitions.
    Config,
    Error,
    /// A reply with nothing that Allot shows, and what it is.
    Other(&'static str),
    /// The data behind the development server of YuniKorn's web interface.
    WebMock,
    NotYuniKorn,
}

/// Each kind, with keys that only it has together.
const IDENTIFYING_KEYS: &[(&[&str], FileKind)] = &[
    (&["apiVersion"], NotYuniKorn),
    (&["kind"], NotYuniKorn),
    (&["items"], NotYuniKorn),
    (&["timestamp", "partitions"], StateDump),
    (&["Timestamp", "Partitions"], StateDump),
    (&["clusterInfo", "partitions"], StateDump),
    (&["rmDiagnostics"], StateDump),
    (&["rmBuildInformation"], Clusters),
    (&["clusterId", "capacity"], Partitions),
    (&["queuename"], Queues),
    (&["nodeID"], Nodes),
    (&["applicationID"], Applications),
    (&["userName", "queues"], Usage),
    (&["groupName", "queues"], Usage),
    (&["status_code", "message", "description"], Error),
    (&["apps", "appHistory"], WebMock),
    (&["HealthChecks"], Other("health check")),
    (&["InstanceUUID"], Other("events")),
    (&["eventChangeType"], Other("events")),
    (&["timestamp", "totalApplications"], Other("history of application counts")),
    (&["timestamp", "totalContainers"], Other("history of container counts")),
    (&["clusterId", "utilizations"], Other("histogram of node utilisation")),
];

/// The kind of `text`, which may be cut off or broken further on.
pub(super) fn of(text: &str) -> FileKind {
    let mut keys = KeyScanner::default();
    // Stopping early causes an error. A real one is reported later, when the file is parsed.
    let _ = keys.deserialize(&mut serde_json::Deserializer::from_str(text));
    let only = |allowed: &[&str]| keys.seen.iter().all(|key| allowed.contains(&key.as_str()));
    match keys.kind {
        Some(kind) => kind,
        None if keys.has("Partitions") => Config,
        None if keys.has("partitions") && (only(&["partitions"]) || keys.has("checksum")) => Config,
        None if keys.has("parameters") && only(&["name", "parameters", "filter", "parentRule"]) => {
            Other("placement rules")
        }
        None if keys.has("allowed")
            && only(&["allowed", "reason", "checksum", "checksumMatch"]) =>
        {
            Other("verdict on a configuration")
        }
        None => NotYuniKorn,
    }
}

/// More keys than any of YuniKorn's objects has.
const MAX_KEYS: usize = 100;

#[derive(Default)]
struct KeyScanner {
    seen: Vec<String>,
    kind: Option<FileKind>,
}

impl KeyScanner {
    fn has(&self, key: &str) -> bool {
        self.seen.iter().any(|seen| seen == key)
    }
}

impl<'de> DeserializeSeed<'de> for &mut KeyScanner {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &mut KeyScanner {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object or an array")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut array: A) -> Result<(), A::Error> {
        array.next_element_seed(self).map(drop)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(key) = map.next_key()? {
            self.seen.push(key);
            let found =
                IDENTIFYING_KEYS.iter().find(|(keys, _)| keys.iter().all(|key| self.has(key)));
            self.kind = found.map(|&(_, kind)| kind);
            if self.kind.is_some() || self.seen.len() > MAX_KEYS {
                break;
            }
            map.next_value::<IgnoredAny>()?;
        }
        Ok(())
    }
}
