//! `/admin/queue`: the configured queues, the form of the one at `path`, or that of a new child of
//! `parent`.

mod grid;
mod settings;

use allot_core::{Cluster, query};
use allot_model::admin::Edit;
use allot_model::query::QueryError;
use allot_model::spec::{Config, QueueSpec};
use allot_model::{Params, QueuePath, format};
use allot_sources::files::write;
use leptos::prelude::*;

use self::grid::Grid;
use super::Visit;
use super::change::Deed;
use super::widgets::{action_column, change_button, change_form, select};
use crate::components::chips::badge;
use crate::components::form::{Field, Filled, actions, hidden_fields};
use crate::components::layout::*;
use crate::components::pager::pager;
use crate::components::work_form::server::field_choices;
use crate::links;
use crate::ssr::form_reader::{Fields, fault};

const PAGE: &str = "/admin/queue";

/// The settings that the form starts from. A queue that was made on demand has its parent's template.
fn current(config: &Config, path: &QueuePath) -> QueueSpec {
    let find = |path: &QueuePath| config.queues.iter().find(|queue| queue.path == *path);
    let template = || find(&path.parent()?)?.policy.template.as_deref();
    match find(path).or_else(template) {
        Some(queue) => QueueSpec { path: path.clone(), ..queue.clone() },
        None => QueueSpec::new(path.clone()),
    }
}

fn is_configured(config: &Config, path: &QueuePath) -> bool {
    path.depth() == 0 || config.queues.iter().any(|queue| queue.path == *path)
}

pub fn read(fields: &mut Fields<'_>, config: &Config, cluster: &Cluster) -> Option<Edit> {
    let queue = match fields.read("parent", QueuePath::lenient) {
        Some(parent) => {
            let path = fields.require("name", |name| parent.child(name));
            if path.as_ref().is_some_and(|path| is_configured(config, path)) {
                fields.faults.push(fault("name", format!("{parent} has a child of this name")));
            }
            // A faulty name must not hide the faults of the other fields.
            QueueSpec::new(path.unwrap_or(parent))
        }
        None => current(config, &fields.require("path", QueuePath::lenient)?),
    };
    let queue = settings::edited(queue, fields, cluster);
    Some(Edit::PutQueue { settings: write::queue(&queue), path: queue.path })
}

pub fn page(visit: &Visit) -> Result<AnyView, QueryError> {
    let params = &visit.address.params;
    match (params.read_queue("path")?, params.read_queue("parent")?) {
        (Some(path), _) => existing(visit, &path),
        (None, Some(parent)) => child(visit, &parent),
        (None, None) => list(visit),
    }
}

/// The address of the form of the queue at `path`.
pub fn url(path: &QueuePath, more: &Params) -> String {
    more.with("path", path).url(PAGE)
}

fn child_link(class: &'static str, parent: &QueuePath) -> AnyView {
    let words = all([text("Add a child"), span("unseen", text(format!(" to {parent}")))]);
    styled_link(class, Params::default().with("parent", parent).url(PAGE), words)
}

/// Closes the queue, or reopens it.
pub fn closing_button(path: &QueuePath, is_closed: bool) -> AnyView {
    let (deed, words) =
        if is_closed { (Deed::OpenQueue, "Reopen") } else { (Deed::CloseQueue, "Close") };
    button(path, deed, words)
}

fn button(path: &QueuePath, deed: Deed, words: &str) -> AnyView {
    let values = Params::default().with("path", path);
    change_button(&values.url(PAGE), deed, &values, words, path.as_str())
}

fn list(visit: &Visit) -> Result<AnyView, QueryError> {
    let (window, root) = (visit.window()?, current(&visit.config, &QueuePath::root()));
    let others = visit.config.queues.iter().filter(|queue| queue.path.depth() > 0);
    let mut queues: Vec<_> = [&root].into_iter().chain(others).collect();
    queues.sort_by(|a, b| a.path.as_str().split('.').cmp(b.path.as_str().split('.')));
    let line = |queue: &&QueueSpec| {
        let QueueSpec { path, policy, .. } = queue;
        let name = view! {
            <span class="branch" data-depth=path.depth().min(8).to_string()>
                <a href=links::here(url(path, &Params::default())) title=path.to_string()>{path.name().to_owned()}</a>
                {when(policy.closed, || badge("bad", "Closed"))}
            </span>
        };
        let tools = block("tools", [child_link("", path), closing_button(path, policy.closed)]);
        row("", name.into_any(), vec![cell("what", summary(queue)), cell("num", tools)])
    };
    let total = queues.len() as u64;
    let head = vec![column("", "Queue"), column("", "Has settings for"), action_column()];
    let rows = table("Configured queues", head, window.cut(&queues).map(line).collect());
    let count = muted(format::count(total, "queue"));
    Ok(card("Queues", count, [block("log", [rows]), pager(&visit.address, window, total)]))
}

/// What a queue sets, in a few words.
fn summary(queue: &QueueSpec) -> AnyView {
    let policy = &queue.policy;
    let partitions = format::count(queue.partitions.len() as u64, "partition");
    let topics = [
        (queue.quota != Default::default(), "the whole cluster"),
        (!queue.partitions.is_empty(), partitions.as_str()),
        (queue.access.is_some(), "access"),
        (queue.max_applications.or(policy.max_applications_per_user).is_some(), "applications"),
        (policy.sharing != Default::default() || !policy.sharing_on.is_empty(), "users"),
        (policy.acl.is_some(), "who may submit"),
        (policy.template.is_some(), "children made on demand"),
    ];
    let topics: Vec<_> = topics.iter().filter(|topic| topic.0).map(|topic| topic.1).collect();
    muted(topics.join(", "))
}

