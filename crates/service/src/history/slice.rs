//! The part of a frame that answers a question.
//!
//! Invariant: the parts of a slice add up to its whole, with "other" making the difference.

use allot_model::QueuePath;
use allot_model::report::{UsagePart, UsagePartKind};

use super::archive::Span;
use super::frame::{Frame, Key, Section};
use super::line::Line;
use super::question::{GroupBy, Question};
use super::sample::group_of;

pub(super) const OTHER: UsagePart = UsagePart { kind: UsagePartKind::Other, name: None };

/// The lines that a question needs.
pub(super) struct Plan {
    /// Where the line of the whole is. A queue may be a leaf at one time and a parent at another.
    whole: Vec<(Section, Key)>,
    /// For a subject that is not always recorded, a line that is there whenever it is.
    witness: Option<(Section, Key)>,
    parts: Option<Span>,
    under: Option<QueuePath>,
    depth: Option<usize>,
}

pub(super) struct Slice {
    pub from: u64,
    pub to: u64,
    /// For how long the subject was observed. It may have had a line for less, and used nothing.
    pub seconds: u64,
    pub whole: Line,
    /// With a depth, several may be of one part.
    pub parts: Vec<(UsagePart, Line)>,
}

impl Plan {
    pub fn of(question: &Question) -> Self {
        let Question { by, queue, partition, label, value, depth, .. } = question;
        let key = label.as_ref().map_or("", |key| key.as_str());
        let scope = group_of(partition.as_ref());
        let [leaves, parents] = Section::of_queues(partition.is_some());
        let group = |section, group: &str| {
            let parts = (section, Key::whole(group), Key::end(group));
            (vec![(section, Key::whole(group))], Some(parts))
        };
        let (whole, parts) = match (by, queue, value) {
            (Some(GroupBy::Partition), ..) => group(Section::Partitions, ""),
            (Some(GroupBy::User), ..) => group(Section::Users, ""),
            (Some(GroupBy::Label), ..) => group(Section::Values, key),
            (Some(GroupBy::Queue), _, Some(value)) => {
                group(Section::ValueQueues, &format!("{key}={value}"))
            }
            (Some(GroupBy::Queue), None, None) => group(leaves, scope),
            (None, _, Some(value)) => (vec![(Section::Values, Key::named(key, value))], None),
            (_, Some(queue), None) => {
                let own = Key::named(scope, queue.as_str());
                // `/` is the character after `.`.
                let below = (leaves, own.clone(), Key::named(scope, &format!("{queue}/")));
                (vec![(leaves, own.clone()), (parents, own)], by.map(|_| below))
            }
            (None, None, None) if partition.is_some() => {
                (vec![(Section::Partitions, Key::named("", scope))], None)
            }
            (None, None, None) => (vec![(Section::Partitions, Key::whole(""))], None),
        };
        let witness = whole.first().filter(|_| label.is_some());
        let witness = witness.map(|&(section, _)| (section, Key::whole(key)));
        Self { whole, witness, parts, under: queue.clone(), depth: *depth }
    }

    pub fn spans(&self) -> Vec<Span> {
        let single = self.whole.iter().chain(&self.witness);
        let single = single.map(|(section, key)| (*section, key.clone(), key.clone()));
        single.chain(self.parts.clone()).collect()
    }

    /// `None` if nothing is known of the subject in `frame`.
    pub fn slice(&self, frame: &Frame) -> Option<Slice> {
        let mut whole = Line::default();
        let own = self.whole.iter().filter_map(|(section, key)| frame.line(*section, key));
        own.for_each(|line| whole.join(line, 1));
        let folded = &frame.head.contents.folded;
        let seconds = match &self.witness {
            _ if self.whole.iter().any(|(section, _)| folded.contains(section)) => whole.seconds,
            Some((section, key)) => frame.line(*section, key)?.seconds,
            None => frame.head.seconds,
        };
        let mut parts = Vec::new();
        if let Some((section, first, last)) = &self.parts {
            let lines =
                frame.sections.get(section).into_iter().flat_map(|it| it.range(first..=last));
            parts.extend(lines.filter_map(|(key, line)| Some((self.part(key)?, line.clone()))));
            let other = whole.beyond(parts.iter().map(|(_, line)| line));
            // What is left of a guarantee or of the capacity is no part's.
            let has_sizes = matches!(section, Section::Partitions | Section::Values);
            if !other.is_idle() || (has_sizes && !other.cells.is_empty()) {
                parts.push((OTHER, other));
            }
        }
        let (from, to) = (frame.head.from, frame.head.to);
        (seconds > 0).then_some(Slice { from, to, seconds, whole, parts })
    }

    fn part(&self, key: &Key) -> Option<UsagePart> {
        let mut part = key.part()?;
        let Some(name) = &mut part.name else { return Some(part) };
        if let Some(under) = &self.under {
            let rest = name.strip_prefix(under.as_str())?;
            if !rest.is_empty() && !rest.starts_with('.') {
                return None;
            }
        }
        let cut = self.depth.and_then(|depth| name.match_indices('.').nth(depth));
        if let Some(end) = cut.map(|(end, _)| end) {
            name.truncate(end);
        }
        Some(part)
    }
}
