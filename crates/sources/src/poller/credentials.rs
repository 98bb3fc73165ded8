//! The credentials that Allot sends to a source, and the certificate authority that it trusts.
//!
//! Invariant: no type here shows a value, and a message names only a variable or a file. Files are
//! read at each request, so a credential can be replaced while Allot runs.

use std::ffi::OsString;
use std::fmt;
use std::fs::File;
use std::io::Read;

use allot_formats::source::SourceError;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};

use super::address::Server;

const PREFIX: &str = "ALLOT_SOURCE";
const KINDS: [&str; 4] = ["TOKEN", "BASIC", "HEADER", "USER"];
/// Far more than any token or bundle of certificates.
const MAX_FILE_BYTES: u64 = 4 << 20;

/// The credentials for one source, and its certificate authority.
#[derive(Clone, Debug, Default)]
pub struct Credentials {
    token: Option<Secret>,
    basic: Option<Secret>,
    header: Option<Secret>,
    user: Option<Secret>,
    authority: Option<Secret>,
}

#[derive(Clone)]
struct Secret {
    variable: String,
    /// The secret itself, or its file if the variable's name ends in `_FILE`.
    value: OsString,
}

/// The credentials as one request carries them.
#[derive(Clone, Default, PartialEq)]
pub(super) struct RequestCredentials {
    pub headers: HeaderMap,
    pub query: Vec<(String, String)>,
    /// Each form in which a server might repeat one of them.
    pub secrets: Vec<String>,
}

impl Credentials {
    /// The credentials of the cluster called `name`. If any `ALLOT_SOURCE_NAME_*` variable is set,
    /// even to nothing, only those count; else the common `ALLOT_SOURCE_*` ones do.
    pub fn from_variables(
        name: &str,
        lookup: impl Fn(&str) -> Option<OsString>,
    ) -> Result<Self, SourceError> {
        let own = Self::prefix(name);
        let find = |prefix: &str, kind: &str| {
            let variables = [format!("{prefix}_{kind}"), format!("{prefix}_{kind}_FILE")];
            let set = |variable: String| Some(Secret { value: lookup(&variable)?, variable });
            variables.into_iter().filter_map(set).collect::<Vec<_>>()
        };
        // The two sets are never mixed, so what is meant for others is not sent to this cluster.
        let choose = |kinds: &[&str]| {
            if kinds.iter().any(|kind| !find(&own, kind).is_empty()) { &own } else { PREFIX }
        };
        let one = |prefix, kind| {
            let mut set = find(prefix, kind).into_iter().filter(|secret| !secret.value.is_empty());
            match (set.next(), set.next()) {
                (Some(first), Some(second)) => Err(both_set(&first, &second)),
                (only, _) => Ok(only),
            }
        };
        let [token, basic, header, user] = KINDS.map(|kind| one(choose(&KINDS), kind));
        let (token, basic, authority) = (token?, basic?, one(choose(&["CA"]), "CA")?);
        if let (Some(token), Some(basic)) = (&token, &basic) {
            return Err(both_set(token, basic));
        }
        Ok(Self { token, basic, header: header?, user: user?, authority })
    }

    /// The start of the names of one cluster's own variables.
    pub fn prefix(name: &str) -> String {
        format!("{PREFIX}_{}", name.to_ascii_uppercase().replace('-', "_"))
    }

    /// The certificates, in PEM, that are trusted beside the system's, and the variable behind
    /// them.
    pub(super) fn authority(&self) -> Result<Option<(String, String)>, SourceError> {
        let Some(secret) = &self.authority else { return Ok(None) };
        Ok(Some((secret.read()?, secret.variable.clone())))
    }

