//! A file of changes to try on a cluster.
//!
//! The readers of saved files read it, so the formats and the messages are the same. The names in
//! it are checked when it is applied, since it may use those that only the cluster defines.

use allot_core::Cluster;
use allot_model::change::Proposal;
use allot_model::owner::Owner;
use allot_model::spec::{ClusterSpec, Figures};

use crate::files::assemble::{self, Assembly};
use crate::files::content::{self, Unread};
use crate::files::draft::Draft;
use crate::files::{LoadError, yarn, yunikorn};
use crate::kubernetes;

const WANTED: &str = "give an allot.yaml with `partitions`, `queues` or `nodes`, a \
    capacity-scheduler.xml, a queues.yaml, or Node or ResourceQuota manifests";

/// What the file called `name` would change. Another scheduler's configuration is a whole tree of
/// queues. Of an `allot.yaml`, only the partitions, queues and nodes count.
pub fn proposal(name: &str, bytes: &[u8], cluster: &Cluster) -> Result<Proposal, LoadError> {
    let mut draft = Draft::new();
    let file = draft.files.add(name.into());
    if let Err(Unread::Foreign(fault) | Unread::Broken(fault)) =
        content::read(bytes, file, &mut draft)
    {
        draft.lose(fault.place(file), fault);
    }
    let is_reading = !draft.export.is_empty() || !draft.pods.is_empty();
    let mut assembly = assemble::begin(&mut draft, None);
    yarn::finish(std::mem::take(&mut draft.yarn), &mut draft, &mut assembly);
    yunikorn::finish(std::mem::take(&mut draft.yunikorn), &mut draft, &mut assembly);
    draft.errors.absorb(std::mem::take(&mut draft.clashes));
    let Assembly { spec: ClusterSpec { mut config, nodes, apps, figures }, .. } = assembly;

    let whole_tree = config.owner != Owner::Allot;
    if !draft.quotas.is_empty() {
        let mut configured = cluster.describe_config().queues;
        configured.retain(|queue| !queue.automatic);
        let quotas = draft.quotas.take();
        match kubernetes::arrange(&configured, std::iter::empty(), quotas.things()) {
            Ok(workload) => {
                config.queues.extend(workload.queues.into_iter().map(|(queue, _)| queue));
                workload.notes.iter().for_each(|note| draft.errors.add(file.whole(), note));
            }
            Err(error) => draft.errors.add(file.whole(), error),
        }
    }
    let proposal = Proposal {
        partitions: config.partitions,
        queues: config.queues,
        whole_tree,
        nodes,
        changes: Vec::new(),
    };
    if draft.errors.is_empty() {
        if is_reading || figures != Figures::default() || (whole_tree && !apps.is_empty()) {
            draft
                .errors
                .add(file.whole(), format!("this tells of work, not of a change; {WANTED}"));
        } else if proposal == (Proposal { whole_tree, ..Proposal::default() }) {
            draft.errors.add(file.whole(), format!("it changes nothing; {WANTED}"));
        }
    }
    match draft.errors.is_empty() {
        true => Ok(proposal),
        false => Err(LoadError { diagnostics: draft.errors.into_diagnostics(&draft.files) }),
    }
}
