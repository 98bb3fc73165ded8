//! A queue's quota and usage of one resource, as the cells of a table row. The resolved max is
//! always shown with the headroom, and each says where it comes from.

use allot_model::owner::{Figure, QueueState, SchedulerKind};

use crate::prelude::*;

const TAINTED: &str = "The part of the headroom that only work which tolerates a taint can get";

/// The columns of a table of queues' figures. One that no row has a figure for is left out.
#[derive(Clone, Copy)]
pub struct QueueColumns<'a> {
    pub scale: BarScale,
    /// The selector of the nodes that the rows cover; empty for all.
    pub selector: &'a str,
    /// Whether the source says which queue uses which node, so that usage on a partition or on
    /// some nodes has rows to link to.
    pub knows_nodes: bool,
    has_guarantees: bool,
    has_tainted: bool,
    has_maxima: bool,
}

impl QueueColumns<'_> {
    /// The columns for `rows`, each with the resource that is shown of it.
    pub fn of(rows: &[(&QueueRow, &ResourceName)]) -> Self {
        let mut columns = Self {
            scale: BarScale::Capacity,
            selector: "",
            knows_nodes: false,
            has_guarantees: false,
            has_tainted: false,
            has_maxima: false,
        };
        let mut gauges = Vec::new();
        for &(row, resource) in rows {
            let gauge = row.gauge(resource);
            // The root's guarantee is only the capacity, even under a scheduler that has none.
            let has_guarantee = !row.guaranteed.is_zero()
                || !row.configured_guarantee.is_empty()
                || row.amount(Figure::Guaranteed, resource).is_none();
            columns.has_guarantees |= has_guarantee && row.path.depth() > 0;
            columns.has_tainted |= row.headroom_tainted.get(resource) > 0;
            columns.has_maxima |= gauge.fullness().base == FullnessBase::Max;
            gauges.push(gauge);
        }
        columns.scale = BarScale::suited_to(&gauges);
        columns
    }

    /// These columns on the scale that the page asks for, if it does.
    pub fn as_asked(self, page_url: &PageUrl) -> Self {
        Self { scale: BarScale::asked(page_url).unwrap_or(self.scale), ..self }
    }

    /// The headers. `capacity` titles the bars if they are on the scale of the capacity.
    pub fn head(
        &self,
        subject: String,
        capacity: String,
        sort: Option<&TableSort>,
    ) -> Vec<AnyView> {
        let bars = match self.scale {
            BarScale::Capacity => capacity,
            BarScale::OwnLimit => format!("Each against its own {}", self.limit_noun()),
        };
        let max = nouns().max.title();
        let columns = [
            (true, "", subject.as_str(), "name"),
            (true, "wide", bars.as_str(), "fullness"),
            (true, "num", "Used", "used"),
            (self.has_guarantees, "num", "Guaranteed", "guaranteed"),
            (true, "num", max.as_str(), "max"),
            (true, "num", "Headroom", "headroom"),
            (self.has_tainted, "num", "Tainted headroom", "tainted"),
            (true, "num", "Pending", "pending"),
        ];
        let header = |(_, class, title, key): (bool, &'static str, &str, &str)| match sort {
            Some(sort) if key == "tainted" => sort.column_with_tooltip(class, title, key, TAINTED),
            Some(sort) => sort.column(class, title, key),
            None => column(class, title),
        };
        columns.into_iter().filter(|column| column.0).map(header).collect()
    }

    fn limit_noun(&self) -> &'static str {
        if self.has_guarantees { "limit" } else { nouns().max.one }
    }

    pub fn gauge(&self, row: &QueueRow, resource: &ResourceName) -> UsageBar {
        let gauge = row.gauge(resource);
        UsageBar { guaranteed: if self.has_guarantees { gauge.guaranteed } else { 0 }, ..gauge }
    }

    /// The cells under [`Self::head`], but for the subject's.
    pub fn cells(&self, row: &QueueRow, resource: &ResourceName) -> Vec<AnyView> {
        let gauge = self.gauge(row, resource);
        let mut cells = vec![self.bar_cell(row, &gauge), self.used_cell(row, &gauge)];
        if self.has_guarantees {
            cells.push(guarantee_cell(row, &gauge));
        }
        cells.extend([self.max_cell(row, &gauge), self.headroom_cell(row, resource)]);
        if self.has_tainted {
            cells.push(figure(plain_amount(resource, row.headroom_tainted.get(resource)), None));
        }
        let pending = links::queue_pending(&row.path, row.partition.as_ref(), resource);
        cells.push(figure(reported(row, Figure::Pending, resource, Some(pending)), None));
        cells
    }

    /// What the capacity of `row` is the capacity of.
    fn pool_noun(&self, row: &QueueRow) -> &'static str {
        match row.partition {
            _ if !self.selector.is_empty() => "these nodes",
            Some(_) => nouns().partition.one,
            None => "cluster",
        }
    }

    fn bar_cell(&self, row: &QueueRow, gauge: &UsageBar) -> AnyView {
        if self.scale == BarScale::Capacity && !self.has_maxima {
            return cell("wide", bar(gauge));
        }
        let Fullness { part, whole, base } = gauge.fullness();
        let base = match base {
            _ if whole == 0 || row.lacks(Figure::Used) => "",
            FullnessBase::Max => nouns().max.one,
            // On that scale, the notes of the figures give these percentages.
            _ if self.scale == BarScale::Capacity => "",
            FullnessBase::Guarantee => nouns().guarantee.one,
            FullnessBase::Capacity => self.pool_noun(row),
        };
        let caption = when(!base.is_empty(), || {
            let class = if gauge.is_nearly_at_max() { "percent high" } else { "percent" };
            all([span(class, text(format::percent(part, whole))), text(format!(" of {base}"))])
        });
        let counted = all(self.counted(row, gauge).map(note));
        cell("wide", block("captioned", [self.scale.bar(gauge), span("caption", caption), counted]))
    }

    /// The total behind a percentage of the max and what it includes, unless it is the row's Used.
    fn counted(&self, row: &QueueRow, gauge: &UsageBar) -> Option<String> {
        let total = format::amount(&gauge.resource, gauge.held);
        if gauge.fullness().base != FullnessBase::Max
            || row.lacks(Figure::Used)
            || total == format::amount(&gauge.resource, gauge.used)
        {
            return None;
        }
        let (is_narrowed, nouns) = (!self.selector.is_empty(), nouns());
        let others = if is_narrowed { "nodes" } else { nouns.partition.many };
        let elsewhere = if is_narrowed || row.partition.is_some() { Amount::MAX } else { 0 };
        let parts = [
            (gauge.held_pending, "pending", nouns.task.many),
            (gauge.reserved, "reserved", "room"),
            (row.used_not_ready.get(&gauge.resource), "unready", "nodes"),
            (elsewhere, "other", others),
        ];
        let (mut words, mut joint) = (format!("{total} counted"), ", with");
        let mut rest = gauge.held.saturating_sub(gauge.used);
        for (amount, adjective, noun) in parts {
            if amount > 0 && rest > 0 {
                words += &format!("{joint} {adjective} {noun}");
                (rest, joint) = (rest.saturating_sub(amount), " and");
            }
        }
        Some(words)
    }

    fn used_cell(&self, row: &QueueRow, gauge: &UsageBar) -> AnyView {
        let resource = &gauge.resource;
        let not_ready = row.used_not_ready.get(resource);
        let partition = row.partition.as_ref();
        // An application's requests count all its tasks, whatever the labels or state of their nodes.
        let href = match self.selector.is_empty() && not_ready == 0 {
            true if self.knows_nodes || partition.is_none() => {
                Some(links::queue_used(&row.path, partition, resource))
            }
            _ if self.knows_nodes => {
                Some(links::queue_nodes(&row.path, partition, resource, self.selector))
            }
            _ => None,
        };
        let has_share = self.scale == BarScale::Capacity && gauge.used > 0 && gauge.capacity > 0;
        let share = || {
            format!("{} of {}", format::percent(gauge.used, gauge.capacity), self.pool_noun(row))
        };
        let notes = [
            has_share.then(share),
            if_any(resource, gauge.borrowed, "{} of it borrowed"),
            if_any(resource, gauge.reserved, "+{} reserved"),
        ];
        let used = reported(row, Figure::Used, resource, href);
        let not_ready = if_any(resource, not_ready, "+{} on unready nodes");
        figure(
            span("with-aside", all([used, all(not_ready.map(note))])),
            notes.into_iter().flatten(),
        )
    }

    fn max_cell(&self, row: &QueueRow, gauge: &UsageBar) -> AnyView {
        let resource = &gauge.resource;
        let class = match gauge.max {
            _ if row.lacks(Figure::Max) || row.max_share(resource).is_some() => "",
            Limit::Unlimited => "muted",
            Limit::AtMost(_) if gauge.closed => "closed",
            Limit::AtMost(_) => "",
        };
        let is_said =
            |source: &String| self.scale == BarScale::OwnLimit && source.starts_with("own");
        let source = row.max_source(resource).filter(|source| !is_said(source));
        let over = if_any(resource, row.over.get(resource), "over by {}");
        figure(span(class, text(row.max_text(resource))), source.into_iter().chain(over))
    }

    fn headroom_cell(&self, row: &QueueRow, resource: &ResourceName) -> AnyView {
        let headroom = span("strong", text(row.amount_text(Figure::Headroom, resource)));
        // A bar on its own scale already shows what the queue's own max leaves.
        let is_shown_by_bar = self.scale == BarScale::OwnLimit
            && row.headroom_bound.get(resource) == Some(&HeadroomBound::ClusterMax)
            && row.headroom_from.get(resource).and_then(Option::as_ref) == Some(&row.path);
        let source = (!is_shown_by_bar).then(|| row.headroom_source_in(resource, nouns()));
        let owners = row.owner_headroom.as_ref().and_then(|theirs| theirs.get(resource).copied());
        let owners =
            owners.filter(|&theirs| u128::try_from(theirs) != Ok(row.headroom.get(resource)));
        let owners = owners.map(|theirs| {
            format!("its scheduler says {}", format::signed_amount(resource, theirs))
        });
        figure(headroom, source.into_iter().chain(owners))
    }
}

