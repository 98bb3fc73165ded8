//! The selected cluster's own words for queues, applications and the like.

use allot_model::owner::SchedulerKind;
use allot_model::{Nouns, Params};
use leptos::prelude::*;

/// The nouns of the selected cluster. A view that reads them is drawn again when they change.
pub fn nouns() -> &'static Nouns {
    let scheduler = use_context::<Schedulers>().and_then(|all| all.selected.try_get());
    Nouns::of(scheduler.unwrap_or_default())
}

/// Which scheduler runs each cluster.
#[derive(Clone, Copy)]
pub struct Schedulers {
    /// As [`scheduler_list`] gives them.
    pub list: RwSignal<String>,
    selected: Memo<SchedulerKind>,
}

impl Schedulers {
    /// Provides the schedulers in `list` as context. `cluster` is the `cluster` parameter.
    pub fn provide(list: String, cluster: Memo<Option<String>>) {
        let list = RwSignal::new(list);
        let selected = Memo::new(move |_| {
            let (list, cluster) = (Params::parse(&list.get()), cluster.get().unwrap_or_default());
            // No name means the first cluster, and a source's name the first of its clusters.
            let first = || list.iter().find(|(name, _)| name.starts_with(&cluster));
            let title = list.get(&cluster).or_else(|| Some(first()?.1));
            SchedulerKind::ALL
                .into_iter()
                .find(|kind| Some(kind.title()) == title)
                .unwrap_or_default()
        });
        provide_context(Self { list, selected });
    }
}

/// Each cluster's name and its scheduler's title, as a query string: `east=YARN&west=Kubernetes`.
/// The browser has it from the server.
pub fn scheduler_list() -> String {
    #[cfg(feature = "ssr")]
    return crate::ssr::request::schedulers().to_string();
    #[cfg(not(feature = "ssr"))]
    String::new()
}
