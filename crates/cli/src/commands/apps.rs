//! `allot apps`: lists applications.

use allot_model::Noun;
use allot_model::owner::SchedulerKind;
use allot_model::query::{AppFilter, AppOrder, CauseFilter};

use crate::output::text::tally;
use crate::prelude::*;

#[derive(Args)]
pub struct AppsCommand {
    /// Only applications in this queue, or in one below it
    #[arg(long, value_name = "PATH", value_parser = QueuePath::lenient)]
    queue: Option<QueuePath>,
    /// Only those that run on this partition, or wait for it
    #[arg(long, value_name = "NAME")]
    partition: Option<PartitionName>,
    /// Only those that are waiting, running, rejected, failed or finished. Waiting ones are all
    /// that have a waiting or stalled task, even if others run
    #[arg(long)]
    state: Option<AppState>,
    /// Only those with tasks that wait, whether or not others run
    #[arg(long)]
    pending: bool,
    /// Only those whose id, name, user or a pod's name contains this, in any letter case
    #[arg(long, value_name = "TEXT")]
    search: Option<String>,
    /// Only those of this kind, such as Deployment, in any letter case
    #[arg(long)]
    kind: Option<String>,
    /// Only those that wait under this cause: a reason code such as noRoom, the id of a row of
    /// `allot why`, or `starts` for those that can start now
    #[arg(long)]
    cause: Option<CauseFilter>,
    /// Sort by id, kind, state, queue, user, running, pending, age, cause, used:RESOURCE or
    /// wanted:RESOURCE; a leading - is descending
    #[arg(long, value_name = "KEY", allow_hyphen_values = true)]
    sort: Option<AppOrder>,
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    output: OutputFlags,
}

impl AppsCommand {
    pub fn run(self) -> Result<()> {
        let Self { queue, partition, state, pending, search, kind, cause, sort, source, output } =
            self;
        let search = search.filter(|text| !text.is_empty());
        let filter = AppFilter { queue, partition, state, pending, search, kind, cause, sort };
        let cluster = source.reader("apps")?;
        output.list(
            |paging| cluster.apps(&filter, paging),
            |paging| cluster.csv(ListQuery::Apps(&filter), paging),
            |list, out| {
                let chosen = output.resources(&cluster.capacity()?)?;
                let used = sum_resources(list.items.iter().map(|app| &app.used));
                let scheduler = cluster.scheduler()?;
                let nouns = Nouns::of(scheduler);
                let columns = columns::apps(&chosen.unwrap_or_else(|| main_resources(&used)));
                // A workload's id starts with its namespace.
                let repeats_id = |title: &str| {
                    scheduler == SchedulerKind::Kubernetes && title == "NAMESPACE" && !output.all
                };
                let in_state =
                    |of| if state.is_none_or(|only| only == of) { list.states.of(of) } else { 0 };
                let mut summary = count_by_state(nouns.app, list.total, in_state);
                if state.is_none() && list.states.partly_running > 0 {
                    let both = nouns.app.count(list.states.partly_running);
                    summary += &format!(" Both waiting and running: {both}.");
                }
                let mut footer = vec![output.shown_rows(list.items.len(), list.total), summary];
                footer.extend(list.unknown_causes().into_iter().map(|cause| cause.to_string()));
                let table = Table::new(&list.items).columns(columns.with_nouns(nouns));
                Ok(table
                    .retain(|title| !repeats_id(title))
                    .folded(&output)
                    .write_with(&footer, out)?)
            },
        )
    }
}

/// How many match in each state: `5 applications: 1 waiting, 4 running.`
pub fn count_by_state(noun: Noun, total: u64, in_state: impl Fn(AppState) -> u64) -> String {
    let states = tally(AppState::ALL.map(|state| (in_state(state), state.as_str())));
    let colon = if states.is_empty() { "" } else { ": " };
    format!("{}{colon}{states}.", noun.count(total))
}