    /// The credentials to send to `server` now. Those in its URL win over a variable.
    pub(super) fn for_server(&self, server: &Server) -> Result<RequestCredentials, SourceError> {
        let mut auth =
            RequestCredentials { query: server.query.clone(), ..RequestCredentials::default() };
        let is_user = |(name, _): &&(String, String)| name == "user.name";
        auth.secrets
            .extend(server.query.iter().filter(|pair| !is_user(pair)).map(|pair| pair.1.clone()));
        if let Some(user) = self.user.as_ref()
            && !server.query.iter().any(|pair| is_user(&pair))
        {
            auth.query.push(("user.name".into(), user.read()?));
        }
        if let Some(secret) = &self.header {
            for line in secret.read()?.lines().filter(|line| !line.trim().is_empty()) {
                let header = line.split_once(':');
                let header = header.and_then(|(name, value)| Some((name.parse().ok()?, value)));
                let added = header.and_then(|(name, value)| auth.add(name, value.trim()));
                added.ok_or_else(|| secret.is_not("lines of `Name: value`"))?;
            }
        }
        if let Some(login) = &server.login {
            auth.add_login(login);
        } else if let Some(secret) = &self.basic {
            auth.add_login(&secret.read()?).ok_or_else(|| secret.is_not("`user:password`"))?;
        } else if let Some(secret) = &self.token {
            let added = auth.add(AUTHORIZATION, &format!("Bearer {}", secret.read()?));
            added.ok_or_else(|| secret.is_not("a token on one line"))?;
        }
        Ok(auth)
    }
}

impl RequestCredentials {
    pub fn is_empty(&self) -> bool {
        self.headers.is_empty() && self.query.is_empty()
    }

    pub fn has_password(&self) -> bool {
        let scheme = self.headers.get(AUTHORIZATION).and_then(|value| value.as_bytes().get(..6));
        scheme.is_some_and(|scheme| scheme.eq_ignore_ascii_case(b"Basic "))
    }

    fn add(&mut self, name: HeaderName, text: &str) -> Option<()> {
        let mut value = HeaderValue::from_str(text).ok()?;
        value.set_sensitive(true);
        self.headers.insert(name, value);
        let after_scheme = text.split_once([' ', '=']).map(|(_, rest)| rest);
        self.secrets.extend([text].into_iter().chain(after_scheme).map(Into::into));
        Some(())
    }

    fn add_login(&mut self, login: &str) -> Option<()> {
        let (user, password) = login.split_once(':')?;
        self.secrets.push(if password.is_empty() { user } else { password }.into());
        self.add(AUTHORIZATION, &format!("Basic {}", STANDARD.encode(login)))
    }
}

impl Secret {
    fn read(&self) -> Result<String, SourceError> {
        let variable = &self.variable;
        if !variable.ends_with("_FILE") {
            let text = self.value.to_str().ok_or_else(|| self.is_not("UTF-8 text"))?;
            return Ok(text.trim().into());
        }
        let mut text = String::new();
        // The path is left out, since it may be a secret that was put in the wrong variable.
        let read = File::open(&self.value)
            .and_then(|file| file.take(MAX_FILE_BYTES).read_to_string(&mut text));
        read.map_err(|error| {
            SourceError::new(format!("cannot read the file that {variable} names: {error}"))
        })?;
        match text.trim() {
            "" => Err(SourceError::new(format!("the file that {variable} names is empty"))),
            text => Ok(text.into()),
        }
    }

    fn is_not(&self, expected: &str) -> SourceError {
        SourceError::new(format!("{} must give {expected}", self.variable))
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.variable)
    }
}

fn both_set(first: &Secret, second: &Secret) -> SourceError {
    SourceError::new(format!("{} and {} are both set; keep one", first.variable, second.variable))
}

/// `text` without any of `secrets`, for when a server repeats what it was sent.
pub(super) fn redact(text: &str, secrets: &[String]) -> String {
    // Blanking every `a` or `1` would hide nothing, and spoil the message.
    let mut secrets: Vec<_> = secrets.iter().filter(|secret| secret.len() > 3).collect();
    secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    secrets.into_iter().fold(text.into(), |text: String, secret| text.replace(secret, "[hidden]"))
}
