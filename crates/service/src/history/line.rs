//! What is kept of one queue, partition, user or label value over one interval.
//!
//! Invariant: use is kept as amount times seconds, in integers, so joining intervals loses none.

use allot_model::{Amount, ResourceName, Resources};

/// One resource of a [`Line`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Cell {
    /// Amount times seconds.
    pub used: Amount,
    /// The greatest amount in any sample.
    pub peak: Amount,
    /// A queue's guarantee, or the capacity of anything else, times seconds.
    pub allotted: Amount,
    /// A queue's loosest resolved max; `None` is unlimited.
    pub max: Option<Amount>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Line {
    /// For how long it was recorded.
    pub seconds: u64,
    /// A resource that is not listed has the default cell.
    pub cells: Vec<(ResourceName, Cell)>,
}

impl Line {
    /// One second of these amounts. A resource that `max` does not list is unlimited.
    pub fn of(names: &[ResourceName], [used, allotted, max]: [&Resources; 3]) -> Self {
        let cells = names.iter().filter_map(|name| {
            let (used, allotted, max) = (used.get(name), allotted.get(name), max.listed(name));
            let cell = Cell { used, peak: used, allotted, max };
            (cell != Cell::default()).then(|| (name.clone(), cell))
        });
        Self { seconds: 1, cells: cells.collect() }
    }

    pub fn cell(&self, resource: &ResourceName) -> Cell {
        self.listed(resource).unwrap_or_default()
    }

    fn listed(&self, resource: &ResourceName) -> Option<Cell> {
        self.cells.iter().find(|(name, _)| name == resource).map(|&(_, cell)| cell)
    }

    /// Adds `other`, which is of another time, as if it had lasted `times` as long.
    pub fn join(&mut self, other: &Self, times: u64) {
        if other.seconds == 0 {
            return;
        }
        let is_first = self.seconds == 0;
        for (name, _) in &other.cells {
            if self.listed(name).is_none() {
                self.cells.push((name.clone(), Cell::default()));
            }
        }
        let sum =
            |mine: Amount, theirs: Amount| mine.saturating_add(theirs.saturating_mul(times.into()));
        for (name, mine) in &mut self.cells {
            let theirs = other.cell(name);
            let loosest = mine.max.zip(theirs.max).map(|(mine, theirs)| mine.max(theirs));
            *mine = Cell {
                used: sum(mine.used, theirs.used),
                peak: mine.peak.max(theirs.peak),
                allotted: sum(mine.allotted, theirs.allotted),
                max: if is_first { theirs.max } else { loosest },
            };
        }
        self.seconds = self.seconds.saturating_add(other.seconds.saturating_mul(times));
    }

    /// What it used beyond all of `parts`, which are of the same time.
    pub fn beyond<'a>(&self, parts: impl Iterator<Item = &'a Self> + Clone) -> Self {
        let cells = self.cells.iter().filter_map(|(name, cell)| {
            let less = |of: fn(Cell) -> Amount| {
                parts.clone().fold(of(*cell), |left, part| left.saturating_sub(of(part.cell(name))))
            };
            let (used, allotted) = (less(|cell| cell.used), less(|cell| cell.allotted));
            (used > 0 || allotted > 0)
                .then(|| (name.clone(), Cell { used, allotted, ..Cell::default() }))
        });
        Self { seconds: self.seconds, cells: cells.collect() }
    }

    pub fn amounts(&self, of: fn(&Cell) -> Amount) -> Resources {
        self.cells.iter().map(|(name, cell)| (name.clone(), of(cell))).collect()
    }

    pub fn is_idle(&self) -> bool {
        self.cells.iter().all(|(_, cell)| cell.used == 0)
    }
}
