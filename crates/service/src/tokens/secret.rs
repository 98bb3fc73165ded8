//! Generating and redacting secrets, and the admin token, which needs no store.

use std::str::FromStr;
use std::sync::Arc;
use std::{fmt, io};

pub(crate) const SECRET_BYTES: usize = 24;
/// Lets people, and scanners for leaked secrets, know a stored token when they see one.
pub(crate) const PREFIX: &str = "allot_";

/// The secret of the user `admin`, who has every right. The default has none, and accepts nothing.
#[derive(Clone, Default)]
pub struct AdminToken(Arc<str>);

impl AdminToken {
    pub fn random() -> io::Result<Self> {
        Ok(Self(random_hex(SECRET_BYTES)?.into()))
    }

    pub fn reveal(&self) -> &str {
        &self.0
    }
}

#[derive(Debug, thiserror::Error)]
#[error("a token is made of ASCII letters, digits and punctuation, with no spaces")]
pub struct MalformedToken;

impl FromStr for AdminToken {
    type Err = MalformedToken;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        // Only these characters pass through an HTTP header unchanged.
        if text.is_empty() || !text.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(MalformedToken);
        }
        Ok(Self(text.into()))
    }
}

impl fmt::Debug for AdminToken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("AdminToken(..)")
    }
}

/// `bytes` bytes from the system's secure random source, in hexadecimal.
pub(crate) fn random_hex(bytes: usize) -> io::Result<String> {
    let mut bytes = vec![0; bytes];
    getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
    Ok(bytes.iter().map(|byte| format!("{byte:02x}")).collect())
}

/// `text` with any stored token's secret removed, such as one sent by mistake for the token's id.
pub(crate) fn redacted(text: &str) -> String {
    let mut parts = text.split(PREFIX);
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |text, part| {
        let rest = part.trim_start_matches(|c: char| c.is_ascii_hexdigit());
        // Half of a secret counts too, since messages quote only the start of a long text.
        let is_secret = part.len() - rest.len() >= SECRET_BYTES;
        if is_secret { format!("{text}{PREFIX}…{rest}") } else { text + PREFIX + part }
    })
}
