//! Reports on what admins have changed, and on what a change would do.

use std::collections::BTreeMap;

use super::WhatIf;
use crate::LabelKey;
use crate::admin::Overrides;

reports! {
    /// What a batch of edits would do.
    pub struct Preview {
        /// The version that it was tried on. Send it back as the batch's `base`.
        pub base: u64,
        /// Whether it changes anything.
        pub changed: bool,
        /// How the settings would differ.
        pub difference: VersionDiff,
        /// The effect on queues and applications. Its `changes` say what each edit does.
        pub outcome: WhatIf,
    }

    /// A batch of edits that has been made.
    pub struct Applied {
        /// The version that is now in force.
        pub version: u64,
        /// False if the edits changed nothing, so that no version was made.
        pub changed: bool,
        /// What each edit did, in a sentence.
        pub changes: Vec<String>,
        /// Further notes for the batch's author.
        pub notes: Vec<String>,
        /// False if the server keeps nothing across a restart.
        pub durable: bool,
    }

    /// How one version differs from the one before it.
    #[cfg_attr(feature = "openapi", schema(as = Difference))]
    pub struct VersionDiff {
        /// A unified diff of the two as `allot.yaml`; empty if they are the same.
        pub config: String,
        /// How many nodes have different admin overrides.
        pub node_count: u64,
        /// The requested page of those nodes.
        pub nodes: Vec<NodeDifference>,
    }

    /// A node's admin overrides before and after a change.
    pub struct NodeDifference {
        /// The node.
        pub name: String,
        /// The earlier overrides.
        pub before: Overrides,
        /// The new overrides.
        pub after: Overrides,
    }

    /// Some of a cluster's versions, the newest first.
    pub struct VersionList {
        /// How many there are. The one in force has this number.
        pub total: u64,
        /// False if the server keeps nothing across a restart.
        pub durable: bool,
        /// The requested page of rows.
        pub items: Vec<VersionRow>,
    }

    /// One version of the configuration and of what admins have set on nodes.
    pub struct VersionRow {
        /// Its number, from 1.
        pub version: u64,
        /// When it was made, in milliseconds since 1970.
        pub at: u64,
        /// Who made it; empty if the server did, from its files.
        pub user: String,
        /// What was done, a sentence each.
        pub changes: Vec<String>,
        /// Why, in its author's words.
        pub comment: String,
    }

    /// One version, with what it changed.
    pub struct VersionDetail {
        /// The version.
        pub version: VersionRow,
        /// How it differs from the one before.
        pub difference: VersionDiff,
    }

    /// A version's partitions, queues and policies.
    pub struct Configuration {
        /// The version.
        pub version: u64,
        /// As `allot.yaml`. Its first line names the version, which is then the `base` of applying it.
        pub text: String,
    }

    /// Some of the nodes on which admins have set anything, by name.
    pub struct OverrideList {
        /// How many there are.
        pub total: u64,
        /// The requested page of rows.
        pub items: Vec<OverrideRow>,
    }

    /// The admin overrides of one node or host.
    pub struct OverrideRow {
        /// A node's name, or a host's.
        pub name: String,
        /// Whether a node of that name, or on that host, has registered.
        pub registered: bool,
        /// What is set.
        pub set: Overrides,
    }

    /// A node's admin overrides, with the values that they replace.
    #[cfg_attr(feature = "openapi", schema(as = Overridden))]
    pub struct OverriddenFields {
        /// What admins have set.
        pub set: Overrides,
        /// The node's own values of the labels that they have set or removed.
        pub reported_labels: BTreeMap<LabelKey, String>,
    }
}
