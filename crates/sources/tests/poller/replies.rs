//! Sources that are down, slow, cut off or not what they seem.

use std::io::{self, Write};
use std::time::Duration;

use allot_sources::poller::{Credentials, HttpClient, ReplyLimits, RestApi};

use crate::client::{PATH, ask, assert_fails, client};
use crate::mock::{Mock, down, reply};

const OPEN_ENDED: &str = "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n[";

fn bounded(mock: &Mock, bounds: ReplyLimits) -> HttpClient {
    HttpClient::new(mock.url.parse().unwrap(), Credentials::default(), bounds).unwrap()
}

#[test]
fn a_request_is_a_get_for_compressed_json() {
    let mock = Mock::new(|_| reply(200, "", "{}"));
    assert_eq!(ask(&mut client(&mock.url, &[])).unwrap(), "{}");
    let [head] = &mock.requests()[..] else { panic!("not one request") };
    for line in
        [&format!("GET {PATH} HTTP/1.1"), "accept: application/json", "accept-encoding: gzip"]
    {
        assert!(head.lines().any(|sent| sent == line), "{head}");
    }
    assert!(!head.contains("authorization"), "{head}");
}

#[test]
fn a_source_that_is_down_or_hangs_up_is_named() {
    let (url, _port) = down();
    assert_fails(&mut client(&url, &[]), &format!("{url}/ws/v1/cluster/apps cannot be reached"));
    assert_fails(&mut client(&Mock::new(|_| "").url, &[]), "broke off before it answered");
}

#[test]
fn silence_and_a_trickle_both_time_out() {
    let silent = Mock::writing(|it| it, |_, socket| io::copy(socket, &mut io::sink()).map(drop));
    let trickle = |start: usize| {
        Mock::writing(
            |it| it,
            move |_, socket| {
                write!(socket, "{OPEN_ENDED}{:start$}", "")?;
                loop {
                    socket.write_all(b" ")?;
                    std::thread::sleep(Duration::from_millis(20));
                }
            },
        )
    };
    for mock in [silent, trickle(0), trickle(20_000)] {
        let bounds = ReplyLimits { timeout: Duration::from_millis(300), ..ReplyLimits::default() };
        assert_fails(&mut bounded(&mock, bounds), "timed out: no whole reply within 0.3 s");
    }
}

#[test]
fn a_body_that_stops_short_is_cut_off() {
    for length in [10, 50_000] {
        let whole = reply(200, "", &format!("[{:length$}]", ""));
        let mock = Mock::new(move |_| whole[..whole.len() - 1].to_owned());
        assert_fails(&mut client(&mock.url, &[]), "the reply is cut off");
    }
}

#[test]
fn the_size_limit_is_on_what_a_reply_unpacks_to() {
    let head = b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Encoding: gzip\r\n\r\n";
    let mock = Mock::new(|_| [&head[..], include_bytes!("fixtures/spaces.json.gz")].concat());
    let limited = |max_bytes| bounded(&mock, ReplyLimits { max_bytes, ..ReplyLimits::default() });
    assert_eq!(ask(&mut limited(1 << 20)).unwrap().len(), 1 << 20);
    assert_fails(&mut limited(1 << 19), "over the size limit of 512 KiB");
}

#[test]
fn a_reply_without_end_is_given_up() {
    let endless = Mock::writing(
        |it| it,
        |_, socket| {
            socket.write_all(OPEN_ENDED.as_bytes())?;
            io::copy(&mut io::repeat(b' '), socket).map(drop)
        },
    );
    let bounds = ReplyLimits { max_bytes: 1 << 20, ..ReplyLimits::default() };
    assert_fails(&mut bounded(&endless, bounds), "over the size limit of 1 MiB");
}

#[test]
fn each_way_of_asking_for_a_sign_in_has_its_message() {
    for (status, headers, body, expected) in [
        (200, "", "<html><h1>Sign in</h1></html>", "answers with a login page; set ALLOT_SOURCE"),
        (302, "Location: /sso/login?next=1\r\n", "", "/sso/login, which looks like a login page"),
        (401, "WWW-Authenticate: Basic\r\n", "", "answers 401 Unauthorized; set ALLOT_SOURCE"),
        (401, "WWW-Authenticate: Negotiate\r\n", "", "Kerberos (SPNEGO)"),
        (403, "", "", "answers 403 Forbidden"),
    ] {
        let mock = Mock::new(move |_| reply(status, headers, body));
        assert_fails(&mut client(&mock.url, &[]), expected);
        assert_eq!(mock.requests().len(), 1, "{expected}");
    }
}

#[test]
fn an_adapter_can_tell_a_missing_route_by_its_status() {
    let mock = Mock::new(|_| reply(404, "", r#"{"message":"partition not found"}"#));
    let error = client(&mock.url, &[]).get(PATH).err().unwrap();
    assert_eq!(error.status, Some(404));
    assert!(error.message.ends_with("404 Not Found: partition not found"), "{error}");
}
