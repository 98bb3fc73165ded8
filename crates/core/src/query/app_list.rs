//! Lists of applications: which match a filter, in what order, and how many each further filter
//! would leave.

use std::cmp::Reverse;

use allot_model::query::{AppFilter, AppOrder, AppSortKey, CauseFilter};
use allot_model::report::{AppCounts, AppList, Bottleneck, Bottlenecks};
use roaring::MultiOps;

use super::apps::{app_age, pending, row, running};
use crate::prelude::*;

/// The bottlenecks, with the applications of each. No application is in two.
#[derive(Debug)]
pub(crate) struct AppsByCause {
    pub report: Bottlenecks,
    /// One set for each item of `report`.
    pub members: Vec<RoaringBitmap>,
    pub about_to_start: RoaringBitmap,
}

impl AppsByCause {
    fn rows(&self) -> impl Iterator<Item = (&Bottleneck, &RoaringBitmap)> {
        self.report.items.iter().zip(&self.members)
    }

    /// The place in `report` of the bottleneck in which an application counts.
    pub fn place_of(&self, id: AppId) -> Option<usize> {
        self.members.iter().position(|apps| apps.contains(id.0))
    }

    fn matching(&self, cause: &CauseFilter) -> RoaringBitmap {
        let of = |is_match: &dyn Fn(&Bottleneck) -> bool| {
            self.rows().filter(|(row, _)| is_match(row)).map(|(_, apps)| apps).union()
        };
        match cause {
            CauseFilter::Starts => self.about_to_start.clone(),
            CauseFilter::Code(code) => of(&|row| row.code == *code),
            CauseFilter::Id(id) => of(&|row| row.id == *id),
        }
    }
}

/// The applications that pass `filter`, without the causes of their waits: those take a round, and
/// come from `explain::apps`.
pub fn apps(cluster: &Cluster, filter: &AppFilter, paging: Paging) -> QueryResult<AppList> {
    Ok(apps_with_ids(cluster, filter, None, paging)?.0)
}

/// Like [`apps`], with the id of each row. A filter or an order by cause needs `causes`.
pub(crate) fn apps_with_ids(
    cluster: &Cluster,
    filter: &AppFilter,
    causes: Option<&AppsByCause>,
    paging: Paging,
) -> QueryResult<(AppList, Vec<AppId>)> {
    let set = in_any_state(cluster, filter, causes)?;
    let waiting = cluster.shown_as_waiting() & &set;
    let parts = by_state(cluster, &set, &waiting, filter.state);
    let all = parts.iter().flatten().map(AppId);
    let partition =
        filter.partition.as_ref().map(|name| cluster.find_partition(name)).transpose()?;
    let ids = match &filter.sort {
        Some(order) => sorted(cluster, all, (order, partition), causes, paging),
        None => paging.cut(all).collect(),
    };
    let page = ids.iter().filter_map(|&id| cluster.apps.get(id));
    let list = AppList {
        total: parts.iter().map(RoaringBitmap::len).sum(),
        states: count_states(cluster, &waiting, Some(&set)),
        items: page.map(|app| row(cluster, app, partition)).collect(),
    };
    Ok((list, ids))
}

/// The applications that pass all of `filter` but its state.
fn in_any_state(
    cluster: &Cluster,
    filter: &AppFilter,
    causes: Option<&AppsByCause>,
) -> QueryResult<RoaringBitmap> {
    let index = &cluster.apps;
    let queue = cluster.find_top(filter.queue.as_ref())?;
    let mut set = index.by_queue.get(&queue).cloned().unwrap_or_default();
    if filter.pending {
        set &= &*index.pending | &*index.uncharged_pending | cluster.with_unreported_pending();
    }
    if let Some(partition) = &filter.partition {
        let partition = cluster.find_partition(partition)?;
        index.by_partition.narrow(&mut set, &partition);
        // An application may run here, and wait for another partition.
        let waits_here = |app: &App| {
            let sum = pending(cluster, app, Some(partition));
            sum.tasks > 0 || !sum.amounts.is_zero()
        };
        if filter.pending {
            set = set.iter().filter(|&id| index.get(AppId(id)).is_some_and(waits_here)).collect();
        }
    }
    if let Some(asked) = &filter.kind {
        let kinds = index.by_kind.iter().filter(|(kind, _)| kind.eq_ignore_ascii_case(asked));
        set &= kinds.map(|(_, apps)| apps).union();
    }
    if let Some(cause) = &filter.cause {
        let unknown = || QueryError::bad("cause", "the causes of waiting are not known here");
        set &= causes.ok_or_else(unknown)?.matching(cause);
    }
    Ok(match &filter.search {
        Some(search) => containing(index, set, search),
        None => set,
    })
}

