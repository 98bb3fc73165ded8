//! A link, with all the news that it has given.

use std::collections::BTreeMap;
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use allot_model::spec::NodeSpec;
use allot_shim::{Link, LinkOptions, Order, Outcome, PodId, PodNames, PodView, Standing};
use serde_json::Value;

use crate::mock_api_server::{Mock, PATIENCE};

pub struct Linked {
    pub link: Link,
    bell: Receiver<()>,
    pub trouble: Option<String>,
    pub standing: Standing,
    pub nodes: BTreeMap<String, NodeSpec>,
    pub pods: BTreeMap<PodId, PodView>,
    /// The name in each change to a pod.
    pub changes: Vec<String>,
    pub config: Option<Result<(String, String), String>>,
    pub outcomes: Vec<(Order, Outcome)>,
    pub notes: Vec<String>,
}

pub fn options(mock: &Mock) -> LinkOptions {
    LinkOptions {
        kube: mock.options(),
        scheduler: "allot".into(),
        namespace: Some("allot".into()),
        config_map: None,
        lease: Duration::from_secs(60),
    }
}

pub fn id(name: &str) -> PodId {
    id_with(name, &format!("uid-{name}"))
}

pub fn id_with(name: &str, uid: &str) -> PodId {
    PodNames { namespace: "ml".into(), name: name.into(), uid: uid.into() }.into()
}

/// A server with these pods, and a link that leads.
pub fn leading(pods: impl IntoIterator<Item = Value>) -> (Mock, Linked) {
    let mock = Mock::start();
    mock.change(|state| pods.into_iter().for_each(|pod| state.put("pods", pod)));
    let linked = Linked::leading(options(&mock));
    (mock, linked)
}

impl Linked {
    pub fn start(options: LinkOptions) -> Self {
        let (ring, bell) = channel();
        let link = Link::start(options, move || ring.send(()).unwrap_or_default()).unwrap();
        let (standing, nodes, pods, changes, config, outcomes, notes) = Default::default();
        let trouble = Some("no news yet".into());
        Self { link, bell, trouble, standing, nodes, pods, changes, config, outcomes, notes }
    }

    #[track_caller]
    pub fn leading(options: LinkOptions) -> Self {
        let mut linked = Self::start(options);
        linked.until(Self::leads);
        linked
    }

    pub fn leads(&self) -> bool {
        self.trouble.is_none() && matches!(self.standing, Standing::Leader(_))
    }

    pub fn pod(&self, name: &str) -> &PodView {
        &self.pods[&id(name)]
    }

    /// Takes news, only when the bell rings, until it is as `wanted`.
    #[track_caller]
    pub fn until(&mut self, wanted: impl Fn(&Self) -> bool) {
        let deadline = Instant::now() + PATIENCE;
        while !wanted(self) {
            let rung = self.bell.recv_timeout(deadline.saturating_duration_since(Instant::now()));
            assert!(rung.is_ok(), "no such news: {:?} {:?}", self.trouble, self.notes);
            self.take();
        }
    }

    pub fn take(&mut self) {
        let news = self.link.take();
        (self.trouble, self.standing) = (news.trouble, news.standing);
        for (name, node) in news.nodes {
            self.nodes.remove(&*name);
            self.nodes.extend(node.map(|node| (name.to_string(), node)));
        }
        for (id, view) in news.pods {
            self.changes.push(id.name.to_string());
            self.pods.remove(&id);
            self.pods.extend(view.map(|view| (id, view)));
        }
        self.config = news.config.or(self.config.take());
        self.outcomes.extend(news.outcomes);
        self.notes = news.notes.unwrap_or(self.notes.clone());
    }

    #[track_caller]
    pub fn order(&mut self, order: Order) -> Outcome {
        self.link.send(vec![order.clone()]);
        self.until(|it| !it.outcomes.is_empty());
        let (answered, outcome) = self.outcomes.remove(0);
        assert_eq!((answered, self.outcomes.len()), (order, 0));
        outcome
    }
}
