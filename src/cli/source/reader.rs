//! The cluster that a reading command asks: one in this process, or a running Allot's.
//!
//! Invariant: both give the same reports, so a command's output does not depend on which it has.

use std::io::{BufRead, BufReader};

use allot_client::{Client, List};
use allot_core::{Cluster, query};
use allot_model::query::{AppFilter, EventFilter, NodeFilter, NodeOrder, QueueFilter, Window};
use allot_model::report::{
    AppList, EventList, LabelGroups, LabelList, NodeList, PartitionList, QueueDetail, QueueList,
};
use allot_model::{LabelKey, PartitionName, QueuePath, Resources};
use allot_server::Csv;

use crate::cli::failure::Failure;
use crate::cli::output::{Parts, parts};

pub enum Reader {
    Local(Box<Cluster>),
    Remote(Box<Client>),
}

/// Declares the questions that `query` and the client both have, under one name and signature.
macro_rules! questions {
    ($(fn $name:ident($($argument:ident: $type:ty),*) -> $report:ty;)*) => {$(
        pub fn $name(&self, $($argument: $type),*) -> Result<$report, Failure> {
            match self {
                Self::Local(cluster) => Ok(query::$name(cluster, $($argument),*)?),
                Self::Remote(client) => Ok(client.$name($($argument),*)?),
            }
        }
    )*};
}

impl Reader {
    questions! {
        fn nodes(filter: &NodeFilter, order: &NodeOrder, window: Window) -> NodeList;
        fn labels(filter: &NodeFilter, window: Window) -> LabelList;
        fn label_groups(key: &LabelKey, filter: &NodeFilter, window: Window) -> LabelGroups;
        fn queues(filter: &QueueFilter, window: Window) -> QueueList;
        fn queue(path: &QueuePath, partition: Option<&PartitionName>) -> QueueDetail;
        fn apps(filter: &AppFilter, window: Window) -> AppList;
        fn events(filter: &EventFilter, window: Window) -> EventList;
    }

    pub fn partitions(&self, window: Window) -> Result<PartitionList, Failure> {
        match self {
            Self::Local(cluster) => Ok(query::partitions(cluster, window)),
            Self::Remote(client) => Ok(client.partitions(window)?),
        }
    }

    /// The cluster's capacity, which lists every resource that it has.
    pub fn capacity(&self) -> Result<Resources, Failure> {
        Ok(self.partitions(Window::first(0))?.cluster.capacity)
    }

    pub fn csv(&self, list: List, window: Window) -> Result<Parts, Failure> {
        let cluster = match self {
            Self::Local(cluster) => cluster,
            Self::Remote(client) => {
                let (lines, client) =
                    (BufReader::new(client.csv(list, window)?).lines(), client.clone());
                let part = move |line| match line {
                    Ok(line) => Ok(format!("{line}\n")),
                    Err(error) => Err(client.unreachable(&error).into()),
                };
                return Ok(Box::new(lines.map(part)));
            }
        };
        Ok(parts(match list {
            List::Nodes(filter, order, keys) => Csv::nodes(cluster, filter, order, keys, window),
            List::Labels(filter) => Csv::labels(cluster, filter, window),
            List::LabelGroups(key, filter) => Csv::label_groups(cluster, key, filter, window),
            List::Queues(filter) => Csv::queues(cluster, filter, window),
            List::Partitions => Csv::partitions(cluster, window),
            List::Apps(filter) => Csv::apps(cluster, filter, window),
            List::Events(filter) => Csv::events(cluster, filter, window),
        }?))
    }
}