/// `words` with `amount` in place of `{}`, unless it is 0.
fn if_any(resource: &ResourceName, amount: Amount, words: &str) -> Option<String> {
    (amount > 0).then(|| words.replace("{}", &format::amount(resource, amount)))
}

fn plain_amount(resource: &ResourceName, amount: Amount) -> AnyView {
    span(if amount == 0 { "muted" } else { "" }, text(format::amount(resource, amount)))
}

fn reported(
    row: &QueueRow,
    figure: Figure,
    resource: &ResourceName,
    href: Option<String>,
) -> AnyView {
    match (row.amount(figure, resource), href) {
        (Some(amount), Some(href)) => linked_amount(resource, amount, href),
        (Some(amount), None) => plain_amount(resource, amount),
        (None, _) => muted(Figure::UNKNOWN),
    }
}

fn guarantee_cell(row: &QueueRow, gauge: &UsageBar) -> AnyView {
    let resource = &gauge.resource;
    if row.amount(Figure::Guaranteed, resource).is_none() {
        return figure(text(row.amount_text(Figure::Guaranteed, resource)), None);
    }
    let setting = row.configured_guarantee.get(resource);
    if gauge.guaranteed == 0 && setting.is_none() {
        return figure(muted("none"), None);
    }
    let amount = format::amount(resource, gauge.guaranteed);
    let exact = format::exact_amount(resource, gauge.guaranteed);
    let setting = setting.filter(|&setting| *setting != exact);
    let own = gauge.used.saturating_sub(gauge.borrowed);
    let in_use = (gauge.guaranteed > 0)
        .then(|| format!("{} of it used", format::percent(own, gauge.guaranteed)));
    let setting = setting.map(|setting| span("setting", text(setting)));
    figure(all(setting.into_iter().chain([text(amount)])), in_use)
}

