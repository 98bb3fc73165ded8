//! The flags that describe the tasks of `allot run` and `allot fit`.
//!
//! [`RequestFlags::flags`] parses back to the same request, so a suggested command can be pasted.

use std::collections::BTreeMap;

use allot_model::body::{Application, TaskRequest};
use allot_model::predicates::NodePredicates;
use allot_model::{NameError, Params, Quantity, QuantityError, Toleration, typed_amount};
use clap::value_parser;

use crate::output::text::flag;
use crate::prelude::*;
use crate::resource;

/// The most tasks that one heartbeat lists, and that `fit` tries.
const MAX_TASKS: u32 = Paging::MAX_LIMIT as u32;

/// The resources of one `--request`, each with its quantity.
type TypedAmounts = Vec<(ResourceName, String)>;

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Request")]
pub struct RequestFlags {
    /// The leaf queue; `root.` may be left out [default: by the placement rules; for `fit` without any, the whole cluster]
    #[arg(long, value_name = "PATH", value_parser = QueuePath::lenient)]
    pub queue: Option<QueuePath>,
    /// What each task needs, such as cpu=4,memory=8Gi,gpu=1
    #[arg(long = "request", value_name = "NAME=AMOUNT", required = true, value_parser = parse_amounts)]
    amounts: Vec<TypedAmounts>,
    /// How many tasks
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..=i64::from(MAX_TASKS)))]
    pub count: u32,
    /// Start all the tasks together or none
    #[arg(long)]
    gang: bool,
    /// Keep the gang on one value of this label
    #[arg(long, value_name = "KEY", requires = "gang")]
    within: Option<LabelKey>,
    /// The partition, or several in order of preference
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    partition: Vec<PartitionName>,
    /// Only nodes that match this label selector
    #[arg(short = 'l', long, value_parser = selector::parse)]
    selector: Option<Selector>,
    /// Rather nodes that match this selector; may be repeated
    #[arg(long, value_name = "SELECTOR", value_parser = selector::parse)]
    prefer: Vec<Selector>,
    /// Also nodes with this taint; may be repeated
    #[arg(long, value_name = "KEY[=VALUE][:EFFECT]")]
    tolerate: Vec<Toleration>,
    /// Higher goes first within the queue
    #[arg(long, value_name = "N", default_value_t = 0, allow_negative_numbers = true)]
    priority: i32,
    /// Whose work it is [default: $USER]
    #[arg(long, value_name = "NAME")]
    pub user: Option<String>,
}

impl RequestFlags {
    /// The application called `id`, for a cluster whose resources `known` lists.
    pub fn application(&self, id: String, known: &Resources) -> Result<Application> {
        let preferred = |selector| PreferredTerm { selector, weight: 1 };
        let tasks = TaskRequest {
            count: Some(self.count),
            resources: self.resources(known)?,
            partition: self.partition.clone(),
            selector: self.selector.clone().unwrap_or_default(),
            preferred: self.prefer.iter().cloned().map(preferred).collect(),
            tolerations: self.tolerate.iter().map(ToString::to_string).collect(),
            ..TaskRequest::default()
        };
        Ok(Application {
            id,
            queue: self.queue.clone(),
            user: self.user.clone().or_else(|| connection::env_var("USER")).unwrap_or_default(),
            priority: self.priority,
            gang: self.gang,
            within: self.within.clone(),
            tasks: vec![tasks],
            ..Application::default()
        })
    }

    /// The requested resources, as a stand-in for the cluster's when there is no server to ask.
    pub fn named_resources(&self) -> Resources {
        let names =
            self.amounts.iter().flatten().map(|(name, _)| ResourceName::lenient(name.as_str()));
        names.flatten().map(|name| (name, 1)).collect()
    }

    /// The flags for the tasks that `answer` explains, unless flags cannot express them in full.
    pub fn from_explanation(answer: &Explanation, app: Option<&AppDetail>) -> Option<Self> {
        let request = answer.request.as_ref()?;
        let predicates =
            NodePredicates::from_params(&Params::parse(&answer.funnel.last()?.nodes)).ok()?;
        let is_mixed = request.gang && request.tasks != answer.starts.of;
        let is_driver = answer.reasons.iter().any(|reason| reason.code == ReasonCode::DriverShare);
        if is_mixed || is_driver || !predicates.any_of.is_empty() || predicates.has_task_rules() {
            return None;
        }
        let is_default_partition = request.partitions == [PartitionName::default()];
        Some(Self {
            queue: Some(request.queue.clone()).filter(|queue| queue.depth() > 0),
            amounts: vec![as_quantities(&request.resources)],
            // For a submitted application that is not made of pods, the answer covers only its gang
            // or its next task.
            count: if app.is_some_and(|detail| detail.app.kind.is_none()) && !request.gang {
                1
            } else {
                request.tasks.try_into().ok()?
            },
            gang: request.gang,
            within: app.and_then(|detail| detail.within.clone()),
            partition: if is_default_partition { Vec::new() } else { request.partitions.clone() },
            selector: Some(request.selector.clone()),
            prefer: Vec::new(),
            tolerate: predicates.tolerations.unwrap_or_default(),
            priority: app.map_or(0, |detail| detail.app.priority),
            user: app.map(|detail| detail.app.user.clone()).filter(|user| !user.is_empty()),
        })
        .filter(|flags| flags.count <= MAX_TASKS && !flags.amounts.is_empty())
    }