/// Those of `set` that are listed under `state`, as disjoint parts in the default order.
fn by_state(
    cluster: &Cluster,
    set: &RoaringBitmap,
    waiting: &RoaringBitmap,
    state: Option<AppState>,
) -> Vec<RoaringBitmap> {
    let index = &cluster.apps.by_state;
    let in_state = |state| index.get(&state).map(|apps| apps & set).unwrap_or_default();
    let mut parts = match state {
        None | Some(AppState::Waiting) => {
            vec![in_state(AppState::Waiting), in_state(AppState::Running) & waiting]
        }
        Some(state) => vec![in_state(state)],
    };
    if state.is_none() {
        parts.extend(AppState::ALL.map(|state| in_state(state) - waiting));
    }
    parts
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum SortValue<'a> {
    Text(&'a str),
    Number(Amount),
}

/// One page of `ids` in `order`, by their figures on `partition`. Only the rows up to the page's end are sorted.
fn sorted(
    cluster: &Cluster,
    ids: impl Iterator<Item = AppId>,
    (order, partition): (&AppOrder, Option<PartitionId>),
    causes: Option<&AppsByCause>,
    paging: Paging,
) -> Vec<AppId> {
    let mut places = HashMap::new();
    if order.key == AppSortKey::Cause {
        for (place, apps) in causes.iter().flat_map(|causes| &causes.members).enumerate() {
            places.extend(apps.iter().map(|id| (AppId(id), place as Amount)));
        }
    }
    let value = |id| match order.key {
        AppSortKey::Cause => places.get(&id).copied().map(SortValue::Number),
        _ => sort_value(cluster, cluster.apps.get(id)?, &order.key, partition),
    };
    let mut rows: Vec<_> = ids.enumerate().map(|(place, id)| (value(id), place, id)).collect();
    type Row<'a> = (Option<SortValue<'a>>, usize, AppId);
    let compare = |(one, first, _): &Row, (other, second, _): &Row| {
        let by_value = if order.descending { other.cmp(one) } else { one.cmp(other) };
        one.is_none().cmp(&other.is_none()).then(by_value).then(first.cmp(second))
    };
    if paging.end() < rows.len() {
        rows.select_nth_unstable_by(paging.end(), compare);
        rows.truncate(paging.end());
    }
    rows.sort_unstable_by(compare);
    paging.cut(rows).map(|(_, _, id)| id).collect()
}

fn sort_value<'a>(
    cluster: &Cluster,
    app: &'a App,
    key: &AppSortKey,
    partition: Option<PartitionId>,
) -> Option<SortValue<'a>> {
    use SortValue::{Number, Text};
    let meta = &app.meta;
    Some(match key {
        AppSortKey::Id => Text(&meta.id),
        AppSortKey::Kind => Text(meta.kind()?),
        AppSortKey::State => Number(app.state() as Amount),
        AppSortKey::Queue => Text(meta.listed_queue().as_str()),
        AppSortKey::User if !meta.user.is_empty() => Text(&meta.user),
        AppSortKey::Running => Number(running(cluster, app, partition).tasks.into()),
        AppSortKey::Pending => Number(pending(cluster, app, partition).tasks.into()),
        AppSortKey::Age => Number(app_age(cluster, meta)?.into()),
        AppSortKey::Used(name) => {
            Number(running(cluster, app, partition).amounts.get(cluster.catalog.id(name)?))
        }
        AppSortKey::Wanted(name) => {
            Number(pending(cluster, app, partition).amounts.get(cluster.catalog.id(name)?))
        }
        AppSortKey::User | AppSortKey::Cause => return None,
    })
}