/// What a row of [`QueueColumns`] is sorted by, for every key but `name`.
#[cfg(feature = "ssr")]
pub fn queue_sort_value(row: &QueueRow, resource: &ResourceName, key: &str) -> SortValue {
    let Fullness { part, whole, .. } = row.gauge(resource).fullness();
    match key {
        "fullness" => SortValue::share(part, whole),
        "used" => row.amount(Figure::Used, resource).into(),
        "guaranteed" => row.amount(Figure::Guaranteed, resource).into(),
        "max" => row.resolved_max.get(resource).into(),
        "headroom" => row.amount(Figure::Headroom, resource).into(),
        "tainted" => row.headroom_tainted.get(resource).into(),
        "pending" => row.amount(Figure::Pending, resource).into(),
        _ => SortValue::Missing,
    }
}

pub fn queue_badges(row: &QueueRow) -> AnyView {
    all([
        when(row.closed_by.is_some(), || badge("bad", "Closed")),
        when(row.state != QueueState::Open, || badge("warn", row.state.as_str())),
        when(!row.access, || badge("plain", "no access")),
        when(!row.over.is_zero(), || badge("bad", format!("over {}", nouns().max))),
        when(row.over.is_zero() && row.quota_terms.iter().any(QuotaTermUse::is_exceeded), || {
            badge("bad", "over quota")
        }),
        when(row.leaf && row.pending_tasks > 0, || {
            badge("warn", format!("{} waiting", integer(row.pending_tasks)))
        }),
    ])
}

