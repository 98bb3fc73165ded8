//! JSON as Jersey, YARN's REST framework, writes it: a scalar may be quoted, a list of one may be
//! just its item, and `null` is empty.

use std::fmt;

use serde::de::{Error, Unexpected, Visitor};
use serde::{Deserialize, Deserializer};

/// A finite number, or a flag as 1 or 0.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct JerseyNumber(f64);

impl JerseyNumber {
    /// As a whole number. YARN's -1 for "none" is 0.
    pub fn count(self) -> u64 {
        self.0 as u64
    }

    /// To four places, which drops the noise of YARN's 32-bit floats, as in 15.000001.
    pub fn number(self) -> f64 {
        (self.0.clamp(-1e15, 1e15) * 1e4).round() / 1e4
    }

    pub fn flag(self) -> bool {
        self.0 != 0.0
    }
}

impl<'de> Deserialize<'de> for JerseyNumber {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

impl Visitor<'_> for JerseyNumber {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a number or a flag")
    }

    fn visit_unit<E: Error>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_bool<E: Error>(self, flag: bool) -> Result<Self, E> {
        Ok(Self(flag.into()))
    }

    fn visit_i64<E: Error>(self, number: i64) -> Result<Self, E> {
        Ok(Self(number as f64))
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<Self, E> {
        Ok(Self(number as f64))
    }

    fn visit_f64<E: Error>(self, number: f64) -> Result<Self, E> {
        // A share of an empty partition can be `"NaN"` or `"INF"`.
        Ok(if number.is_finite() { Self(number) } else { self })
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Self, E> {
        match (text.parse(), text.parse()) {
            (Ok(flag), _) => self.visit_bool(flag),
            (_, Ok(number)) => self.visit_f64(number),
            _ => Err(E::invalid_type(Unexpected::Other("text"), &self)),
        }
    }
}

pub(crate) type List<T> = crate::lenient_json::OneOrMany<T, true>;

/// Declares parts of replies: objects with camelCase keys, any of which may be absent.
macro_rules! objects {
    ($($object:item)*) => {$(
        #[derive(Debug, Default, serde::Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        $object
    )*};
}
pub(crate) use objects;

/// Declares a list as YARN wraps it, `{"key": [...]}`, which may also be `{}` or `null`.
macro_rules! wrapped_list {
    ($name:ident, $key:literal, $item:ty) => {
        #[derive(Debug, Default)]
        pub(crate) struct $name(pub Vec<$item>);

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                #[derive(serde::Deserialize)]
                struct Wrapper {
                    #[serde(default, rename = $key)]
                    items: $crate::yarn::rest::lenient::List<$item>,
                }
                let wrapper = Option::<Wrapper>::deserialize(deserializer)?;
                Ok(Self(wrapper.map(|wrapper| wrapper.items.0).unwrap_or_default()))
            }
        }
    };
}
pub(crate) use wrapped_list;
