//! Explains a reply that is not the JSON that was asked for, and says what to do about it.

use allot_model::format::excerpt;
use reqwest::StatusCode;
use reqwest::header::{HeaderMap, WWW_AUTHENTICATE};

const SET_CREDENTIALS: &str = "set ALLOT_SOURCE_TOKEN, ALLOT_SOURCE_BASIC, ALLOT_SOURCE_HEADER or, \
    for Hadoop's simple authentication, ALLOT_SOURCE_USER";

const KERBEROS: &str = "asks for Kerberos (SPNEGO), which Allot does not speak; go through a \
    gateway such as Knox with ALLOT_SOURCE_BASIC, give a token or the `hadoop.auth` cookie with \
    ALLOT_SOURCE_TOKEN or ALLOT_SOURCE_HEADER, or save its replies with `curl --negotiate` and \
    open them with --file";

pub(super) const STANDBY: &str = "is a standby that knows of no active ResourceManager; \
    if one is active, give both URLs with a comma between them";

/// Whether a request carried credentials, which decides the advice if it is refused.
#[derive(Clone, Copy, Debug)]
pub(super) enum CredentialUse {
    Nothing,
    Credentials,
    /// Credentials are set, but a redirect led to a server that the user did not name.
    Withheld,
}

impl CredentialUse {
    pub fn advice(self) -> &'static str {
        match self {
            Self::Nothing => SET_CREDENTIALS,
            Self::Credentials => "it does not accept the credentials, which may have expired",
            Self::Withheld => {
                "credentials are sent only to the URLs that were given, and a redirect led here; \
                 add this server's URL after a comma"
            }
        }
    }
}

pub(super) struct ReplyStart<'a> {
    pub status: StatusCode,
    pub headers: &'a HeaderMap,
    /// The start of the body, with credentials redacted.
    pub text: &'a str,
    pub sent: CredentialUse,
}

impl ReplyStart<'_> {
    /// What is wrong, as the rest of a sentence about the URL; `None` if it starts as JSON does.
    pub fn problem(&self) -> Option<String> {
        let (status, advice) = (self.status, self.sent.advice());
        let (text, lower) = (self.text.trim(), self.text.to_lowercase());
        let is_json = text.starts_with(['{', '[']) || text == "null";
        let has = |words: &[&str]| words.iter().any(|word| lower.contains(word));
        Some(match status {
            StatusCode::OK if is_json => return None,
            StatusCode::UNAUTHORIZED if self.offers_only_kerberos() => KERBEROS.into(),
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
                format!("answers {status}; {advice}")
            }
            _ if !is_json && has(&["standby", "any active rm"]) => STANDBY.into(),
            // A standby that knows of no active server redirects with no `Location`.
            StatusCode::TEMPORARY_REDIRECT => STANDBY.into(),
            StatusCode::OK if text.is_empty() => "answers with nothing".into(),
            StatusCode::OK if text.starts_with("<?xml") && !has(&["<html"]) => {
                "answers with XML, not JSON; a proxy may be dropping the Accept header".into()
            }
            StatusCode::OK if text.starts_with('<') => {
                if self.is_login_page() {
                    return Some(format!("answers with a login page; {advice}"));
                }
                "answers with a web page, not JSON: a login page, or not the API's address".into()
            }
            StatusCode::OK => format!("answers with text, not JSON: {}", excerpt(text)),
            _ => match (explanation(text), status) {
                (Some(words), _) => format!("answers {status}: {words}"),
                (None, StatusCode::NOT_FOUND) => {
                    format!("answers {status}; check that this is the address of the REST API")
                }
                (None, _) => format!("answers {status}"),
            },
        })
    }

    /// Whether the server has turned down whatever credentials it was sent. Hadoop's LDAP filter
    /// answers a wrong password with 403.
    pub fn refuses_credentials(&self) -> bool {
        matches!(self.status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN)
            || (self.status == StatusCode::OK && self.is_login_page())
    }

    fn is_login_page(&self) -> bool {
        let text = self.text.trim().to_lowercase();
        let words = ["password", "login", "log in", "sign in", "sign-in", "signin"];
        text.starts_with('<') && words.iter().any(|word| text.contains(word))
    }

    /// Whether the server offers Kerberos and neither Basic nor Bearer. False if a redirect
    /// withheld the credentials, which is then the likelier cause.
    fn offers_only_kerberos(&self) -> bool {
        let offers = self.headers.get_all(WWW_AUTHENTICATE).into_iter();
        let offers = offers.filter_map(|value| value.to_str().ok()).collect::<Vec<_>>();
        let offers = offers.join(",").to_lowercase();
        let others = ["basic", "bearer"].iter().any(|scheme| offers.contains(scheme));
        offers.contains("negotiate") && !others && !matches!(self.sent, CredentialUse::Withheld)
    }
}

/// A server's own words on an error: YuniKorn's or Hadoop's `message`, or plain text.
fn explanation(text: &str) -> Option<String> {
    if text.is_empty() || text.starts_with('<') {
        return None;
    }
    let Ok(json) = serde_json::from_str::<serde_json::Value>(text) else {
        return Some(excerpt(text));
    };
    let message = json.get("message").or_else(|| json.pointer("/RemoteException/message"))?;
    message.as_str().map(excerpt)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_wrong_reply_has_its_own_message() {
        let problem = |status, text| {
            let (status, headers) = (StatusCode::from_u16(status).unwrap(), &HeaderMap::new());
            ReplyStart { status, headers, text, sent: CredentialUse::Nothing }.problem()
        };
        for text in [" {\"state\":\"standby\"", "[]", "null\n"] {
            assert_eq!(problem(200, text), None);
        }
        for (status, text, expected) in [
            (200, "", "answers with nothing"),
            (200, "<html><input type=password>", "a login page; set ALLOT_SOURCE_TOKEN"),
            (200, "<!doctype html><title>Home</title>", "a web page, not JSON"),
            (200, "<?xml version=\"1.0\"?><nodes/>", "XML, not JSON"),
            (200, "Can not find any active RM. Will retry in next 5 seconds.", "is a standby"),
            (200, "no\u{1b}pe", "text, not JSON: no\\u{1b}pe"),
            (307, "", "is a standby"),
            (403, "{}", "answers 403 Forbidden; set"),
            (404, "<html>", "404 Not Found; check"),
            (400, r#"{"RemoteException":{"message":"bad state"}}"#, "400 Bad Request: bad state"),
            (502, "upstream is down", "502 Bad Gateway: upstream is down"),
        ] {
            let problem = problem(status, text).unwrap();
            assert!(problem.contains(expected), "{problem}");
        }
    }
}
