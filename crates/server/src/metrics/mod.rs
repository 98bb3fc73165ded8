//! `/metrics`, in Prometheus' text format.
//!
//! Each scrape is worked out from one snapshot of each cluster and nothing is kept between scrapes,
//! so the series of a queue or label that is gone end with it.

mod families;
mod scheduler;
mod scrape;

use std::sync::Arc;

use allot_model::LabelKey;
use allot_service::Writers;
use axum::Router;
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use prometheus_client::encoding::prometheus_text::encode;
use prometheus_client::registry::Registry;

use self::scheduler::SchedulerCollector;
use self::scrape::Scrape;
use crate::router::read_only;
use crate::{Problem, QueryPool};

const MEDIA_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

/// Kubernetes' present and former keys, and those that an inventory's header gives.
const INSTANCE_TYPE_KEYS: [&str; 4] = [
    "node.kubernetes.io/instance-type",
    "beta.kubernetes.io/instance-type",
    "instance-type",
    "instance_type",
];

pub(crate) fn router(writers: Writers, query_pool: QueryPool, mut keys: Vec<LabelKey>) -> Router {
    if keys.is_empty() {
        keys.extend(INSTANCE_TYPE_KEYS.iter().filter_map(|key| key.parse().ok()));
    }
    // Prometheus drops a sample that a scrape gives twice.
    keys.sort();
    keys.dedup();
    let state = (writers, query_pool, keys.into());
    Router::new().route("/metrics", read_only(scrape)).with_state(state)
}

async fn scrape(
    State((writers, query_pool, keys)): State<(Writers, QueryPool, Arc<[LabelKey]>)>,
) -> Result<impl IntoResponse, Problem> {
    let text = query_pool.read(move |snapshots| {
        let mut registry = Registry::default();
        registry.register_collector(Box::new(Scrape::of(snapshots, &keys)?));
        registry.register_collector(Box::new(SchedulerCollector(writers.handles())));
        let mut text = String::new();
        encode(&mut text, &registry).map_err(Problem::internal)?;
        Ok(text)
    });
    Ok(([(CONTENT_TYPE, MEDIA_TYPE)], text.await?))
}
