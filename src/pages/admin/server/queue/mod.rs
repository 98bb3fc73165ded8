//! `/admin/queue`: the list of configured queues; with the parameter `path`, that queue's form;
//! with `parent`, the form for a new child.

mod grid;
mod settings;

use allot_formats::allot_yaml::write;
use allot_model::admin::Edit;
use allot_model::spec::{Config, QueueSpec};

use self::grid::LimitGrid;
use super::{AdminAction, AdminRequest, action_column, change_button, change_form, select};
use crate::components::work_form::server::field_choices;
use crate::prelude::*;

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

pub fn read(fields: &mut FormReader, config: &Config, cluster: &Cluster) -> Option<Edit> {
    let queue = match fields.read("parent", QueuePath::lenient) {
        Some(parent) => {
            let path = fields.require("name", |name| parent.child(name));
            if path.as_ref().is_some_and(|path| is_configured(config, path)) {
                let cause = format!("{parent} has a child of this name");
                fields.errors.push(field_error("name", cause));
            }
            // Carry on with an invalid name, to report the other fields' errors too.
            QueueSpec::new(path.unwrap_or(parent))
        }
        None => current(config, &fields.require("path", QueuePath::lenient)?),
    };
    let queue = settings::edited(queue, fields, cluster);
    Some(Edit::PutQueue { settings: write::queue(&queue), path: queue.path })
}

pub fn page(request: &AdminRequest) -> Result<AnyView, QueryError> {
    let params = &request.page_url.params;
    match (params.read_queue("path")?, params.read_queue("parent")?) {
        (Some(path), _) => existing(request, &path),
        (None, Some(parent)) => child(request, &parent),
        (None, None) => list(request),
    }
}

/// The URL of the form of the queue at `path`.
pub fn url(path: &QueuePath, more: &Params) -> String {
    more.with("path", path).url(PAGE)
}

fn child_link(class: &'static str, parent: &QueuePath) -> AnyView {
    let words = all([text("Add a child"), span("unseen", text(format!(" to {parent}")))]);
    styled_link(class, param("parent", parent).url(PAGE), words)
}

pub fn close_or_reopen_button(path: &QueuePath, is_closed: bool) -> AnyView {
    match is_closed {
        true => button(path, AdminAction::OpenQueue, "Reopen"),
        false => button(path, AdminAction::CloseQueue, "Close"),
    }
}

fn button(path: &QueuePath, action: AdminAction, words: &str) -> AnyView {
    let values = param("path", path);
    change_button(&values.url(PAGE), action, &values, words, path.as_str())
}

fn list(request: &AdminRequest) -> Result<AnyView, QueryError> {
    let (window, root) = (request.window()?, current(&request.config, &QueuePath::root()));
    let others = request.config.queues.iter().filter(|queue| queue.path.depth() > 0);
    let mut queues: Vec<_> = [&root].into_iter().chain(others).collect();
    queues.sort_by(|a, b| a.path.as_str().split('.').cmp(b.path.as_str().split('.')));
    let sort = TableSort::new(&request.page_url, "sort", "");
    sort.apply(&mut queues, |queue, key| match key {
        "name" => queue.path.as_str().into(),
        "settings" => Some(summary(queue)).filter(|topics| !topics.is_empty()).into(),
        _ => SortValue::Missing,
    });
    // Out of the tree's order, only its whole path tells where a queue is.
    let is_tree = request.page_url.params.get("sort").is_none();
    let table_row = |queue: &&QueueSpec| {
        let QueueSpec { path, policy, .. } = queue;
        let name = view! {
            <span class="branch" data-depth=(if is_tree { path.depth().min(8) } else { 0 }).to_string()>
                <a href=links::href(url(path, &Params::default())) title=path.to_string()>{if is_tree { path.name().to_owned() } else { path.to_string() }}</a>
                {when(policy.closed, || badge("bad", "Closed"))}
            </span>
        };
        let tools =
            block("tools", [child_link("", path), close_or_reopen_button(path, policy.closed)]);
        row("", name.into_any(), vec![cell("what", muted(summary(queue))), cell("num", tools)])
    };
    let total = queues.len() as u64;
    let head = vec![
        sort.column("", "Queue", "name"),
        sort.column("", "Has settings for", "settings"),
        action_column(),
    ];
    let rows = table("Configured queues", head, window.cut(&queues).map(table_row));
    let count = muted(format::count(total, "queue"));
    Ok(card("Queues", count, [block("log", [rows]), pager(&request.page_url, window, total)]))
}

/// Lists the kinds of setting that a queue has.
fn summary(queue: &QueueSpec) -> String {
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
    topics.join(", ")
}

