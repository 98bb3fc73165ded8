//! Detects which of YuniKorn's replies a JSON text is, from the keys of its first object.
//!
//! Reading stops at the first key that settles it, so a list from kubectl costs one key.

use std::fmt;

use serde::Deserializer;
use serde::de::{DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};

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
    (&["apiVersion"], FileKind::NotYuniKorn),
    (&["kind"], FileKind::NotYuniKorn),
    (&["items"], FileKind::NotYuniKorn),
    (&["timestamp", "partitions"], FileKind::StateDump),
    (&["Timestamp", "Partitions"], FileKind::StateDump),
    (&["clusterInfo", "partitions"], FileKind::StateDump),
    (&["rmDiagnostics"], FileKind::StateDump),
    (&["rmBuildInformation"], FileKind::Clusters),
    (&["clusterId", "capacity"], FileKind::Partitions),
    (&["queuename"], FileKind::Queues),
    (&["nodeID"], FileKind::Nodes),
    (&["applicationID"], FileKind::Applications),
    (&["userName", "queues"], FileKind::Usage),
    (&["groupName", "queues"], FileKind::Usage),
    (&["status_code", "message", "description"], FileKind::Error),
    (&["apps", "appHistory"], FileKind::WebMock),
    (&["HealthChecks"], FileKind::Other("health check")),
    (&["InstanceUUID"], FileKind::Other("events")),
    (&["eventChangeType"], FileKind::Other("events")),
    (&["timestamp", "totalApplications"], FileKind::Other("history of application counts")),
    (&["timestamp", "totalContainers"], FileKind::Other("history of container counts")),
    (&["clusterId", "utilizations"], FileKind::Other("histogram of node utilisation")),
];

/// The kind of `text`, which may be cut off or broken further on.
pub(super) fn of(text: &str) -> FileKind {
    let mut keys = KeyScanner::default();
    // The error is ignored: stopping early causes one, and a real one is found when the file is
    // read.
    let _ = keys.deserialize(&mut serde_json::Deserializer::from_str(text));
    let only = |allowed: &[&str]| keys.seen.iter().all(|key| allowed.contains(&key.as_str()));
    match keys.kind {
        Some(kind) => kind,
        None if keys.has("Partitions") => FileKind::Config,
        None if keys.has("partitions") && (only(&["partitions"]) || keys.has("checksum")) => {
            FileKind::Config
        }
        None if keys.has("parameters") && only(&["name", "parameters", "filter", "parentRule"]) => {
            FileKind::Other("placement rules")
        }
        None if keys.has("allowed")
            && only(&["allowed", "reason", "checksum", "checksumMatch"]) =>
        {
            FileKind::Other("verdict on a configuration")
        }
        None => FileKind::NotYuniKorn,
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
            let sign =
                IDENTIFYING_KEYS.iter().find(|(keys, _)| keys.iter().all(|key| self.has(key)));
            self.kind = sign.map(|&(_, kind)| kind);
            if self.kind.is_some() || self.seen.len() > MAX_KEYS {
                break;
            }
            map.next_value::<IgnoredAny>()?;
        }
        Ok(())
    }
}
