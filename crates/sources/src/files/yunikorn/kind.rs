//! Which of YuniKorn's replies a JSON text is, told by the keys of its first object.
//!
//! Reading stops at the first key that settles it, so a list from kubectl costs one key.

use std::fmt;

use serde::Deserializer;
use serde::de::{DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Dump,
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
    /// Not YuniKorn's.
    Alien,
}

/// Each kind, with keys that only it has together.
const SIGNS: &[(&[&str], Kind)] = &[
    (&["apiVersion"], Kind::Alien),
    (&["kind"], Kind::Alien),
    (&["items"], Kind::Alien),
    (&["timestamp", "partitions"], Kind::Dump),
    (&["Timestamp", "Partitions"], Kind::Dump),
    (&["clusterInfo", "partitions"], Kind::Dump),
    (&["rmDiagnostics"], Kind::Dump),
    (&["rmBuildInformation"], Kind::Clusters),
    (&["clusterId", "capacity"], Kind::Partitions),
    (&["queuename"], Kind::Queues),
    (&["nodeID"], Kind::Nodes),
    (&["applicationID"], Kind::Applications),
    (&["userName", "queues"], Kind::Usage),
    (&["groupName", "queues"], Kind::Usage),
    (&["status_code", "message", "description"], Kind::Error),
    (&["apps", "appHistory"], Kind::WebMock),
    (&["HealthChecks"], Kind::Other("health check")),
    (&["InstanceUUID"], Kind::Other("events")),
    (&["eventChangeType"], Kind::Other("events")),
    (&["timestamp", "totalApplications"], Kind::Other("history of application counts")),
    (&["timestamp", "totalContainers"], Kind::Other("history of container counts")),
    (&["clusterId", "utilizations"], Kind::Other("histogram of node utilisation")),
];

/// The kind of `text`, which may be cut off or broken further on.
pub(super) fn of(text: &str) -> Kind {
    let mut keys = Keys::default();
    // Stopping early is an error to the parser, and a real fault is for the kind's reader to find.
    let _ = keys.deserialize(&mut serde_json::Deserializer::from_str(text));
    let only = |allowed: &[&str]| keys.seen.iter().all(|key| allowed.contains(&key.as_str()));
    match keys.kind {
        Some(kind) => kind,
        None if keys.has("Partitions") => Kind::Config,
        None if keys.has("partitions") && (only(&["partitions"]) || keys.has("checksum")) => {
            Kind::Config
        }
        None if keys.has("parameters") && only(&["name", "parameters", "filter", "parentRule"]) => {
            Kind::Other("placement rules")
        }
        None if keys.has("allowed")
            && only(&["allowed", "reason", "checksum", "checksumMatch"]) =>
        {
            Kind::Other("verdict on a configuration")
        }
        None => Kind::Alien,
    }
}

/// More keys than any of YuniKorn's objects has.
const MOST_KEYS: usize = 100;

#[derive(Default)]
struct Keys {
    seen: Vec<String>,
    kind: Option<Kind>,
}

impl Keys {
    fn has(&self, key: &str) -> bool {
        self.seen.iter().any(|seen| seen == key)
    }
}

impl<'de> DeserializeSeed<'de> for &mut Keys {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &mut Keys {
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
            let sign = SIGNS.iter().find(|(keys, _)| keys.iter().all(|key| self.has(key)));
            self.kind = sign.map(|&(_, kind)| kind);
            if self.kind.is_some() || self.seen.len() > MOST_KEYS {
                break;
            }
            map.next_value::<IgnoredAny>()?;
        }
        Ok(())
    }
}
