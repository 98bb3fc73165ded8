//! HTTPS, with an authority of the user's own.

use std::io::Write;
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use crate::client::{FIXTURES, ask, assert_fails, client};
use crate::mock::{Mock, reply, target};

const AUTHORITY: &str = include_str!("fixtures/authority.pem");

#[allow(deprecated, reason = "it finds the one provider that is built in")]
fn secure(answer: impl Fn(&str) -> String + Send + Sync + 'static) -> Mock {
    let chain = vec![CertificateDer::from_pem_file(format!("{FIXTURES}/loopback.pem")).unwrap()];
    let key = PrivateKeyDer::from_pem_file(format!("{FIXTURES}/loopback.key")).unwrap();
    let config = ServerConfig::builder().with_no_client_auth().with_single_cert(chain, key);
    let config = Arc::new(config.unwrap());
    let mut mock = Mock::writing(
        move |socket| StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), socket),
        move |head, stream| stream.write_all(answer(head).as_bytes()),
    );
    mock.url = mock.url.replace("http:", "https:");
    mock
}

#[test]
fn a_private_authority_is_trusted_only_if_it_is_named() {
    let mock = secure(|_| reply(200, "", "{}"));
    assert_fails(&mut client(&mock.url, &[("TOKEN", "secret")]), "ALLOT_SOURCE_CA_FILE");
    assert!(mock.requests().is_empty());
    let file = format!("{FIXTURES}/authority.pem");
    assert_eq!(ask(&mut client(&mock.url, &[("CA_FILE", &file)])).unwrap(), "{}");
}

#[test]
fn a_redirect_never_leads_from_https_to_http() {
    let plain = Mock::new(|_| reply(200, "", "{}"));
    let url = plain.url.clone();
    let standby =
        secure(move |head| reply(307, &format!("Location: {url}{}\r\n", target(head)), ""));
    let mut http = client(&standby.url, &[("CA", AUTHORITY), ("TOKEN", "secret")]);
    assert_fails(&mut http, "which is not encrypted");
    assert!(plain.requests().is_empty());
}
