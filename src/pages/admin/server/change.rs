//! The way of every change to a cluster: a form, its preview, and Apply.
//!
//! Invariant: nothing is held between the steps. The preview carries the form's values on, with the
//! version that it was tried on, and Apply reads them again by the same code.

use allot_core::Cluster;
use allot_model::admin::{Batch, Edit};
use allot_model::query::{QueryError, Window};
use allot_model::spec::Config;
use allot_model::{Params, QueuePath};
use allot_server::{Act, Desk, WriteError};

use super::post::{Next, Outcome};
use super::{config, history, nodes, partitions, queue};
use crate::components::form::Fault;
use crate::page_url::Address;
use crate::ssr::form_reader::{Fields, fault};

/// The most versions shown to somebody whose change they have outdated.
const MOST_LATER_VERSIONS: u64 = 10;

/// What a form asks for.
#[derive(Clone, Copy, PartialEq)]
pub enum Deed {
    AddPartition,
    RemovePartition,
    Nodes,
    Queue,
    RemoveQueue,
    CloseQueue,
    OpenQueue,
    Config,
    Rollback,
    /// The changes of a what-if.
    Changes,
}

impl Deed {
    /// The field that holds its name.
    pub const FIELD: &str = "do";

    const ALL: [Self; 10] = [
        Self::AddPartition,
        Self::RemovePartition,
        Self::Nodes,
        Self::Queue,
        Self::RemoveQueue,
        Self::CloseQueue,
        Self::OpenQueue,
        Self::Config,
        Self::Rollback,
        Self::Changes,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::AddPartition => "add-partition",
            Self::RemovePartition => "remove-partition",
            Self::Nodes => "change-nodes",
            Self::Queue => "put-queue",
            Self::RemoveQueue => "remove-queue",
            Self::CloseQueue => "close-queue",
            Self::OpenQueue => "open-queue",
            Self::Config => "apply-file",
            Self::Rollback => "roll-back",
            Self::Changes => "apply-what-if",
        }
    }

    pub fn of(values: &Params) -> Option<Self> {
        Self::ALL.into_iter().find(|deed| Some(deed.name()) == values.get(Self::FIELD))
    }

    /// Whether it comes from fields, which can show their own faults, and not from a lone button.
    fn has_fields(self) -> bool {
        matches!(self, Self::AddPartition | Self::Nodes | Self::Queue | Self::Config)
    }

    /// The field that the cluster's refusal is about; empty if it may be about any.
    fn blames(self, error: &WriteError, values: &Params) -> &'static str {
        let is_about_input = matches!(
            error,
            WriteError::Unknown(_) | WriteError::Conflict(_) | WriteError::Refused(_)
        );
        match (self, error) {
            _ if !is_about_input => "",
            (Self::Config, _) => config::FIELD,
            (Self::AddPartition, _) => "name",
            (Self::Nodes, WriteError::Unknown(QueryError::NotFound { kind, .. }))
                if kind == "partition" =>
            {
                "to"
            }
            (Self::Nodes, _) if values.get("selector").is_some() => "selector",
            (Self::Nodes, _) => "names",
            _ => "",
        }
    }
}

/// How far a posted form is to be taken. It is in the form's address, which is thus never that of a
/// link: the router would not follow one to where it already is.
#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    Preview,
    Apply,
    /// From the preview back to the form.
    Edit,
}

impl Step {
    const PARAMETER: &str = "step";

    fn name(self) -> &'static str {
        match self {
            Self::Preview => "preview",
            Self::Apply => "apply",
            Self::Edit => "edit",
        }
    }

    pub fn of(address: &Address) -> Self {
        let is_named = |step: &Self| Some(step.name()) == address.params.get(Self::PARAMETER);
        [Self::Apply, Self::Edit].into_iter().find(is_named).unwrap_or(Self::Preview)
    }

    /// Where a form of `page` is sent for this step.
    pub fn url(self, page: &str) -> String {
        Address::parse(page).with(Self::PARAMETER, self.name())
    }
}

