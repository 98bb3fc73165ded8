//! Which resource is scarce on a partition or for a queue, and so is shown first.

use super::wording::is_main;
use super::{PartitionRow, QueueRow};
use crate::{Amount, ResourceName};

/// By how many percentage points a resource must be in greater demand than the usual one to be
/// shown instead. Without a margin, a live page would flip between two that are about as scarce.
const MARGIN: Amount = 10;

/// The candidate whose `demand`, a percentage, is highest. `usual` wins unless it is clearly behind.
fn scarcest(
    usual: ResourceName,
    candidates: Vec<ResourceName>,
    demand: impl Fn(&ResourceName) -> Amount,
) -> ResourceName {
    let to_beat = demand(&usual).saturating_add(MARGIN);
    let ahead = candidates.into_iter().rev().filter(|name| demand(name) > to_beat);
    ahead.max_by_key(&demand).unwrap_or(usual)
}

fn percentage(part: Amount, whole: Amount) -> Amount {
    part.saturating_mul(100) / whole.max(1)
}

impl PartitionRow {
    /// The resource of which the greatest share is used or waited for. A named partition with GPUs
    /// or other devices exists for those, so only they are considered there.
    pub fn scarce(&self) -> Option<ResourceName> {
        let present = self.capacity.present();
        let those = |test: fn(&ResourceName) -> bool| -> Vec<_> {
            present.iter().filter(|&name| test(name)).cloned().collect()
        };
        let is_named = self.name.as_ref().is_some_and(|name| !name.is_default());
        let devices = [those(ResourceName::is_gpu), those(ResourceName::is_accelerator)];
        let devices = devices.into_iter().find(|names| is_named && !names.is_empty());
        let usual = devices.iter().flatten().next().cloned().or_else(|| self.signature())?;
        let candidates = devices.unwrap_or_else(|| {
            those(|name| is_main(name) && (name.is_gpu() || !name.is_accelerator()))
        });
        Some(scarcest(usual, candidates, |name| {
            let wanted = self.used.get(name).saturating_add(self.pending.get(name));
            percentage(wanted, self.capacity.get(name))
        }))
    }
}

impl QueueRow {
    /// The resource of which the queue uses or waits for the most, out of what it can get. `usual`
    /// is the scarce resource of its scope.
    pub fn scarce(&self, usual: ResourceName) -> ResourceName {
        let mut wanted = self.used.clone();
        wanted.add(&self.pending);
        let candidates: Vec<_> = wanted.present().into_iter().filter(is_main).collect();
        let usual = match candidates.first() {
            Some(first) if !candidates.contains(&usual) => first.clone(),
            None if self.forbidden.contains(&usual) => {
                self.capacity.present().into_iter().next().unwrap_or(usual)
            }
            _ => usual,
        };
        scarcest(usual, candidates, |name| {
            let within_reach = self.used.get(name).saturating_add(self.headroom.get(name));
            percentage(wanted.get(name), within_reach)
        })
    }
}
