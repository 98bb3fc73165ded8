//! The routes that read a cluster.
//!
//! A list of more than 10,000 rows is paged over several snapshots, so on a changing cluster a row
//! may be missed or repeated, and the totals are those of the first page. A CSV download has
//! neither flaw.

use std::io::Read;

use allot_model::query::{AppFilter, EventFilter, NodeFilter, NodeOrder, Paging, QueueFilter};
use allot_model::report::{
    AppDetail, AppList, ClusterList, EventList, LabelGroups, LabelList, NodeList, PartitionList,
    QueueDetail, QueueList, SearchFilter, SearchResults, SourceStatus,
};
use allot_model::{LabelKey, Params, PartitionName, QueuePath};
use reqwest::Method;
use reqwest::blocking::Response;
use serde::de::DeserializeOwned;

use crate::list::param;
use crate::{Client, ListQuery, Result};

impl Client {
    /// The matching nodes, with totals for all of them.
    pub fn nodes(
        &self,
        filter: &NodeFilter,
        order: &NodeOrder,
        window: Paging,
    ) -> Result<NodeList> {
        self.list(ListQuery::Nodes(filter, order, &[]), window, |report| &mut report.items)
    }

    pub fn labels(&self, filter: &NodeFilter, window: Paging) -> Result<LabelList> {
        self.list(ListQuery::Labels(filter), window, |report| &mut report.items)
    }

    /// The matching nodes, grouped by their value of `key`.
    pub fn label_groups(
        &self,
        key: &LabelKey,
        filter: &NodeFilter,
        window: Paging,
    ) -> Result<LabelGroups> {
        self.list(ListQuery::LabelGroups(key, filter), window, |report| &mut report.groups)
    }

    /// Each queue's usage, limits and headroom.
    pub fn queues(&self, filter: &QueueFilter, window: Paging) -> Result<QueueList> {
        self.list(ListQuery::Queues(filter), window, |report| &mut report.items)
    }

    /// One queue, on a partition or across the cluster.
    pub fn queue(
        &self,
        path: &QueuePath,
        partition: Option<&PartitionName>,
    ) -> Result<QueueDetail> {
        self.get(&["queues", path.as_str()], param("partition", partition))
    }

    pub fn partitions(&self, window: Paging) -> Result<PartitionList> {
        self.list(ListQuery::Partitions, window, |report| &mut report.items)
    }

    /// What has the filter's text in its name, best match first.
    pub fn search(&self, filter: &SearchFilter, window: Paging) -> Result<SearchResults> {
        self.list(ListQuery::Search(filter), window, |report| &mut report.items)
    }

    /// The matching applications, waiting ones first.
    pub fn apps(&self, filter: &AppFilter, window: Paging) -> Result<AppList> {
        self.list(ListQuery::Apps(filter), window, |report| &mut report.items)
    }

    /// One application, with some of its running tasks.
    pub fn app(&self, id: &str, tasks: Paging) -> Result<AppDetail> {
        self.pages(&["apps", id], &Params::default(), tasks, |report| &mut report.tasks.items)
    }

    /// The matching events: newest first, or with `after` oldest first.
    pub fn events(&self, filter: &EventFilter, window: Paging) -> Result<EventList> {
        let mut list = self
            .list::<EventList, _>(ListQuery::Events(filter), window, |report| &mut report.items)?;
        // New events push older ones on to the next page, which then repeats them.
        if filter.after.is_none() {
            list.items.dedup_by(|later, kept| later.id >= kept.id);
        }
        Ok(list)
    }

    /// Where the figures come from, and how old they are.
    pub fn source(&self) -> Result<SourceStatus> {
        self.get(&["source"], Params::default())
    }

    /// Every cluster of the server, or only the one that this client is for.
    pub fn clusters(&self, window: Paging) -> Result<ClusterList> {
        self.pages(&["clusters"], &Params::default(), window, |report| &mut report.items)
    }

    /// A list as CSV, all from one snapshot.
    pub fn csv(&self, list: ListQuery, window: Paging) -> Result<impl Read + use<>> {
        self.download(&list.route(), &list.params(), window)
    }

    /// The whole cluster, as a file that `allot --file` opens.
    pub fn export(&self) -> Result<Vec<u8>> {
        let body = self.send_empty(Method::GET, &["export"], Params::default())?.bytes();
        body.map(Vec::from).map_err(|error| self.unreachable(&error))
    }

    pub(crate) fn download(
        &self,
        route: &[&str],
        params: &Params,
        window: Paging,
    ) -> Result<Response> {
        let params = with_window(params, window).plus("format", "csv");
        self.send(self.request_to(Method::GET, route, params)?)
    }

    fn list<T: DeserializeOwned, Row>(
        &self,
        list: ListQuery,
        window: Paging,
        rows: fn(&mut T) -> &mut Vec<Row>,
    ) -> Result<T> {
        self.pages(&list.route(), &list.params(), window, rows)
    }

    /// Fetches the first page, and appends the `rows` of later pages until `window` is full or the
    /// list ends.
    pub(crate) fn pages<T: DeserializeOwned, Row>(
        &self,
        route: &[&str],
        params: &Params,
        window: Paging,
        rows: fn(&mut T) -> &mut Vec<Row>,
    ) -> Result<T> {
        let page = |fetched: usize| {
            let limit = (window.limit - fetched).min(Paging::MAX_LIMIT);
            let part = Paging { offset: window.offset.saturating_add(fetched), limit };
            self.get::<T>(route, with_window(params, part))
        };
        let mut report = page(0)?;
        let all = rows(&mut report);
        let mut latest = all.len();
        while latest == Paging::MAX_LIMIT && all.len() < window.limit {
            let mut next = page(all.len())?;
            latest = rows(&mut next).len();
            all.append(rows(&mut next));
        }
        Ok(report)
    }
}

pub(crate) fn with_window(params: &Params, Paging { offset, limit }: Paging) -> Params {
    params.with("offset", offset).plus("limit", limit)
}