fn existing(request: &AdminRequest, path: &QueuePath) -> Result<AnyView, QueryError> {
    query::queue(request.cluster(), path, None)?;
    let (queue, is_configured) =
        (current(&request.config, path), is_configured(&request.config, path));
    let tools = [
        link(links::queue(path, None, None), "See its bars"),
        when(is_configured, || {
            all([child_link("button", path), close_or_reopen_button(path, queue.policy.closed)])
        }),
        when(is_configured && path.depth() > 0, || {
            button(path, AdminAction::RemoveQueue, "Remove")
        }),
    ];
    let unlisted = "The configuration does not list this queue: it was made on demand, or has been \
                    removed and is draining. Applying this form adds it.";
    let closed = when(queue.policy.closed, || badge("bad", "Closed"));
    Ok(all([
        head(path.to_string(), closed, all(tools)),
        when(!is_configured, || notice("info", unlisted)),
        form(request, &queue, param("path", path))?,
    ]))
}

fn child(request: &AdminRequest, parent: &QueuePath) -> Result<AnyView, QueryError> {
    query::queue(request.cluster(), parent, None)?;
    Ok(all([
        head(format!("A new child of {parent}"), nothing(), nothing()),
        form(request, &QueueSpec::new(parent.clone()), param("parent", parent))?,
    ]))
}

fn head(title: String, badges: AnyView, tools: AnyView) -> AnyView {
    let title = view! { <h2 class="title">{title}</h2> }.into_any();
    block("page-head", [title, badges, block("tools", [tools])])
}

/// The form of `queue`. `subject` holds the parameter that identifies it: `path` or `parent`.
fn form(request: &AdminRequest, queue: &QueueSpec, subject: Params) -> Result<AnyView, QueryError> {
    let sent = request.sent().filter(|sent| AdminAction::of(sent) == Some(AdminAction::Queue));
    let values = sent.cloned().unwrap_or_else(|| {
        let original = settings::values(queue);
        original.with(settings::ORIGINAL_FIELD, &original).with("base", request.version)
    });
    let form_state = FormState { values: &values, ..request.form_state() };
    let partition = request.page_url.params.read("partition")?;
    let page =
        subject.with("partition", request.page_url.params.get("partition").unwrap_or_default());
    let grid = LimitGrid::new(&form_state, request.cluster(), partition);
    let name = when(subject.get("parent").is_some(), || {
        let field = form_state.input("name", "Name", "", "With no dots or spaces.");
        block("card", [block("fields", [field])])
    });
    let users = view! {
        <details class="card" open=grid.limits_users()>
            <summary class="card-head"><h2>"Limits on users and drivers"</h2></summary>
            {grid.user_limits()}
        </details>
    };
    let kept = "Nothing changes until you apply it. Settings that have no field here are kept.";
    let partitions = field_choices(request.cluster())?.partitions;
    let inherited = muted("With nothing set, whoever may submit to its parent");
    let content = all([
        name,
        card("Guarantee and max", nothing(), [grid.quotas()]),
        card("Scheduling", nothing(), [scheduling(&form_state, &partitions)]),
        users.into_any(),
        card("Who may submit", inherited, [acl(&form_state)]),
        hidden_fields(&subject),
        hidden_fields(&values.only(&[settings::ORIGINAL_FIELD, "base"])),
        actions("Preview", true, muted(kept)),
    ]);
    Ok(change_form("stack long-form", &page.url(PAGE), AdminAction::Queue, content))
}

fn scheduling(form_state: &FormState, partitions: &[String]) -> AnyView {
    let field = |name, label, placeholder, hint, choices| {
        form_state.field(Field::text(name, label, placeholder), hint, choices)
    };
    let access = "The partitions that it may use, with commas. default is always open.";
    let default = "For tasks that name none. Several are tried in order.";
    let orders =
        [("", "Its parent's"), ("fifo", "First submitted first"), ("fair", "Least held first")];
    let preemptible = Field::checkbox("preemptible", "Preemptible");
    let among = "Among applications of equal priority.";
    let fields = [
        field("access", "Access", "its parent's", access, partitions),
        field("defaultPartition", "Default partition", "its parent's", default, partitions),
        select(form_state.values, ("ordering", "Ordering"), among, &orders),
        field("maxApplications", "Max applications", "no limit", "Running at once.", &[]),
        field("maxApplicationsPerUser", "Max applications of one user", "no limit", "", &[]),
        form_state.field(preemptible, "If not, its tasks also never borrow.", &[]),
    ];
    block("fields", fields)
}

fn acl(form_state: &FormState) -> AnyView {
    let list = |name, label, hint| form_state.input(name, label, "", hint);
    let admins = Field::checkbox("adminsOnly", "Admins only");
    let fields = [
        list("users", "Users", "With commas. A name may end in *, as in ci-*."),
        list("groups", "Groups", "Their members."),
        list("namespaces", "Namespaces", "Their Kubernetes pods."),
        form_state.field(admins, "Admins always may.", &[]),
    ];
    block("fields", fields)
}