fn existing(visit: &Visit, path: &QueuePath) -> Result<AnyView, QueryError> {
    query::queue(visit.cluster(), path, None)?;
    let (queue, is_configured) = (current(&visit.config, path), is_configured(&visit.config, path));
    let tools = [
        link(links::queue(path, None, None), "See its bars"),
        when(is_configured, || {
            all([child_link("button", path), closing_button(path, queue.policy.closed)])
        }),
        when(is_configured && path.depth() > 0, || button(path, Deed::RemoveQueue, "Remove")),
    ];
    let unlisted = "The configuration does not list this queue: it was made on demand, or has been \
                    removed and is draining. Applying this form adds it.";
    let closed = when(queue.policy.closed, || badge("bad", "Closed"));
    Ok(all([
        head(path.to_string(), closed, all(tools)),
        when(!is_configured, || callout("info", text(unlisted))),
        form(visit, &queue, Params::default().with("path", path))?,
    ]))
}

fn child(visit: &Visit, parent: &QueuePath) -> Result<AnyView, QueryError> {
    query::queue(visit.cluster(), parent, None)?;
    Ok(all([
        head(format!("A new child of {parent}"), nothing(), nothing()),
        form(visit, &QueueSpec::new(parent.clone()), Params::default().with("parent", parent))?,
    ]))
}

fn head(title: String, badges: AnyView, tools: AnyView) -> AnyView {
    block(
        "page-head",
        [view! { <h2 class="title">{title}</h2> }.into_any(), badges, block("tools", [tools])],
    )
}

/// `subject` is the parameter that says which queue it is.
fn form(visit: &Visit, queue: &QueueSpec, subject: Params) -> Result<AnyView, QueryError> {
    let values = match visit.sent().filter(|sent| Deed::of(sent) == Some(Deed::Queue)) {
        Some(sent) => sent.clone(),
        None => {
            let original = settings::values(queue);
            original.with(settings::ORIGINAL, &original).with("base", visit.version)
        }
    };
    let filled = Filled { values: &values, ..visit.filled() };
    let partition = visit.address.params.read("partition")?;
    let page = subject.with("partition", visit.address.params.get("partition").unwrap_or_default());
    let grid = Grid::new(&filled, visit.cluster(), partition);
    let name = when(subject.get("parent").is_some(), || {
        let field = filled.field(Field::text("name", "Name", ""), "With no dots or spaces.", &[]);
        block("card", [block("fields", [field])])
    });
    let users = view! {
        <details class="card" open=grid.limits_users()>
            <summary class="card-head"><h2>"Limits on users and drivers"</h2></summary>
            {grid.user_limits()}
        </details>
    };
    let kept = "Nothing changes until you apply it. Settings that have no field here are kept.";
    let content = all([
        name,
        card("Guarantee and max", nothing(), [grid.quotas()]),
        card(
            "Scheduling",
            nothing(),
            [scheduling(&filled, &field_choices(visit.cluster())?.partitions)],
        ),
        users.into_any(),
        card(
            "Who may submit",
            muted("With nothing set, whoever may submit to its parent"),
            [acl(&filled)],
        ),
        hidden_fields(&subject),
        hidden_fields(&values.only(&[settings::ORIGINAL, "base"])),
        actions("Preview", true, muted(kept)),
    ]);
    Ok(change_form("stack long-form", &page.url(PAGE), Deed::Queue, content))
}

fn scheduling(filled: &Filled, partitions: &[String]) -> AnyView {
    let field = |name, label, unset, hint, choices| {
        filled.field(Field::text(name, label, unset), hint, choices)
    };
    let access = "The partitions that it may use, with commas. default is always open.";
    let default = "For tasks that name none. Several are tried in order.";
    let orders =
        [("", "Its parent's"), ("fifo", "First submitted first"), ("fair", "Least held first")];
    let preemptible = Field { kind: "checkbox", ..Field::text("preemptible", "Preemptible", "") };
    block(
        "fields",
        [
            field("access", "Access", "its parent's", access, partitions),
            field("defaultPartition", "Default partition", "its parent's", default, partitions),
            select(
                filled.values,
                ("ordering", "Ordering"),
                "Among applications of equal priority.",
                &orders,
            ),
            field("maxApplications", "Max applications", "no limit", "Running at once.", &[]),
            field("maxApplicationsPerUser", "Max applications of one user", "no limit", "", &[]),
            filled.field(preemptible, "If not, its tasks also never borrow.", &[]),
        ],
    )
}

fn acl(filled: &Filled) -> AnyView {
    let list = |name, label, hint| filled.field(Field::text(name, label, ""), hint, &[]);
    let admins = Field { kind: "checkbox", ..Field::text("adminsOnly", "Admins only", "") };
    block(
        "fields",
        [
            list("users", "Users", "With commas. A name may end in *, as in ci-*."),
            list("groups", "Groups", "Their members."),
            list("namespaces", "Namespaces", "Their Kubernetes pods."),
            filled.field(admins, "Admins always may.", &[]),
        ],
    )
}
