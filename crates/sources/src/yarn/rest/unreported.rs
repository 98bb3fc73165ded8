//! Works out which figures the replies hide or omit, so that reports and answers say `unknown`.

use std::collections::{BTreeSet, HashMap};

use allot_model::format::excerpt;
use allot_model::owner::{Figure, UnreportedWork};
use allot_model::spec::QueueSpec;
use allot_model::{PartitionName, QueuePath, Resources};

use super::apps;
use super::reply::{App, Queue};
use crate::yarn::labels::{self, AccessibleLabels};

pub(super) const NO_VIEW_RIGHTS: &str = "YARN hides applications' requests, containers and times \
    from a caller without view rights (VIEW_APP): add Allot's user to `acl_administer_queue` on \
    `root`, or to `yarn.admin.acl`";
const NO_REQUESTS: &str = "YARN's reply does not list applications' requests, as in older \
    releases or with `deSelects=resourceRequests`";
const NO_USAGE: &str = "YARN's reply does not say what some applications hold";
/// The most queues that a message names.
const MAX_NAMED: usize = 4;

/// What is not known of `app`, which is in one of `queues`. `leaf` is its queue, if that is known
/// and in the `scheduler` reply.
pub(super) fn of_app(
    app: &App,
    queues: &[QueuePath],
    leaf: Option<&Queue>,
) -> Option<UnreportedWork> {
    let mut work = UnreportedWork::default();
    if !app.has_ended() {
        let rows = &app.resource_info.0;
        let has_requests = apps::requests(app).next().is_some();
        if !has_requests {
            rows.iter().for_each(|row| work.pending.add(&row.pending.amounts));
        }
        let is_given = !rows.is_empty() && rows.iter().all(|row| row.pending.is_given);
        // Requests that have all been met are still listed by the releases that give no sum.
        let is_settled =
            is_given || !app.resource_requests.0.is_empty() || leaf.is_some_and(waits_for_nothing);
        if !is_settled {
            work.figures.extend([Figure::Pending, Figure::PendingTasks]);
        } else if !work.pending.is_zero() {
            work.figures.push(Figure::PendingTasks);
        }
        let has_flat =
            |count: super::lenient::JerseyNumber| count.known().is_some() && !app.is_hidden();
        let holds_nothing = match app.state.as_str() {
            "NEW" | "NEW_SAVING" | "SUBMITTED" => true,
            _ => {
                !rows.is_empty()
                    && rows.iter().all(|row| row.used.given().is_some_and(Resources::is_zero))
            }
        };
        let has_rows = !rows.is_empty() && rows.iter().all(|row| row.used.is_given);
        if !holds_nothing && !has_rows && !has_flat(app.allocated_mb) {
            work.figures.push(Figure::Used);
        }
        if !holds_nothing && !has_flat(app.running_containers) {
            work.figures.push(Figure::RunningTasks);
        }
    }
    let mut causes = Vec::new();
    if app.is_hidden() {
        work.figures.push(Figure::PreemptedTasks);
        causes.push(NO_VIEW_RIGHTS.to_owned());
    } else if !work.figures.is_empty() {
        causes.push(if work.may_wait() { NO_REQUESTS } else { NO_USAGE }.to_owned());
    }
    if app.queue.is_none() {
        work.figures.push(Figure::Queue);
        causes.push("YARN's reply does not name the queue of some applications".into());
    } else if let [first, _, ..] = queues {
        work.figures.push(Figure::Queue);
        let (name, paths) = (excerpt(first.name()), alternatives(queues));
        causes.push(format!("YARN names the queue only as `{name}`, which may be {paths}"));
    }
    (!causes.is_empty()).then(|| UnreportedWork { cause: causes.join(". "), ..work })
}

fn waits_for_nothing(leaf: &Queue) -> bool {
    leaf.resources.0.iter().all(|row| row.pending.given().is_some_and(Resources::is_zero))
}

fn alternatives(queues: &[QueuePath]) -> String {
    let named: Vec<_> = queues.iter().take(MAX_NAMED).map(|path| excerpt(path.as_str())).collect();
    named.join(" or ") + if queues.len() > MAX_NAMED { " or another" } else { "" }
}

