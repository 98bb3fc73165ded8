//! YARN's ResourceManager and its CapacityScheduler, releases 2.10 to 3.5.
//!
//! Limits and usage are YARN's own figures wherever it gives them. `reply` holds what is read of
//! each route, and `cluster` turns any mix of replies into one spec, whether live or saved.

pub mod admin;
mod apps;
pub(crate) mod cluster;
pub(crate) mod facts;
pub(crate) mod labels;
mod lenient;
mod limits;
pub(crate) mod nodes;
pub(crate) mod policy;
mod queues;
pub(crate) mod reply;
pub(crate) mod resource;
mod rules;
mod users;

use std::cmp::Reverse;

use allot_model::owner::Owner;
use allot_model::spec::ClusterSpec;
use serde::de::DeserializeOwned;

use self::cluster::Replies;
use self::reply::{App, AppsReply, InfoReply, LabelsReply, NodesReply, SchedulerReply};
use crate::live::{self, Fetch, Poll, Reading, SourceError};

const API: &str = "/ws/v1/cluster";

/// How many ended applications a reading has. A ResourceManager remembers thousands.
const ENDED_KEPT: usize = 200;
/// How many are asked for. It is more, since YARN's `limit` cuts a list that is in no order.
const ENDED_ASKED: usize = 1000;

/// Reads a ResourceManager through its REST API.
#[derive(Debug, Default)]
pub struct Yarn {
    /// When the ResourceManager started, in milliseconds by its own clock.
    started_on: u64,
    /// By the same clock, the time before which no ended application is among those kept.
    ended_since: u64,
}

impl Poll for Yarn {
    fn read(&mut self, http: &mut dyn Fetch) -> Result<Vec<Reading<ClusterSpec>>, SourceError> {
        let root = get::<SchedulerReply>(http, "scheduler")?.root().map_err(SourceError::new)?;
        let info = optional(get::<InfoReply>(http, "info"))?.unwrap_or_default().cluster_info;
        if self.started_on != info.started_on.count() {
            *self = Self { started_on: info.started_on.count(), ended_since: 0 };
        }
        // With no labels, some releases answer `null`.
        let labels = optional(get::<Option<LabelsReply>>(http, "get-node-labels"))?;
        let (nodes, load) = nodes::convert(get::<NodesReply>(http, "nodes")?.into_list());
        let apps = self.applications(http)?;

        let mut state = ClusterSpec { nodes, ..ClusterSpec::default() };
        state.config.owner = Owner::Yarn;
        state.config.policy = policy::partition();
        state.figures.nodes = load;
        let labels = labels.map(|reply| reply.unwrap_or_default().into_list());
        let replies = Replies { root: Some(root), labels, apps, calculator: None };
        let notes = replies.add_to(&mut state).map_err(SourceError::new)?;
        Ok(vec![Reading { part: None, state, version: info.resource_manager_version, notes }])
    }
}

impl Yarn {
    /// The applications that go on, then those that ended last. In that order, one that ends
    /// between the two requests is seen twice and not missed.
    fn applications(&mut self, http: &mut dyn Fetch) -> Result<Vec<App>, SourceError> {
        let active = "apps?states=NEW,NEW_SAVING,SUBMITTED,ACCEPTED,RUNNING";
        let mut apps = get::<AppsReply>(http, active)?.into_list();
        apps.retain(|app| !app.has_ended());

        let ended = format!(
            "apps?states=FINISHED,FAILED,KILLED&finishedTimeBegin={}&limit={ENDED_ASKED}",
            self.ended_since
        );
        let mut ended = get::<AppsReply>(http, &ended)?.into_list();
        ended.retain(App::has_ended);
        ended.sort_by_cached_key(|app| Reverse((app.finished_time.count(), app.id.clone())));
        ended.truncate(ENDED_KEPT);
        // Each reading narrows the next one's request, until it holds just the latest.
        if let Some(oldest) = ended.get(ENDED_KEPT - 1) {
            self.ended_since = oldest.finished_time.count();
        }
        apps.append(&mut ended);
        Ok(apps)
    }
}

fn get<T: DeserializeOwned>(http: &mut dyn Fetch, route: &str) -> Result<T, SourceError> {
    live::json(http, &format!("{API}/{route}"))
}

/// For a route that a gateway may not pass on, and that the figures do not need.
fn optional<T>(reply: Result<T, SourceError>) -> Result<Option<T>, SourceError> {
    match reply {
        Err(SourceError { status: Some(403 | 404), .. }) => Ok(None),
        reply => reply.map(Some),
    }
}
