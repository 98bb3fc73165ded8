//! Holds the pods that a controller creates only once others run, if those others would not start.
//!
//! A StatefulSet whose first pod cannot reach its volume never makes its second, say.

use allot_core::{Cluster, explain};
use allot_model::report::ReasonCode;
use allot_model::spec::AppSpec;
use allot_model::workload::Hold;

/// `followers` are the indexes, rising, of the groups of the last of `apps` that wait for all the
/// groups before them.
pub(super) fn hold_unreached(cluster: &Cluster, apps: &mut [AppSpec], followers: &[usize]) {
    let Some((app, earlier)) = apps.split_last_mut().filter(|_| !followers.is_empty()) else {
        return;
    };
    let started =
        |apps: Vec<AppSpec>| explain::fit_together(cluster, apps).map(|fit| fit.starts.tasks);
    let before = if earlier.is_empty() { 0 } else { started(earlier.to_vec()).unwrap_or(0) };
    let is_reached = |&follower: &usize| {
        // Allot cannot tell that pods with an unmodelled rule would not start, so it is left out.
        let mut groups = app.groups[..follower].to_vec();
        groups.iter_mut().for_each(|group| group.constraints.unmodelled.clear());
        let wanted: u64 = groups.iter().map(|group| u64::from(group.pending)).sum();
        let first_part = AppSpec { groups, ..app.clone() };
        let all = earlier.iter().cloned().chain([first_part]).collect();
        wanted == 0 || started(all).map_or(true, |tasks| tasks >= before + wanted)
    };
    let Some(&first) = followers.get(followers.partition_point(is_reached)) else { return };
    let message = "Its controller makes these pods only once those before them run.";
    for group in &mut app.groups[first..] {
        group.hold.get_or_insert_with(|| Hold::new(ReasonCode::Held, message));
    }
}