/// The values of each filter that would leave some applications, with how many, the most first.
/// Each count is under all the other filters.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct AppFacets {
    /// Leaf queues only.
    pub queues: Vec<(QueuePath, u64)>,
    pub kinds: Vec<(String, u64)>,
    pub causes: Vec<(Bottleneck, u64)>,
}

pub(crate) fn app_facets(
    cluster: &Cluster,
    filter: &AppFilter,
    causes: Option<&AppsByCause>,
) -> QueryResult<AppFacets> {
    let others = AppFilter { queue: None, kind: None, cause: None, ..filter.clone() };
    let common = in_any_state(cluster, &others, causes)?;
    let waiting = cluster.shown_as_waiting() & &common;
    let common = by_state(cluster, &common, &waiting, filter.state).union();
    let only = |filter| in_any_state(cluster, &filter, causes);
    let of_queue = only(AppFilter { queue: filter.queue.clone(), ..AppFilter::default() })?;
    let of_kind = only(AppFilter { kind: filter.kind.clone(), ..AppFilter::default() })?;
    let of_cause = only(AppFilter { cause: filter.cause.clone(), ..AppFilter::default() })?;

    let leaves = cluster.tree.iter().filter(|(_, queue)| queue.is_leaf());
    let leaves =
        leaves.filter_map(|(id, _)| Some((cluster.tree.path(id), cluster.apps.by_queue.get(&id)?)));
    let kinds = counted(cluster.apps.by_kind.iter(), &common & &of_queue & &of_cause);
    Ok(AppFacets {
        queues: counted(leaves, &common & &of_kind & &of_cause),
        kinds: kinds.into_iter().map(|(kind, apps)| (kind.to_string(), apps)).collect(),
        causes: counted(
            causes.into_iter().flat_map(AppsByCause::rows),
            common & of_queue & of_kind,
        ),
    })
}

fn counted<'a, T: Clone + 'a>(
    sets: impl Iterator<Item = (&'a T, &'a RoaringBitmap)>,
    among: RoaringBitmap,
) -> Vec<(T, u64)> {
    let counts = sets.map(|(value, apps)| (value, apps.intersection_len(&among)));
    let counts = counts.filter(|&(_, apps)| apps > 0);
    let mut counts: Vec<_> = counts.map(|(value, apps)| (value.clone(), apps)).collect();
    counts.sort_by_key(|&(_, apps)| Reverse(apps));
    counts
}

/// Those of `set` that have `text` in their id, user or name, or in the name of a task or an owner.
fn containing(index: &Apps, set: RoaringBitmap, text: &str) -> RoaringBitmap {
    let mut found: RoaringBitmap = index.texts.containing(text).into_iter().collect();
    index.visit_task_names(&Needle::new(text), |id, _, _| _ = found.insert(id.0));
    if let Some((namespace, name)) =
        text.to_lowercase().split_once('/').filter(|(_, name)| !name.is_empty())
    {
        let is_in_namespace = |app: &App| {
            app.meta.id.split_once('/').is_some_and(|(own, _)| own.ends_with(namespace))
        };
        index.visit_task_names(&Needle::new(name), |id, _, how| {
            if how.is_prefix && index.get(id).is_some_and(is_in_namespace) {
                found.insert(id.0);
            }
        });
    }
    set & found
}

/// Counts the applications of `set`, or all. `waiting` is those of them that are listed as waiting.
pub(super) fn count_states(
    cluster: &Cluster,
    waiting: &RoaringBitmap,
    set: Option<&RoaringBitmap>,
) -> AppCounts {
    let count = |state, among: Option<&RoaringBitmap>| {
        let Some(apps) = cluster.apps.by_state.get(&state) else { return 0 };
        among.map_or_else(|| apps.len(), |among| apps.intersection_len(among))
    };
    AppCounts {
        waiting: waiting.len(),
        running: count(AppState::Running, set),
        partly_running: count(AppState::Running, Some(waiting)),
        rejected: count(AppState::Rejected, set),
        failed: count(AppState::Failed, set),
        finished: count(AppState::Finished, set),
    }
}
