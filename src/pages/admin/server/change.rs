//! The steps of every admin change to a cluster: a form, its preview, and Apply.
//!
//! Invariant: the server keeps no state between the steps. The preview carries the form's values
//! on, with the version that it was tried on, and Apply parses them again with the same code.

use allot_model::admin::{Batch, Edit};
use allot_model::spec::Config;
use allot_service::{AuthorizedAction, WriteError, WriterHandle};

use super::post::{PostOutcome, PostResponse};
use super::{config, history, nodes, partitions, queue};
use crate::prelude::*;

/// The most newer versions that are listed when a change conflicts with them.
const MAX_LATER_VERSIONS: u64 = 10;

/// The change that an admin form asks for.
#[derive(Clone, Copy, PartialEq)]
pub enum AdminAction {
    AddPartition,
    RemovePartition,
    Nodes,
    Queue,
    RemoveQueue,
    CloseQueue,
    OpenQueue,
    Config,
    Rollback,
    /// Apply the changes of a what-if.
    Changes,
}

impl AdminAction {
    /// The hidden field that holds the action's name.
    pub const FIELD: &str = "do";

    const NAMES: [(Self, &str); 10] = [
        (Self::AddPartition, "add-partition"),
        (Self::RemovePartition, "remove-partition"),
        (Self::Nodes, "change-nodes"),
        (Self::Queue, "put-queue"),
        (Self::RemoveQueue, "remove-queue"),
        (Self::CloseQueue, "close-queue"),
        (Self::OpenQueue, "open-queue"),
        (Self::Config, "apply-file"),
        (Self::Rollback, "roll-back"),
        (Self::Changes, "apply-what-if"),
    ];

    pub fn name(self) -> &'static str {
        Self::NAMES.into_iter().find(|&(action, _)| action == self).map_or("", |(_, name)| name)
    }

    pub fn of(values: &Params) -> Option<Self> {
        let posted = values.get(Self::FIELD)?;
        Self::NAMES.into_iter().find(|&(_, name)| name == posted).map(|(action, _)| action)
    }

    /// Whether the action's form has visible fields, which can show their own errors, or is one
    /// button.
    fn has_fields(self) -> bool {
        matches!(self, Self::AddPartition | Self::Nodes | Self::Queue | Self::Config)
    }

    /// The field under which to show `error`; empty if it may be about any.
    fn field_for_error(self, error: &WriteError, values: &Params) -> &'static str {
        use WriteError::{Conflict, Refused, Unknown};
        match (self, error) {
            _ if !matches!(error, Unknown(_) | Conflict(_) | Refused(_)) => "",
            (Self::Config, _) => config::FIELD,
            (Self::AddPartition, _) => "name",
            (Self::Nodes, Unknown(QueryError::NotFound { kind, .. })) if kind == "partition" => {
                "to"
            }
            (Self::Nodes, _) if values.get("selector").is_some() => "selector",
            (Self::Nodes, _) => "names",
            _ => "",
        }
    }
}

/// What to do with a posted form. The step is a parameter of the form's URL, which therefore never
/// equals a link's: the router would ignore a link to the URL that it is already at.
#[derive(Clone, Copy, PartialEq)]
pub enum FormStep {
    Preview,
    Apply,
    /// Go back from the preview to the form.
    Edit,
}

impl FormStep {
    const PARAMETER: &str = "step";

    fn name(self) -> &'static str {
        match self {
            Self::Preview => "preview",
            Self::Apply => "apply",
            Self::Edit => "edit",
        }
    }

    pub fn of(page_url: &PageUrl) -> Self {
        let is_named = |step: &Self| Some(step.name()) == page_url.params.get(Self::PARAMETER);
        [Self::Apply, Self::Edit].into_iter().find(is_named).unwrap_or(Self::Preview)
    }

    /// The URL to which a form on `page` is posted for this step.
    pub fn url(self, page: &str) -> String {
        PageUrl::parse(page).with(Self::PARAMETER, self.name())
    }
}

