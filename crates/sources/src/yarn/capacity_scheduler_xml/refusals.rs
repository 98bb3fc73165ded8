//! What would stop a ResourceManager from starting, release by release.
//!
//! A configuration that every release refuses is an error. One that some release accepts is a
//! warning that names the other.

use std::collections::{BTreeSet, HashSet};
use std::fmt::Display;

use allot_formats::{Definitions, FileId};

/// The two sets of rules for queues: Hadoop 3.4 rewrote them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Release {
    UpTo33,
    From34,
}

impl Release {
    pub const BOTH: [Self; 2] = [Self::UpTo33, Self::From34];

    /// The rules of a version such as `3.3.6-amzn-1`.
    pub fn of(version: &str) -> Option<Self> {
        let mut numbers = version.split(['.', '-']).map(|part| part.parse::<u32>().ok());
        let major_and_minor = (numbers.next()??, numbers.next()??);
        Some(if major_and_minor < (3, 4) { Self::UpTo33 } else { Self::From34 })
    }

    fn name(self) -> &'static str {
        match self {
            Self::UpTo33 => "Hadoop 3.3",
            Self::From34 => "Hadoop 3.4",
        }
    }

    fn other(self) -> Self {
        if self == Self::UpTo33 { Self::From34 } else { Self::UpTo33 }
    }
}

/// A line, and what is wrong on it.
type Finding = (usize, String);

#[derive(Default)]
pub(super) struct Refusals {
    /// In the order found.
    found: Vec<(Release, Finding)>,
    /// What a release accepts, and treats otherwise than Allot shows.
    cautions: Vec<(Release, Finding)>,
}

impl Refusals {
    pub fn add(&mut self, releases: &[Release], line: usize, problem: impl Display) {
        self.found.extend(releases.iter().map(|&release| (release, (line, problem.to_string()))));
    }

    pub fn add_caution(&mut self, release: Release, line: usize, warning: impl Display) {
        self.cautions.push((release, (line, warning.to_string())));
    }

    /// If the cluster's release is `known`, nothing is said of the other alone.
    pub fn report(self, known: Option<Release>, file: FileId, defs: &mut Definitions) {
        let all: HashSet<_> = self.found.iter().map(|(release, found)| (*release, found)).collect();
        let is_shared =
            |found| Release::BOTH.iter().all(|&release| all.contains(&(release, found)));
        let refuses = |release| self.found.iter().any(|(by, _)| *by == release);
        let is_error = Release::BOTH.into_iter().all(refuses);
        let has_shared = self.found.iter().any(|(_, found)| is_shared(found));
        let matters = |release| known.is_none_or(|known| known == release);

        let mut reported = BTreeSet::new();
        for (release, found) in self.found.iter().filter(|(_, found)| reported.insert(found)) {
            let (location, problem) = (file.line(found.0), &found.1);
            let (name, other) = (release.name(), release.other().name());
            if is_shared(found) {
                defs.errors.add(location, problem);
            } else if !is_error && matters(*release) {
                let warning = format!("{problem}. {name} refuses this; {other} accepts it");
                defs.warnings.add(location, warning);
            } else if is_error && (*release == Release::From34 || !has_shared) {
                // Beside a plain error, the use of what 3.4 added is not worth a line.
                defs.errors.add(location, format!("{problem}. {name} refuses this"));
            }
        }
        for (_, (line, warning)) in self.cautions.iter().filter(|(release, _)| matters(*release)) {
            defs.warnings.add(file.line(*line), warning);
        }
    }
}
