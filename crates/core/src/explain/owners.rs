//! The limits of other schedulers, in the words that their users know them by.

use allot_model::Amount;
use allot_model::format::{amount, count, excerpt, integer, named_amount};
use allot_model::owner::Owner;

use crate::Cluster;
use crate::apps::App;
use crate::ids::Scope;
use crate::quota::Breach;
use crate::schedule::Blocked;

/// `None` for a limit that is the same as Allot's own.
pub(super) fn sentence(
    cluster: &Cluster,
    app: &App,
    breach: Breach,
    needed: Amount,
) -> Option<String> {
    let Breach { blocked, limit, held } = breach;
    let path = cluster.tree.path(blocked.queue()?);
    let place = cluster.scope_phrase(blocked.partition().map_or(Scope::Cluster, Scope::Partition));
    let user = excerpt(&app.head.user);
    let group = || excerpt(cluster.charged_group(app).unwrap_or_default());
    if let Blocked::GroupApplicationCap { .. } = blocked {
        let (running, most) = (integer(held), count(limit as u64, "application"));
        return Some(format!(
            "Group {} already runs {running} of {most} in {path}, the most that it may",
            group()
        ));
    }
    let name = cluster.catalog.name(blocked.resource()?);
    let (has, most, needs) = (amount(name, held), named_amount(name, limit), amount(name, needed));
    Some(match (cluster.rules, blocked) {
        (Owner::Kubernetes, Blocked::Max { scope: Scope::Cluster, .. }) => {
            let (namespace, pods) =
                (path.name(), if app.head.gang { "pods that need" } else { "a pod that needs" });
            format!(
                "The quota of namespace {namespace} has {has} of its {most} taken, so Kubernetes refuses to create {pods} {needs}"
            )
        }
        (Owner::Yarn, Blocked::DriverShare { .. }) => format!(
            "The AM limit of {path} {place} is {most}, of which other masters hold {has}, and this one needs {needs}"
        ),
        (_, Blocked::UserDriverShare { .. }) => format!(
            "The AM limit per user of {path} {place} is {most}, of which {user}'s other masters hold {has}, and this one needs {needs}"
        ),
        (Owner::Yarn, Blocked::UserFactor { .. }) => format!(
            "User {user} holds {has} in {path} {place}, which is over the user limit of {most}"
        ),
        (Owner::YuniKorn, Blocked::UserMax { .. }) => format!(
            "User {user} holds {has} of the {most} that their limit in {path} allows, and the task needs {needs}"
        ),
        (_, Blocked::GroupMax { .. }) => format!(
            "Group {} holds {has} of the {most} that it may have in {path}, and the task needs {needs}",
            group()
        ),
        _ => return None,
    })
}