/// Previews, applies or reopens the form that was posted to `page_url`.
pub async fn handle_step(
    handle: &WriterHandle,
    cluster: &Cluster,
    authorized: &AuthorizedAction,
    page_url: &PageUrl,
    values: &Params,
) -> PostResponse {
    let Some(action) = AdminAction::of(values) else {
        return PostResponse::invalid("this is none of the console's forms");
    };
    let step = FormStep::of(page_url);
    if step == FormStep::Edit {
        return match action {
            AdminAction::Changes => PostResponse::Redirect(values.only(&["change"]).url("/whatif")),
            _ => PostResponse::Render(PostOutcome::Reopened),
        };
    }
    let batch = match batch(action, values, &handle.settings().1, cluster) {
        Ok(batch) => batch,
        Err(errors) => return PostResponse::Render(PostOutcome::invalid(errors)),
    };
    let base = batch.base;
    let outcome = match step {
        FormStep::Apply => match handle.edit(authorized, batch).await {
            Ok(applied) if applied.changed && applied.notes.is_empty() => {
                return PostResponse::Redirect(history::confirmation(applied.version, values));
            }
            applied => applied.map(PostOutcome::AppliedWithNotes),
        },
        _ => handle.preview(batch, Paging::ALL).await.map(Box::new).map(PostOutcome::Previewed),
    };
    PostResponse::Render(match outcome {
        Ok(outcome) => outcome,
        Err(error @ WriteError::Stale(_)) => outdated(handle, base, &error).await,
        Err(error) => PostOutcome::refused(action.field_for_error(&error, values), &error),
    })
}

async fn outdated(handle: &WriterHandle, base: Option<u64>, error: &WriteError) -> PostOutcome {
    let later =
        handle.settings().0.saturating_sub(base.unwrap_or_default()).min(MAX_LATER_VERSIONS);
    match handle.versions(Paging::first(later as usize)).await {
        Ok(later) => PostOutcome::Outdated { cause: field_error("", error).cause, later },
        Err(_) => PostOutcome::refused("", error),
    }
}

fn batch(
    action: AdminAction,
    values: &Params,
    config: &Config,
    cluster: &Cluster,
) -> Result<Batch, Vec<FieldError>> {
    let fields = &mut FormReader::new(values);
    let path = |fields: &mut FormReader| fields.require("path", QueuePath::lenient);
    let edit = match action {
        AdminAction::AddPartition => partitions::read_add_form(fields),
        AdminAction::RemovePartition => {
            fields.require("removed", str::parse).map(|name| Edit::RemovePartition { name })
        }
        AdminAction::Nodes => nodes::read(fields, cluster),
        AdminAction::Queue => queue::read(fields, config, cluster),
        AdminAction::RemoveQueue => path(fields).map(|path| Edit::RemoveQueue { path }),
        AdminAction::CloseQueue => path(fields).map(|path| Edit::CloseQueue { path }),
        AdminAction::OpenQueue => path(fields).map(|path| Edit::OpenQueue { path }),
        AdminAction::Config => config::read(fields),
        AdminAction::Rollback => {
            fields.require("version", str::parse).map(|version| Edit::Rollback { version })
        }
        AdminAction::Changes => None,
    };
    let mut edits = Vec::from_iter(edit);
    if action == AdminAction::Changes {
        edits.extend(values.all("change").map(|line| Edit::Change { change: line.into() }));
    }
    let base = fields.read("base", str::parse);
    if !fields.errors.is_empty() {
        let is_shown = |error: &FieldError| action.has_fields() && error.field != "base";
        let hidden = fields.errors.iter_mut().filter(|error| !is_shown(error));
        hidden.for_each(|error| error.field.clear());
        return Err(std::mem::take(&mut fields.errors));
    }
    let comment = values.get("comment").unwrap_or_default().trim().into();
    Ok(Batch { edits, base, comment, ..Batch::default() })
}
