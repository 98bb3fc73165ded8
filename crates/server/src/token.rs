//! The admin token, which every write needs. It is compared in constant time, and never logged.

use std::str::FromStr;
use std::sync::Arc;
use std::{fmt, io};

use subtle::ConstantTimeEq;

const RANDOM_BYTES: usize = 24;

/// The secret that allows writes. The default has none, and accepts nothing.
#[derive(Clone, Default)]
pub struct AdminToken(Arc<str>);

impl AdminToken {
    /// A new one from the system's source of randomness.
    pub fn random() -> io::Result<Self> {
        let mut bytes = [0; RANDOM_BYTES];
        getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
        Ok(Self(bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>().into()))
    }

    /// Whether `offered` is this token. The time taken tells nothing but its length.
    pub fn accepts(&self, offered: &str) -> bool {
        !self.0.is_empty() && bool::from(self.0.as_bytes().ct_eq(offered.as_bytes()))
    }

    /// The secret itself, to be shown to the admin.
    pub fn reveal(&self) -> &str {
        &self.0
    }
}

impl FromStr for AdminToken {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        // Nothing else comes through an HTTP header unchanged.
        if text.is_empty() || !text.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err("a token is made of ASCII letters, digits and punctuation, with no spaces");
        }
        Ok(Self(text.into()))
    }
}

impl fmt::Debug for AdminToken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("AdminToken(..)")
    }
}