    /// This request with `suggestion` applied.
    pub fn with_suggestion(&self, suggestion: &Suggestion) -> Self {
        let mut next = self.clone();
        next.amounts =
            suggestion.resources.as_ref().map_or(next.amounts, |all| vec![as_quantities(all)]);
        next.count = suggestion.count.unwrap_or(next.count);
        next.partition = suggestion.partition.clone().map_or(next.partition, |name| vec![name]);
        next.selector = suggestion.selector.clone().or(next.selector);
        next.tolerate.extend(suggestion.tolerations.iter().filter_map(|text| text.parse().ok()));
        next
    }

    /// Each flag that is not at its default, as a shell takes it.
    pub fn flags(&self) -> Vec<String> {
        let amounts =
            self.amounts.iter().flatten().map(|(name, amount)| format!("{name}={amount}"));
        let partitions: Vec<_> = self.partition.iter().map(PartitionName::as_str).collect();
        let mut flags = Vec::from_iter(self.queue.iter().map(|queue| flag("--queue", queue)));
        flags.push(flag("--request", amounts.collect::<Vec<_>>().join(",")));
        flags.extend((self.count != 1).then(|| flag("--count", self.count)));
        flags.extend(self.gang.then(|| "--gang".into()));
        flags.extend(self.within.iter().map(|key| flag("--within", key)));
        flags.extend((!partitions.is_empty()).then(|| flag("--partition", partitions.join(","))));
        let selector = self.selector.iter().filter(|selector| !selector.is_empty());
        flags.extend(selector.map(|selector| flag("-l", selector)));
        flags.extend(self.prefer.iter().map(|selector| flag("--prefer", selector)));
        flags.extend(self.tolerate.iter().map(|toleration| flag("--tolerate", toleration)));
        flags.extend((self.priority != 0).then(|| flag("--priority", self.priority)));
        flags.extend(self.user.iter().map(|user| flag("--user", user)));
        flags
    }

    /// The amounts under the cluster's own names, so that `gpu` means what it does in a table.
    fn resources(&self, known: &Resources) -> Result<BTreeMap<ResourceName, String>> {
        let mut resources = BTreeMap::new();
        for (name, amount) in self.amounts.iter().flatten() {
            // Only a warning, since a node with that resource may yet join.
            let name = resource::find(name, known).unwrap_or_else(|unknown| {
                terminal::warn(unknown);
                ResourceName::lenient(name.as_str()).unwrap_or_else(|_| name.clone())
            });
            if resources.insert(name.clone(), amount.clone()).is_some() {
                return Err(UsageError::ResourceTwice(name).into());
            }
        }
        Ok(resources)
    }
}

fn as_quantities(resources: &Resources) -> TypedAmounts {
    resources.iter().map(|(name, amount)| (name.clone(), name.spell(amount))).collect()
}

#[derive(Debug, thiserror::Error)]
enum AmountError {
    #[error("`{}` is not like cpu=4 or memory=8Gi", excerpt(.0))]
    NoEquals(String),
    #[error(transparent)]
    Name(#[from] NameError),
    #[error(transparent)]
    Quantity(#[from] QuantityError),
}

/// Parses `NAME=AMOUNT`. Unlike `Resources::from_str`, it keeps both as typed: only the cluster can
/// resolve a name such as `gpu`, and suggested commands repeat the amount.
fn parse_amount(text: &str) -> Result<(ResourceName, String), AmountError> {
    let pair = typed_amount::name_and_amount(text);
    let (name, typed) = pair.ok_or_else(|| AmountError::NoEquals(text.into()))?;
    let name: ResourceName = name.parse()?;
    let amount = typed_amount::parse(typed, &name)?;
    let quantity =
        if typed.parse::<Quantity>().is_ok() { typed.into() } else { name.spell(amount) };
    Ok((name, quantity))
}

fn parse_amounts(list: &str) -> Result<TypedAmounts, AmountError> {
    let items = typed_amount::items(list);
    if items.is_empty() {
        return Err(AmountError::NoEquals(list.into()));
    }
    items.into_iter().map(parse_amount).collect()
}
