//! What a search by part of a name finds.

use crate::choice::{choices, parse_as_choice};
use crate::query::QueryError;
use crate::{Noun, Nouns, Params};

reports! {
    /// What has some text in its name, best match first.
    pub struct SearchResults {
        /// How many match, on all pages together.
        pub total: u64,
        /// How many match of each kind that has any, whatever `kind` was asked for.
        pub kinds: Vec<SearchKindCount>,
        /// The requested page of rows.
        pub items: Vec<SearchItem>,
    }

    /// How many of one kind match.
    pub struct SearchKindCount {
        /// The kind.
        pub kind: SearchKind,
        /// How many of it match.
        pub count: u64,
    }

    /// One thing that a search found.
    pub struct SearchItem {
        /// What it is.
        pub kind: SearchKind,
        /// Its name, as other routes and commands take it. A label is `KEY` or `KEY=VALUE`.
        pub name: String,
        /// The path and query of its page in the console.
        pub url: String,
        /// A few words that tell it from others of a like name.
        pub detail: String,
    }
}

/// The kinds of thing that a search finds. Of equally good matches, the earlier kind comes first.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "lowercase")]
pub enum SearchKind {
    /// A partition, such as a node pool.
    Partition,
    /// A queue, such as a namespace.
    Queue,
    /// A key of the nodes' labels, or one value of a key.
    Label,
    /// An application, such as a Deployment.
    App,
    /// A node.
    Node,
    /// A task that has a name of its own.
    Pod,
}

choices!(SearchKind {
    Partition: "partition",
    Queue: "queue",
    Label: "label",
    App: "app",
    Node: "node",
    Pod: "pod",
});
parse_as_choice!(SearchKind, str::eq_ignore_ascii_case);

impl SearchKind {
    pub fn noun(self, nouns: &Nouns) -> Noun {
        match self {
            Self::Partition => nouns.partition,
            Self::Queue => nouns.queue,
            Self::Label => Noun { one: "label", many: "labels" },
            Self::App => nouns.app,
            Self::Node => Noun { one: "node", many: "nodes" },
            // Only pods have names of their own, even where Allot schedules them as tasks.
            Self::Pod => Noun { one: "pod", many: "pods" },
        }
    }
}

/// What to search for.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SearchFilter {
    /// Part of a name, in any letter case. Blank text finds nothing.
    pub text: String,
    pub kind: Option<SearchKind>,
}

impl SearchFilter {
    pub fn from_params(params: &Params) -> Result<Self, QueryError> {
        Ok(Self { text: params.get("q").unwrap_or_default().into(), kind: params.read("kind")? })
    }

    pub fn to_params(&self) -> Params {
        Params::default()
            .plus("q", &self.text)
            .plus("kind", self.kind.map_or("", SearchKind::as_str))
    }
}