/// Takes the form that was posted to `address` one step on.
pub async fn advance(
    desk: &Desk,
    cluster: &Cluster,
    act: &Act,
    address: &Address,
    values: &Params,
) -> Next {
    let Some(deed) = Deed::of(values) else {
        return Next::Show(Outcome::faulty(vec![fault("", "this is none of the console's forms")]));
    };
    let step = Step::of(address);
    if step == Step::Edit {
        return match deed {
            Deed::Changes => Next::Go(values.only(&["change"]).url("/whatif")),
            _ => Next::Show(Outcome::Reopened),
        };
    }
    let batch = match batch(deed, values, &desk.settings().1, cluster) {
        Ok(batch) => batch,
        Err(faults) => return Next::Show(Outcome::faulty(faults)),
    };
    let base = batch.base;
    let next = match step {
        Step::Apply => desk.edit(act, batch).await.map(|applied| match applied.changed {
            true if applied.notes.is_empty() => {
                Next::Go(history::confirmation(applied.version, values))
            }
            _ => Next::Show(Outcome::Noted(applied)),
        }),
        _ => desk
            .preview(batch, Window::ALL)
            .await
            .map(Box::new)
            .map(Outcome::Previewed)
            .map(Next::Show),
    };
    match next {
        Ok(next) => next,
        Err(error @ WriteError::Stale(_)) => Next::Show(outdated(desk, base, &error).await),
        Err(error) => Next::Show(Outcome::refused(deed.blames(&error, values), &error)),
    }
}

async fn outdated(desk: &Desk, base: Option<u64>, error: &WriteError) -> Outcome {
    let later = desk.settings().0.saturating_sub(base.unwrap_or_default()).min(MOST_LATER_VERSIONS);
    match desk.versions(Window::first(later as usize)).await {
        Ok(later) => Outcome::Outdated { cause: fault("", error).cause, later },
        Err(_) => Outcome::refused("", error),
    }
}

fn batch(
    deed: Deed,
    values: &Params,
    config: &Config,
    cluster: &Cluster,
) -> Result<Batch, Vec<Fault>> {
    let mut fields = Fields { values, faults: Vec::new() };
    let edits = edits(deed, &mut fields, config, cluster);
    let base = fields.read("base", str::parse);
    if !fields.faults.is_empty() {
        let is_shown = |fault: &Fault| deed.has_fields() && fault.field != "base";
        let hidden = fields.faults.iter_mut().filter(|fault| !is_shown(fault));
        hidden.for_each(|fault| fault.field.clear());
        return Err(fields.faults);
    }
    let comment = values.get("comment").unwrap_or_default().trim().into();
    Ok(Batch { edits, base, comment, ..Batch::default() })
}

fn edits(deed: Deed, fields: &mut Fields<'_>, config: &Config, cluster: &Cluster) -> Vec<Edit> {
    let path = |fields: &mut Fields<'_>| fields.require("path", QueuePath::lenient);
    let edit = match deed {
        Deed::AddPartition => partitions::addition(fields),
        Deed::RemovePartition => {
            fields.require("removed", str::parse).map(|name| Edit::RemovePartition { name })
        }
        Deed::Nodes => nodes::read(fields, cluster),
        Deed::Queue => queue::read(fields, config, cluster),
        Deed::RemoveQueue => path(fields).map(|path| Edit::RemoveQueue { path }),
        Deed::CloseQueue => path(fields).map(|path| Edit::CloseQueue { path }),
        Deed::OpenQueue => path(fields).map(|path| Edit::OpenQueue { path }),
        Deed::Config => config::read(fields),
        Deed::Rollback => {
            fields.require("version", str::parse).map(|version| Edit::Rollback { version })
        }
        Deed::Changes => {
            let lines = fields.values.all("change");
            return lines.map(|line| Edit::Change { change: line.into() }).collect();
        }
    };
    edit.into_iter().collect()
}
