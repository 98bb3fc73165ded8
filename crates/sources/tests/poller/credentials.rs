//! What is sent, and that none of it is shown.

use allot_sources::poller::{HttpClient, ReplyLimits};

use crate::client::{ask, assert_fails, client, credentials};
use crate::mock::{Mock, reply};

/// The head of the request made with `login` in the URL, and with these variables.
fn sent(login: &str, variables: &[(&str, &str)]) -> String {
    let mock = Mock::new(|_| reply(200, "", "{}"));
    ask(&mut client(&mock.url.replace("//", &format!("//{login}")), variables)).unwrap();
    mock.requests().remove(0)
}

#[test]
fn each_kind_of_credential_is_sent_in_its_own_form() {
    for (login, variable, expected) in [
        ("", ("TOKEN", "abc\n"), "authorization: Bearer abc\r\n"),
        ("", ("BASIC", "ana:p@ss"), "authorization: Basic YW5hOnBAc3M=\r\n"),
        ("ana:p%40ss@", ("TOKEN", "abc"), "authorization: Basic YW5hOnBAc3M=\r\n"),
        ("", ("HEADER", "X-A: 1\nCookie: hadoop.auth=x"), "cookie: hadoop.auth=x\r\n"),
        ("", ("USER", "a&b"), "?states=RUNNING&user.name=a%26b HTTP"),
    ] {
        let head = sent(login, &[variable]);
        assert!(head.contains(expected), "{head}");
    }
}

#[test]
fn a_cluster_with_credentials_of_its_own_gets_none_of_the_common_ones() {
    let head = sent("", &[("TOKEN", "common"), ("USER", "common"), ("EAST_1_USER", "own")]);
    assert!(head.contains("user.name=own") && !head.contains("common"), "{head}");
    assert!(!sent("", &[("TOKEN", "common"), ("EAST_1_TOKEN", "")]).contains("authorization"));
    assert!(!sent("", &[("WEST_TOKEN", "other")]).contains("authorization"));
}

#[test]
fn a_file_is_read_again_for_each_request() {
    let (mock, file) =
        (Mock::new(|_| reply(200, "", "{}")), tempfile::NamedTempFile::new().unwrap());
    std::fs::write(&file, "first\n").unwrap();
    let mut http = client(&mock.url, &[("TOKEN_FILE", file.path().to_str().unwrap())]);
    for token in ["first", "second"] {
        std::fs::write(&file, token).unwrap();
        ask(&mut http).unwrap();
        assert!(mock.requests().last().unwrap().contains(&format!("Bearer {token}\r\n")));
    }
    drop(file);
    assert_fails(&mut http, "cannot read the file that ALLOT_SOURCE_TOKEN_FILE names");
}

#[test]
fn a_bad_setting_is_named_but_not_quoted() {
    for (variables, expected) in [
        (&[("TOKEN", "secret\nsecret")][..], "ALLOT_SOURCE_TOKEN must give a token on one line"),
        (&[("BASIC", "secret")], "must give `user:password`"),
        (&[("HEADER", "secret")], "must give lines of `Name: value`"),
        (&[("CA", "secret")], "must give certificates in PEM"),
        (&[("TOKEN_FILE", "secret")], "cannot read the file"),
        (&[("TOKEN", "secret"), ("BASIC", "a:secret")], "are both set"),
        (&[("TOKEN", "secret"), ("TOKEN_FILE", "secret")], "are both set"),
    ] {
        let http = credentials(variables).and_then(|credentials| {
            assert!(!format!("{credentials:?}").contains("secret"));
            HttpClient::new(
                "http://unasked.test".parse().unwrap(),
                credentials,
                ReplyLimits::default(),
            )
        });
        let message = http.err().unwrap().message;
        assert!(message.contains(expected) && !message.contains("secret"), "{message}");
    }
}

#[test]
fn a_server_that_repeats_a_credential_does_not_get_it_shown() {
    for status in [200, 400, 500] {
        let mock = Mock::new(move |_| reply(status, "", "bad: secret-1 secret-2 secret-3"));
        let url = mock.url.replace("//", "//ana:secret-1@") + "/?key=secret-2";
        let mut http = client(&url, &[("HEADER", "X-Key: secret-3")]);
        assert_fails(&mut http, "bad: [hidden] [hidden] [hidden]");
        assert!(!ask(&mut http).unwrap_err().contains("secret"));
    }
}
