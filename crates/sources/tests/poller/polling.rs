//! From an adapter's specs to built clusters.

use allot_core::query;
use allot_formats::source::{ClusterReading, LiveSource, SourceError};
use allot_model::owner::SchedulerKind;
use allot_model::query::Paging;
use allot_model::spec::{ClusterSpec, NodeSpec};
use allot_sources::poller::{PolledSource, Poller, RestApi};

use crate::client::client;
use crate::mock::{Mock, reply};

/// Gives a node in each of these zones, named after it, and asks for nothing.
struct ZonedSource(SchedulerKind, &'static [&'static str]);

impl PolledSource for ZonedSource {
    fn read(
        &mut self,
        _: &mut dyn RestApi,
    ) -> Result<Vec<ClusterReading<ClusterSpec>>, SourceError> {
        let nodes = self.1.iter().map(|&zone| NodeSpec {
            name: zone.into(),
            labels: [("zone".parse().unwrap(), zone.into())].into(),
            ..NodeSpec::default()
        });
        let mut state = ClusterSpec { nodes: nodes.collect(), ..ClusterSpec::default() };
        state.config.owner = allot_sources::owner_named(self.0);
        Ok(vec![ClusterReading {
            subcluster: None,
            state,
            version: None,
            notes: vec!["Sent secret.".into()],
        }])
    }
}

fn by_zone(zones: ZonedSource) -> Result<Vec<ClusterReading>, SourceError> {
    let http = client("http://unasked.test", &[("TOKEN", "secret")]);
    Poller::new(zones, http, "zone".parse().ok()).next()
}

#[test]
fn a_reading_is_divided_by_the_label_and_its_notes_hold_no_credential() {
    let readings = by_zone(ZonedSource(SchedulerKind::YuniKorn, &["a", "b"])).unwrap();
    assert_eq!(query::partitions(&readings[0].state, Paging::ALL).total, 2);
    assert_eq!(readings[0].notes, ["Sent [hidden]."]);
}

#[test]
fn yarn_is_not_divided_by_a_label() {
    let error = by_zone(ZonedSource(SchedulerKind::Yarn, &["a"])).unwrap_err();
    assert!(error.message.contains("YARN does not say which queue uses which node"), "{error}");
}

#[test]
fn a_reading_that_does_not_build_is_an_error() {
    assert_eq!(
        by_zone(ZonedSource(SchedulerKind::YuniKorn, &["a", "secret", "secret", "a"]))
            .unwrap_err()
            .message,
        "the replies do not make a cluster: node `[hidden]` is given twice (and 1 more fault)"
    );
}

/// Asks for one route, and gives no cluster.
struct OneRoute;

impl PolledSource for OneRoute {
    fn read(
        &mut self,
        http: &mut dyn RestApi,
    ) -> Result<Vec<ClusterReading<ClusterSpec>>, SourceError> {
        http.get("/ws/v1/cluster/scheduler").map(|_| Vec::new())
    }
}

#[test]
fn a_refused_password_is_not_sent_again_until_it_changes() {
    let login_page = reply(200, "", "<html><input type=password>");
    let to_login = reply(302, "Location: /knoxsso/login.html\r\n", "");
    for refusal in [reply(401, "", ""), reply(403, "", ""), login_page, to_login] {
        let server = Mock::new(move |head| match head.contains("YW5hOnJpZ2h0") {
            true => reply(200, "", "{}"),
            false => refusal.clone(),
        });
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "ana:wrong").unwrap();
        let http = client(&server.url, &[("BASIC_FILE", file.path().to_str().unwrap())]);
        let mut poller = Poller::new(OneRoute, http, None);

        let errors = [(); 3].map(|()| poller.read().unwrap_err().message);
        assert!(errors.iter().all(|error| error.contains("waits 15 min")), "{errors:?}");
        assert_eq!(server.requests().len(), 1);

        std::fs::write(&file, "ana:right").unwrap();
        assert!(poller.read().is_ok());
    }
}

#[test]
fn an_outage_or_a_refused_token_is_retried_as_usual() {
    for (status, credential) in [(503, ("BASIC", "ana:right")), (401, ("TOKEN", "expired"))] {
        let server = Mock::new(move |_| reply(status, "", ""));
        let mut poller = Poller::new(OneRoute, client(&server.url, &[credential]), None);
        assert!(poller.read().is_err() && poller.read().is_err());
        assert_eq!(server.requests().len(), 2);
    }
}
