//! Queries a cluster that is either in this process or on a running Allot.
//!
//! Both give the same reports, so a command's output does not depend on where its cluster is.

use allot_client::{Client, ListQuery};
use allot_core::{Cluster, explain, query};
use allot_model::body::Application;
use allot_model::change::Change;
use allot_model::query::{AppFilter, EventFilter, NodeFilter, NodeOrder, QueueFilter, Window};
use allot_model::report::{
    AppDetail, AppList, Bottlenecks, EventList, Explanation, LabelGroups, LabelList, NodeList,
    PartitionList, QueueDetail, QueueList, WhatIf,
};
use allot_model::{LabelKey, PartitionName, QueuePath, Resources};
use allot_server::Csv;
use allot_service::questions::{self, Upload};

use crate::error::Result;
use crate::output::{CsvChunks, csv_chunks, download};

pub enum ClusterReader {
    Local(Box<Cluster>),
    Remote(Box<Client>),
}

/// Declares the queries that `allot_core::query` and the client both have, with the same name and
/// arguments.
macro_rules! queries {
    ($(fn $name:ident($($argument:ident: $type:ty),*) -> $report:ty;)*) => {$(
        pub fn $name(&self, $($argument: $type),*) -> Result<$report> {
            match self {
                Self::Local(cluster) => Ok(query::$name(cluster, $($argument),*)?),
                Self::Remote(client) => Ok(client.$name($($argument),*)?),
            }
        }
    )*};
}

impl ClusterReader {
    queries! {
        fn nodes(filter: &NodeFilter, order: &NodeOrder, window: Window) -> NodeList;
        fn labels(filter: &NodeFilter, window: Window) -> LabelList;
        fn label_groups(key: &LabelKey, filter: &NodeFilter, window: Window) -> LabelGroups;
        fn queues(filter: &QueueFilter, window: Window) -> QueueList;
        fn queue(path: &QueuePath, partition: Option<&PartitionName>) -> QueueDetail;
        fn apps(filter: &AppFilter, window: Window) -> AppList;
        fn app(id: &str, tasks: Window) -> AppDetail;
        fn events(filter: &EventFilter, window: Window) -> EventList;
    }

    pub fn partitions(&self, window: Window) -> Result<PartitionList> {
        match self {
            Self::Local(cluster) => Ok(query::partitions(cluster, window)),
            Self::Remote(client) => Ok(client.partitions(window)?),
        }
    }

    pub fn why(&self, app: &str) -> Result<Explanation> {
        match self {
            Self::Local(cluster) => Ok(explain::why(cluster, app)?),
            Self::Remote(client) => Ok(client.why(app)?),
        }
    }

    pub fn bottlenecks(&self, window: Window) -> Result<Bottlenecks> {
        match self {
            Self::Local(cluster) => Ok(explain::bottlenecks(cluster, window)),
            Self::Remote(client) => Ok(client.bottlenecks(window)?),
        }
    }

    pub fn fit(&self, app: &Application, changes: &[Change]) -> Result<Explanation> {
        Ok(match self {
            Self::Local(cluster) => questions::fit_application(cluster, app, changes.into())?,
            Self::Remote(client) => client.fit(app, changes)?,
        })
    }

    pub fn fit_file(
        &self,
        file: Upload,
        queue: Option<&QueuePath>,
        changes: &[Change],
    ) -> Result<Explanation> {
        Ok(match self {
            Self::Local(cluster) => {
                questions::fit_file(cluster, file, queue.cloned(), changes.into())?
            }
            Self::Remote(client) => client.fit_file((file.name, file.bytes), queue, changes)?,
        })
    }

    pub fn what_if(
        &self,
        file: Option<Upload>,
        changes: &[Change],
        window: Window,
    ) -> Result<WhatIf> {
        Ok(match self {
            Self::Local(cluster) => questions::what_if(cluster, file, changes.into(), window)?,
            Self::Remote(client) => {
                client.what_if(file.map(|file| (file.name, file.bytes)), changes, window)?
            }
        })
    }

    /// The cluster's capacity, which lists every resource that it has.
    pub fn capacity(&self) -> Result<Resources> {
        Ok(self.partitions(Window::first(0))?.cluster.capacity)
    }

    pub fn csv(&self, list: ListQuery, window: Window) -> Result<CsvChunks> {
        let cluster = match self {
            Self::Local(cluster) => cluster,
            Self::Remote(client) => return Ok(download(client, client.csv(list, window)?)),
        };
        csv_chunks(match list {
            ListQuery::Nodes(filter, order, keys) => {
                Csv::nodes(cluster, filter, order, keys, window)
            }
            ListQuery::Labels(filter) => Csv::labels(cluster, filter, window),
            ListQuery::LabelGroups(key, filter) => Csv::label_groups(cluster, key, filter, window),
            ListQuery::Queues(filter) => Csv::queues(cluster, filter, window),
            ListQuery::Partitions => Csv::partitions(cluster, window),
            ListQuery::Apps(filter) => Csv::apps(cluster, filter, window),
            ListQuery::Events(filter) => Csv::events(cluster, filter, window),
        })
    }
}
