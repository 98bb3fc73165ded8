//! Pod affinity, host ports and topology spread, as the export stores them.

use std::sync::Arc;

use allot_model::{LabelKey, Labels, neighbours};

use super::apps::NodeTerm;
use super::values::{List, Selector, maybe, mirror};

mirror!(Neighbours of neighbours::Neighbours {;
    marks: Labels,
    ports: List<Port>,
    with: List<Nearby>,
    without: List<Nearby>,
    spread: List<Spread>,
    leaving: bool,
});
maybe!(Neighbours => Arc<neighbours::Neighbours>);

impl From<Arc<neighbours::Neighbours>> for Neighbours {
    fn from(shared: Arc<neighbours::Neighbours>) -> Self {
        Arc::unwrap_or_clone(shared).into()
    }
}

impl From<Neighbours> for Arc<neighbours::Neighbours> {
    fn from(saved: Neighbours) -> Self {
        Self::new(saved.into())
    }
}

mirror!(Port of neighbours::Port {
    protocol: String,
    number: u16;
    address: Option<String>,
});

mirror!(Nearby of neighbours::Nearby {
    domain: LabelKey;
    tasks: Selector,
});

mirror!(Spread of neighbours::Spread {
    of: Nearby,
    max_skew: u32;
    min_domains: u32,
    honours_selector: bool,
    among: List<NodeTerm>,
    honours_taints: bool,
});
