//! Queries a cluster that is either in this process or on a running Allot.
//!
//! Both give the same reports, so a command's output does not depend on where its cluster is.

use allot_client::Client;
use allot_core::{Cluster, explain, query};
use allot_model::body::Application;
use allot_model::change::WhatIfChange;
use allot_model::owner::SchedulerKind;
use allot_model::query::{AppFilter, EventFilter, NodeFilter, NodeOrder, QueueFilter};
use allot_model::submission::WorkOverrides;
use allot_server::Csv;
use allot_service::fit_and_what_if::{self, Upload};

use crate::output::CsvChunks;
use crate::prelude::*;

pub enum ClusterReader {
    Local(Box<Cluster>),
    Remote(Box<Client>),
}

/// Declares queries that a module of the core and the client both have, with the same signature.
macro_rules! queries {
    ($(fn $module:ident::$name:ident($($argument:ident: $type:ty),*) -> $report:ty;)*) => {$(
        pub fn $name(&self, $($argument: $type),*) -> Result<$report> {
            match self {
                Self::Local(cluster) => Ok($module::$name(cluster, $($argument),*)?),
                Self::Remote(client) => Ok(client.$name($($argument),*)?),
            }
        }
    )*};
}

impl ClusterReader {
    queries! {
        fn query::nodes(filter: &NodeFilter, order: &NodeOrder, paging: Paging) -> NodeList;
        fn query::labels(filter: &NodeFilter, paging: Paging) -> LabelList;
        fn query::label_groups(key: &LabelKey, filter: &NodeFilter, paging: Paging) -> LabelGroups;
        fn query::queues(filter: &QueueFilter, paging: Paging) -> QueueList;
        fn query::queue(path: &QueuePath, partition: Option<&PartitionName>) -> QueueDetail;
        fn explain::apps(filter: &AppFilter, paging: Paging) -> AppList;
        fn query::app(id: &str, tasks: Paging) -> AppDetail;
        fn query::events(filter: &EventFilter, paging: Paging) -> EventList;
        fn query::search(filter: &SearchFilter, paging: Paging) -> SearchResults;
        fn explain::why(app: &str) -> Explanation;
    }

    pub fn partitions(&self, paging: Paging) -> Result<PartitionList> {
        match self {
            Self::Local(cluster) => Ok(query::partitions(cluster, paging)),
            Self::Remote(client) => Ok(client.partitions(paging)?),
        }
    }

    pub fn bottlenecks(&self, paging: Paging) -> Result<Bottlenecks> {
        match self {
            Self::Local(cluster) => Ok(explain::bottlenecks(cluster, paging)),
            Self::Remote(client) => Ok(client.bottlenecks(paging)?),
        }
    }

    pub fn fit(&self, app: &Application, changes: &[WhatIfChange]) -> Result<Explanation> {
        Ok(match self {
            Self::Local(cluster) => fit_and_what_if::fit_application(cluster, app, changes.into())?,
            Self::Remote(client) => client.fit(app, changes)?,
        })
    }

    pub fn fit_file(
        &self,
        file: Upload,
        given: &WorkOverrides,
        changes: &[WhatIfChange],
    ) -> Result<Explanation> {
        Ok(match self {
            Self::Local(cluster) => {
                fit_and_what_if::fit_file(cluster, file, given, changes.into())?
            }
            Self::Remote(client) => client.fit_file((file.name, file.bytes), given, changes)?,
        })
    }

    pub fn what_if(
        &self,
        file: Option<Upload>,
        changes: &[WhatIfChange],
        paging: Paging,
    ) -> Result<WhatIf> {
        let name_and_bytes = file.as_ref().map(|file| (file.name, file.bytes));
        Ok(match self {
            Self::Local(cluster) => {
                fit_and_what_if::what_if(cluster, file, changes.into(), paging)?
            }
            Self::Remote(client) => client.what_if(name_and_bytes, changes, paging)?,
        })
    }

    /// The scheduler that runs the cluster.
    pub fn scheduler(&self) -> Result<SchedulerKind> {
        match self {
            Self::Local(cluster) => Ok(cluster.scheduler()),
            Self::Remote(client) => Ok(client.queue(&QueuePath::root(), None)?.owner),
        }
    }

    pub fn nouns(&self) -> Result<&'static Nouns> {
        self.scheduler().map(Nouns::of)
    }

    /// The cluster's capacity, which lists every resource that it has.
    pub fn capacity(&self) -> Result<Resources> {
        Ok(self.partitions(Paging::first(0))?.cluster.capacity)
    }

    pub fn csv(&self, list: ListQuery, paging: Paging) -> Result<CsvChunks> {
        let cluster = match self {
            Self::Local(cluster) => cluster,
            Self::Remote(client) => return Ok(download(client, client.csv(list, paging)?)),
        };
        csv_chunks(match list {
            ListQuery::Nodes(filter, sort, keys) => Csv::nodes(cluster, filter, sort, keys, paging),
            ListQuery::Labels(filter) => Csv::labels(cluster, filter, Default::default(), paging),
            ListQuery::LabelGroups(key, filter) => {
                Csv::label_groups(cluster, key, filter, &Default::default(), paging)
            }
            ListQuery::Queues(filter) => Csv::queues(cluster, filter, paging),
            ListQuery::Partitions => Csv::partitions(cluster, paging),
            ListQuery::Apps(filter) => Csv::apps(cluster, filter, paging),
            ListQuery::Search(filter) => Csv::search(cluster, filter, paging),
            ListQuery::Events(filter) => Csv::events(cluster, filter, paging),
        })
    }
}
