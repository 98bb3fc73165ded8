//! The GPUs in Slurm's GRES column, such as `gpu:a100:8(S:0-1),mps:100`.

use allot_model::Amount;

/// How many GPUs the cell lists, over all models; `None` if a GPU's entry has no count.
pub(super) fn gpus(cell: &str) -> Option<Amount> {
    let entries = cell.split(',').map(|entry| entry.split('(').next().unwrap_or_default().trim());
    let mut counts = entries.filter_map(|entry| entry.strip_prefix("gpu:"));
    counts.try_fold(0, |sum: Amount, entry| {
        Some(sum + Amount::from(entry.rsplit(':').next()?.parse::<u32>().ok()?))
    })
}
