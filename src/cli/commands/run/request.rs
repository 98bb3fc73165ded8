//! The flags that say what is asked for, and the application that they make.

use std::collections::BTreeMap;
use std::time::Duration;

use allot_client::Client;
use allot_model::body::{Application, Tasks};
use allot_model::format::excerpt;
use allot_model::query::Window;
use allot_model::report::Preferred;
use allot_model::{LabelKey, PartitionName, Quantity, QueuePath, ResourceName, Selector};
use clap::{Args, value_parser};

use crate::cli::failure::Failure;
use crate::cli::{resource, selector, server, terminal};

/// As many as one heartbeat lists.
const MOST_TASKS: i64 = Window::MAX_LIMIT as i64;

#[derive(Args)]
#[command(next_help_heading = "Request")]
pub struct Request {
    /// The leaf queue; `root.` may be left out [default: by the placement rules]
    #[arg(long, value_name = "PATH", value_parser = QueuePath::lenient)]
    queue: Option<QueuePath>,
    /// What each task needs, such as cpu=4,memory=8Gi,gpu=1
    #[arg(long = "request", value_name = "NAME=AMOUNT", required = true, value_delimiter = ',', value_parser = amount)]
    amounts: Vec<(ResourceName, String)>,
    /// How many tasks
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..=MOST_TASKS))]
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
    tolerate: Vec<String>,
    /// Higher goes first within the queue
    #[arg(long, value_name = "N", default_value_t = 0, allow_negative_numbers = true)]
    priority: i32,
    /// Whose work it is [default: $USER]
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
    /// The application's id [default: run- and a random number]
    #[arg(long)]
    id: Option<String>,
}

impl Request {
    pub fn application(&self, client: &Client, lease: Duration) -> Result<Application, Failure> {
        let preferred = |selector: &Selector| Preferred { selector: selector.clone(), weight: 1 };
        let tasks = Tasks {
            count: Some(self.count),
            resources: self.resources(client)?,
            partition: self.partition.clone(),
            selector: self.selector.clone().unwrap_or_default(),
            preferred: self.prefer.iter().map(preferred).collect(),
            tolerations: self.tolerate.clone(),
            ..Tasks::default()
        };
        Ok(Application {
            id: self.id.clone().unwrap_or_else(|| format!("run-{:012x}", fastrand::u64(..1 << 48))),
            queue: self.queue.clone(),
            user: self.user.clone().or_else(|| server::variable("USER")).unwrap_or_default(),
            priority: self.priority,
            lease: Some(format!("{}ms", lease.as_millis())),
            gang: self.gang,
            within: self.within.clone(),
            tasks: vec![tasks],
            ..Application::default()
        })
    }

    /// The amounts under the cluster's own names, so that `gpu` means what it does in a table.
    fn resources(&self, client: &Client) -> Result<BTreeMap<ResourceName, String>, Failure> {
        let known = client.partitions(Window::first(0))?.cluster.capacity;
        let mut resources = BTreeMap::new();
        for (name, amount) in &self.amounts {
            // No fault, since a node that has it may yet join.
            let name = resource::find(name, &known).unwrap_or_else(|unknown| {
                terminal::warn(unknown);
                name.clone()
            });
            if resources.insert(name.clone(), amount.clone()).is_some() {
                return Err(Failure::Usage(format!("--request names `{name}` twice")));
            }
        }
        Ok(resources)
    }
}

fn amount(text: &str) -> Result<(ResourceName, String), String> {
    let malformed = || format!("`{}` is not like cpu=4 or memory=8Gi", excerpt(text));
    let (name, amount) = text.split_once('=').ok_or_else(malformed)?;
    let name = name.trim().parse::<ResourceName>().map_err(|error| error.to_string())?;
    Quantity::amount(amount.trim(), &name).map_err(|error| error.to_string())?;
    Ok((name, amount.trim().into()))
}
