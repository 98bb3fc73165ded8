//! HA pairs: redirects and fail-over.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::client::{PATH, ask, assert_fails, client};
use crate::mock::{Mock, down, reply, target};

const SECRETS: [(&str, &str); 3] =
    [("TOKEN", "secret-token"), ("HEADER", "X-Key: secret-key"), ("USER", "secret-user")];

fn active() -> Mock {
    Mock::new(|_| reply(200, "", "{}"))
}

/// Redirects with the query that it was sent, as a ResourceManager does.
fn standby_for(active: &Mock) -> Mock {
    let url = active.url.clone();
    Mock::new(move |head| reply(307, &format!("Location: {url}{}\r\n", target(head)), "standby"))
}

#[test]
fn a_redirect_to_a_server_that_was_not_given_is_followed_without_credentials() {
    let active = active();
    let standby = standby_for(&active);
    assert_eq!(ask(&mut client(&format!("{}/?key=secret", standby.url), &SECRETS)).unwrap(), "{}");
    assert_eq!(standby.requests()[0].matches("secret").count(), 4);
    assert_eq!(target(&active.requests()[0]), PATH);
    assert!(!active.requests()[0].contains("secret"));

    let guarded = Mock::new(|_| reply(401, "", ""));
    assert_fails(&mut client(&standby_for(&guarded).url, &SECRETS), "add this server's URL");
}

#[test]
fn a_redirect_within_the_pair_keeps_the_credentials_and_is_remembered() {
    let active = active();
    let standby = standby_for(&active);
    let mut http = client(&format!("{},{}", standby.url, active.url), &SECRETS);
    for _ in 0..3 {
        assert_eq!(ask(&mut http).unwrap(), "{}");
    }
    assert_eq!((standby.requests().len(), active.requests().len()), (1, 3));
    assert!(active.requests().iter().all(|head| head.matches("secret").count() == 3));
}

#[test]
fn the_pair_is_followed_through_a_change_of_roles() {
    let first_is_active = Arc::new(AtomicBool::new(false));
    let [first, second] = [true, false].map(|role| {
        let flag = first_is_active.clone();
        Mock::new(move |_| match flag.load(Ordering::SeqCst) == role {
            true => reply(200, "", &format!("[{role}]")),
            false => reply(200, "", "This is standby RM. Can not find any active RM."),
        })
    });
    let mut http = client(&format!("{},{}", first.url, second.url), &[]);
    for role in [false, true] {
        first_is_active.store(role, Ordering::SeqCst);
        for _ in 0..3 {
            assert_eq!(ask(&mut http).unwrap(), format!("[{role}]"));
        }
    }
    assert_eq!((first.requests().len(), second.requests().len()), (4, 4));
}

#[test]
fn a_server_that_is_down_or_ends_no_reply_gives_way_to_its_peer() {
    let ((down, _port), active) = (down(), active());
    assert_eq!(ask(&mut client(&format!("{down},{}", active.url), &[])).unwrap(), "{}");

    let broken = Mock::new(|_| reply(200, "", &"[".repeat(50_000))[..40_000].to_owned());
    let mut http = client(&format!("{},{}", broken.url, active.url), &[]);
    assert_fails(&mut http, "cut off");
    assert_eq!(ask(&mut http).unwrap(), "{}");
}

#[test]
fn with_none_active_the_message_covers_each() {
    let ((down, _port), lost) = (down(), Mock::new(|_| reply(307, "Refresh: 3\r\n", "")));
    let mut http = client(&format!("{down},{}", lost.url), &[]);
    assert_fails(&mut http, "cannot be reached");
    assert_fails(&mut http, "is a standby that knows of no active ResourceManager");

    let circle = Mock::new(|head| reply(307, &format!("Location: {}\r\n", target(head)), ""));
    assert_fails(&mut client(&circle.url, &[]), "redirects in a circle");
}