/// Marks in `spec` what the `scheduler` reply omits of `queue`. `labelled` is every partition but
/// `default`.
pub(super) fn of_queue(
    queue: &Queue,
    spec: &mut QueueSpec,
    access: &AccessibleLabels,
    labelled: &BTreeSet<PartitionName>,
) {
    let is_root = spec.path.depth() == 0;
    for row in queue.capacities.0.iter().filter(|_| !is_root) {
        let partition = labels::partition(&row.partition_name);
        if row.effective_min_resource.is_none() && row.capacity.known().is_none() {
            mark(spec, &partition, Figure::Guaranteed, Some("its queue's capacity"));
        }
        if row.effective_max().is_none() && row.max_capacity.known().is_none() {
            mark(spec, &partition, Figure::Max, Some("its queue's maximum capacity"));
        }
    }
    if queue.is_default_only && !is_root {
        let what = "its queue's capacities and usage on node labels";
        for partition in labelled.iter().filter(|name| access.allows(name)) {
            for figure in [Figure::Guaranteed, Figure::Max] {
                mark(spec, partition, figure, queue.is_leaf().then_some(what));
            }
            let is_idle = queue.num_applications.is_some_and(|count| count.is_zero());
            if queue.is_leaf() && !is_idle && queue.usage_on(labels::label(partition)).is_none() {
                mark(spec, partition, Figure::Used, None);
                mark(spec, partition, Figure::Pending, None);
            }
        }
    }
    // In legacy queue mode, which no reply names, YARN makes no queue by weight beside one that has
    // another kind of capacity.
    let is_by_weight = |child: &Queue| child.mode.as_deref().is_none_or(|mode| mode == "weight");
    if queue.auto_creation_eligibility.as_deref() == Some("flexible")
        && !queue.queues.0.iter().all(is_by_weight)
    {
        let templates = spec.policy.template.iter_mut().chain(&mut spec.rules.parent_template);
        templates.for_each(|made| {
            doubt(made, "`legacy-queue-mode.enabled`, which decides whether YARN makes its queue")
        });
    }
    if !queue.is_leaf() || is_root {
        return;
    }
    for row in &queue.resources.0 {
        let partition = labels::partition(&row.partition_name);
        if !row.used.is_given {
            mark(spec, &partition, Figure::Used, Some("what its queue uses"));
        }
        if !row.pending.is_given {
            mark(spec, &partition, Figure::Pending, None);
        }
    }
    if queue.user_limit.is_none() || queue.user_limit_factor.is_none() {
        doubt(spec, "its queue's user limit, which YARN's reply omits");
    }
}

/// `needed` is the figure as a noun phrase, if whether new work starts depends on it.
fn mark(spec: &mut QueueSpec, partition: &PartitionName, figure: Figure, needed: Option<&str>) {
    let figures = spec.unreported.entry(partition.clone()).or_default();
    if !figures.contains(&figure) {
        figures.push(figure);
    }
    if let Some(what) = needed {
        doubt(spec, &format!("{what}, which YARN's reply omits"));
    }
}

/// Makes `unknown` the answer for new work in the queue of `spec`, or below it.
pub(super) fn doubt(spec: &mut QueueSpec, what: &str) {
    if !spec.rules.unmodelled.iter().any(|known| known == what) {
        spec.rules.unmodelled.push(what.into());
    }
}

/// Marks `figure` as unknown in each of `places`, a queue on a partition.
pub(super) fn mark_all(
    queues: &mut [QueueSpec],
    places: &BTreeSet<(QueuePath, PartitionName, Figure)>,
) {
    let index: HashMap<_, _> = queues.iter().map(|queue| queue.path.clone()).zip(0..).collect();
    for (path, partition, figure) in places {
        if let Some(&position) = index.get(path) {
            let spec: &mut QueueSpec = &mut queues[position];
            let needed = (*figure == Figure::Used).then_some("what its queue uses");
            mark(spec, partition, *figure, needed);
        }
    }
}

/// A parent's usage is the sum of its children's, and so is unknown where one of theirs is.
pub(super) fn pass_up(queues: &mut [QueueSpec]) {
    let mut above = HashMap::<QueuePath, BTreeSet<(PartitionName, Figure)>>::new();
    for queue in &*queues {
        for (partition, figures) in &queue.unreported {
            let sums = figures.iter().filter(|it| matches!(it, Figure::Used | Figure::Pending));
            for (&figure, path) in
                sums.flat_map(|it| queue.path.lineage().map(move |path| (it, path)))
            {
                above.entry(path).or_default().insert((partition.clone(), figure));
            }
        }
    }
    for queue in queues {
        for (partition, figure) in above.remove(&queue.path).unwrap_or_default() {
            mark(queue, &partition, figure, None);
        }
    }
}