/// A queue's name at its depth in a tree. `expanded` is `None` for a leaf.
pub fn tree_node_name(
    page_url: &PageUrl,
    path: &QueuePath,
    expanded: Option<bool>,
    href: String,
    badges: AnyView,
) -> AnyView {
    let toggle = match expanded {
        None => span("fold", text("")),
        Some(expanded) => {
            let label = format!("{} {path}", if expanded { "Collapse" } else { "Expand" });
            let href = page_url.toggled("fold", path.as_str());
            view! { <a class="fold" href=links::href(href) data-noscroll="" aria-label=label aria-expanded=expanded.to_string()></a> }.into_any()
        }
    };
    let has_namespaces = nouns().queue == allot_model::Nouns::of(SchedulerKind::Kubernetes).queue;
    let name = if has_namespaces && path.depth() == 0 { "All namespaces" } else { path.name() };
    let (dot, name) = (when(path.depth() > 0, || queue_dot(path)), middle_ellipsis_to(name, 28));
    view! {
        <span class="branch" data-depth=path.depth().min(8).to_string()>
            {toggle}
            {dot}
            <a rel=link_rel(&href) href=links::href(href) title=path.to_string()>{name}</a>
            {badges}
        </span>
    }
    .into_any()
}

/// The title of a column of bars whose full width is a partition, or the cluster for none.
#[cfg(feature = "ssr")]
pub fn scope_scale(partition: Option<&PartitionName>) -> String {
    format!("Share of the {}", if partition.is_some() { nouns().partition.one } else { "cluster" })
}

/// An amount that names its resource, and the vendor too if `others` has another's GPUs.
pub fn amount_among(resource: &ResourceName, amount: Amount, others: &[ResourceName]) -> String {
    match resource.is_gpu() {
        true => format!("{} {}", integer(amount), resource_title_among(resource, others)),
        false => format::named_amount(resource, amount),
    }
}

/// A resource's name within a sentence, with the vendor if `others` has another's GPUs.
pub fn noun_among<'a>(resource: &'a ResourceName, others: &[ResourceName]) -> &'a str {
    match resource.is_gpu() {
        true => resource_title_among(resource, others),
        false => format::resource_noun(resource),
    }
}

/// Tabs for CPU, memory, GPUs and `current`, after `first`; and a menu of the other `resources`,
/// whose names are long.
pub fn resource_tabs(
    page_url: &PageUrl,
    resources: &[ResourceName],
    current: Option<&ResourceName>,
    first: Option<AnyView>,
) -> AnyView {
    let (mut tabs, mut others) = (Vec::from_iter(first), Vec::new());
    for resource in resources {
        let (href, is_current) = (page_url.with("resource", resource), Some(resource) == current);
        let title = resource_title_among(resource, resources);
        if is_current || resources.len() <= 4 || resource.prominence() <= 2 {
            tabs.push(switch_link(href, is_current, title));
        } else {
            others.push(in_page_link("choice", href, false, text(title)));
        }
    }
    let tabs = when(!tabs.is_empty(), || switch("Resource", tabs));
    block("tabs", [tabs, when(!others.is_empty(), || menu("Other".into(), others))])
}
