//! Checked names. Each is cheap to clone, and `FromStr` and serde share one check.

use std::borrow::Borrow;
use std::cell::RefCell;
use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use crate::format::excerpt;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{text}` is not a valid {kind}: {rule}")]
pub struct NameError {
    kind: &'static str,
    text: String,
    rule: NameRule,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
enum NameRule {
    #[error("the part before `/` must be a lower-case DNS name")]
    LabelPrefix,
    #[error("use 1 to 63 letters, digits, `-`, `_` or `.`, with a letter or digit at both ends")]
    LabelName,
    #[error("it must have 1 to 317 characters")]
    WordLength,
    #[error("it may not contain spaces, control characters, `,` or `=`")]
    WordCharacters,
    #[error("it must have 1 to 2,048 characters")]
    PartitionLength,
    #[error("it must start with `root`")]
    QueueRoot,
    #[error("it may not contain a dot")]
    Dot,
    #[error("queues nest at most 32 deep")]
    QueueDepth,
}

/// `text`, in the allocation that this thread last made for it if that is still remembered. A large
/// cluster repeats a few dozen label keys and resource names hundreds of thousands of times.
fn shared(text: &str) -> Arc<str> {
    const SLOTS: usize = 1024;
    thread_local! {
        static RECENT: RefCell<Vec<Option<Arc<str>>>> = RefCell::new(vec![None; SLOTS]);
    }
    let hash = text.bytes().fold(0_usize, |hash, byte| hash.wrapping_mul(31) ^ usize::from(byte));
    let remembered = RECENT.try_with(|recent| match &mut recent.borrow_mut()[hash % SLOTS] {
        Some(known) if **known == *text => known.clone(),
        slot => slot.insert(text.into()).clone(),
    });
    remembered.unwrap_or_else(|_| text.into())
}

macro_rules! name {
    ($(#[$doc:meta])* $type:ident, $kind:literal, $check:path) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $type(Arc<str>);

        impl $type {
            /// The name as text.
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl FromStr for $type {
            type Err = NameError;

            fn from_str(text: &str) -> Result<Self, NameError> {
                match $check(text) {
                    Ok(()) => Ok(Self(shared(text))),
                    Err(rule) => Err(NameError { kind: $kind, text: excerpt(text), rule }),
                }
            }
        }

        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }

        impl Borrow<str> for $type {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        serde_as_text!($type);
    };
}

name!(
    /// A Kubernetes label key: an optional DNS subdomain and `/`, then a name.
    LabelKey, "label key", check_label_key
);
name!(
    /// The name of a resource, such as `cpu` or `nvidia.com/gpu`.
    ResourceName, "resource name", check_word
);
name!(
    /// The name of a partition. It may be any label value, since labels can define partitions.
    PartitionName, "partition name", check_partition
);
name!(
    /// A queue's place in the tree, such as `root.research.vision`.
    QueuePath, "queue path", check_queue_path
);

impl ResourceName {
    pub fn cpu() -> Self {
        Self(shared("cpu"))
    }

    pub fn memory() -> Self {
        Self(shared("memory"))
    }

    pub fn gpu() -> Self {
        Self(shared("nvidia.com/gpu"))
    }

    /// `pods`, a Kubernetes node's slots.
    pub fn pods() -> Self {
        Self(shared("pods"))
    }
}

impl PartitionName {
    /// Whether this is `default`, which has the nodes that no other partition claims.
    pub fn is_default(&self) -> bool {
        self.as_str() == "default"
    }
}

impl Default for PartitionName {
    fn default() -> Self {
        Self("default".into())
    }
}

impl QueuePath {
    /// The most levels a path may have, `root` included.
    pub const MAX_DEPTH: usize = 32;

    pub fn root() -> Self {
        Self("root".into())
    }

    /// Reads a path that people typed, where the leading `root.` may be left out.
    pub fn lenient(text: &str) -> Result<Self, NameError> {
        match text.split('.').next() {
            Some("root") => text.parse(),
            _ => format!("root.{text}").parse(),
        }
    }

    pub fn child(&self, name: &str) -> Result<Self, NameError> {
        let rule = if name.contains('.') { Err(NameRule::Dot) } else { check_word(name) };
        rule.map_err(|rule| NameError { kind: "queue name", text: excerpt(name), rule })?;
        format!("{self}.{name}").parse()
    }

    /// The path one level up; `None` for the root.
    pub fn parent(&self) -> Option<Self> {
        self.0.rsplit_once('.').map(|(parent, _)| Self(parent.into()))
    }

    /// This path, then each ancestor's up to the root.
    pub fn lineage(&self) -> impl Iterator<Item = Self> + use<> {
        std::iter::successors(Some(self.clone()), Self::parent)
    }

    pub fn name(&self) -> &str {
        self.0.rsplit('.').next().unwrap_or_default()
    }

    /// Levels below the root, which is 0.
    pub fn depth(&self) -> usize {
        self.0.matches('.').count()
    }

    /// Whether `other` is this queue or lies below it.
    pub fn contains(&self, other: &Self) -> bool {
        other.0.strip_prefix(&*self.0).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    }
}

/// Whether `text` has the form that Kubernetes gives to label values and to the name in a key.
pub(crate) fn is_label_name(text: &str) -> bool {
    let inner = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.');
    text.len() <= 63 && has_alphanumeric_ends(text) && text.chars().all(inner)
}

fn has_alphanumeric_ends(text: &str) -> bool {
    let end = |c: char| c.is_ascii_alphanumeric();
    text.starts_with(end) && text.ends_with(end)
}

fn check_label_key(text: &str) -> Result<(), NameRule> {
    let name = match text.split_once('/') {
        Some((prefix, name)) => {
            let inner = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
            let part = |part: &str| has_alphanumeric_ends(part) && part.chars().all(inner);
            if prefix.len() > 253 || !prefix.split('.').all(part) {
                return Err(NameRule::LabelPrefix);
            }
            name
        }
        None => text,
    };
    if is_label_name(name) { Ok(()) } else { Err(NameRule::LabelName) }
}

fn check_word(text: &str) -> Result<(), NameRule> {
    if text.is_empty() || text.len() > 317 {
        Err(NameRule::WordLength)
    } else if text.chars().any(|c| c.is_whitespace() || c.is_control() || matches!(c, ',' | '=')) {
        Err(NameRule::WordCharacters)
    } else {
        Ok(())
    }
}

fn check_partition(text: &str) -> Result<(), NameRule> {
    if text.is_empty() || text.len() > 2048 { Err(NameRule::PartitionLength) } else { Ok(()) }
}

fn check_queue_path(text: &str) -> Result<(), NameRule> {
    if text.split('.').next() != Some("root") {
        return Err(NameRule::QueueRoot);
    }
    if text.split('.').count() > QueuePath::MAX_DEPTH {
        return Err(NameRule::QueueDepth);
    }
    text.split('.').try_for_each(check_word)
}

/// The order that people expect of names: runs of digits compare as numbers, so `n2` precedes
/// `n10`. Only equal texts compare equal.
pub fn natural_order(left: &str, right: &str) -> Ordering {
    fn number(text: &[u8]) -> (&[u8], &[u8]) {
        let (digits, rest) = text.split_at(text.iter().take_while(|b| b.is_ascii_digit()).count());
        (&digits[digits.iter().take_while(|&&b| b == b'0').count()..], rest)
    }
    let (mut a, mut b) = (left.as_bytes(), right.as_bytes());
    while let ([x, a_rest @ ..], [y, b_rest @ ..]) = (a, b) {
        let order;
        if x.is_ascii_digit() && y.is_ascii_digit() {
            let (x, y);
            ((x, a), (y, b)) = (number(a), number(b));
            order = (x.len(), x).cmp(&(y.len(), y));
        } else {
            (a, b) = (a_rest, b_rest);
            order = x.cmp(y);
        }
        if order.is_ne() {
            return order;
        }
    }
    a.len().cmp(&b.len()).then_with(|| left.cmp(right))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn label_keys_follow_kubernetes() {
        for key in ["a", "in", "example.com/pool", "a.b-c/D_e.f", &"x".repeat(63)] {
            assert!(key.parse::<LabelKey>().is_ok(), "{key}");
        }
        for key in
            ["", "-a", "a-", "a b", "/a", "a/", "a/b/c", "Example.com/a", "a..b/c", &"x".repeat(64)]
        {
            assert!(key.parse::<LabelKey>().is_err(), "{key}");
        }
    }

    #[test]
    fn queue_paths_know_their_relatives() {
        let path = QueuePath::lenient("a.b").unwrap();
        assert_eq!((path.as_str(), path.name(), path.depth()), ("root.a.b", "b", 2));
        assert!(path.parent().unwrap().contains(&path));
        assert!(!path.contains(&QueuePath::lenient("a.bc").unwrap()));
        assert_eq!(QueuePath::root().parent(), None);
        assert!(path.child("c.d").is_err());
        assert!("root..a".parse::<QueuePath>().is_err());
        assert!(QueuePath::lenient(&["q"; 32].join(".")).is_err());
    }

    #[test]
    fn numbers_in_names_sort_as_numbers() {
        let mut names = ["n10", "n2", "n02", "m", "n2a", "n"];
        names.sort_by(|a, b| natural_order(a, b));
        assert_eq!(names, ["m", "n", "n02", "n2", "n2a", "n10"]);
    }

    proptest! {
        #[test]
        fn natural_order_is_total(a in "[01a.]{0,4}", b in "[01a.]{0,4}", c in "[01a.]{0,4}") {
            prop_assert_eq!(natural_order(&a, &b), natural_order(&b, &a).reverse());
            prop_assert_eq!(natural_order(&a, &b).is_eq(), a == b);
            if natural_order(&a, &b).is_le() && natural_order(&b, &c).is_le() {
                prop_assert!(natural_order(&a, &c).is_le());
            }
        }
    }
}
