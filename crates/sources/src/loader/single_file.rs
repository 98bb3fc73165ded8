//! Single files that arrive in a request: a configuration, work to try, or a change to try.
//!
//! The readers of saved files read them, so the formats and the messages are the same.

use allot_core::Cluster;
use allot_formats::allot_yaml::entry;
use allot_formats::syntax::yaml::Documents;
use allot_formats::{FileContext, FileError, FileId, LoadError, PartialCluster, ReadError};
use allot_kube::manifest::Work;
use allot_model::change::WhatIfInput;
use allot_model::spec::{AppSpec, ClusterSpec, Config, NodeSpec, ReportedUsage};
use allot_model::submission::WorkOverrides;

use super::{Loader, detect};
use crate::registry::{self, PROPOSAL_OBJECTS, manifest_in};

/// The configuration and the nodes in the file called `name`, which is an `allot.yaml` or another
/// scheduler's configuration. Its applications are ignored.
pub fn configuration(name: &str, bytes: &[u8]) -> Result<(Config, Vec<NodeSpec>), LoadError> {
    let (mut loader, _) = read(name, bytes);
    let spec = loader.config_and_nodes();
    let defs = loader.defs;
    if defs.errors.is_empty() { Ok((spec.config, spec.nodes)) } else { Err(defs.into_error()) }
}

/// Work to try: a manifest if it has a `kind`, else an application, whose id is ignored.
pub fn work(bytes: &[u8], cluster: &Cluster, given: &WorkOverrides) -> Result<Work, LoadError> {
    let has_kind = Documents::of_bytes(bytes).is_ok_and(|mut documents| {
        let mut all = std::iter::from_fn(|| documents.next_whole().ok().flatten());
        all.any(|document| document.get("kind").is_some())
    });
    if has_kind {
        return manifest_in(bytes, cluster, given);
    }
    let app = entry::trial_application(bytes)?;
    let mut app = AppSpec { queue: given.queue.clone().unwrap_or(app.queue), ..app };
    given.set_submitter(&mut app);
    Ok(Work { cluster: cluster.clone(), apps: vec![app] })
}

/// What the file called `name` would change. Another scheduler's configuration replaces the whole
/// queue tree. Of an `allot.yaml`, only the partitions, queues and nodes count.
///
/// Names are checked when the proposal is applied, since it may use those that only `cluster` has.
pub fn proposal(name: &str, bytes: &[u8], cluster: &Cluster) -> Result<WhatIfInput, LoadError> {
    let (mut loader, file) = read(name, bytes);
    let has_work = loader.readers.iter().any(|reader| reader.has_work());
    let mut partial = PartialCluster::take_from(&mut loader.defs, Default::default());
    loader.assemble(&mut partial);

    let Loader { mut defs, readers } = loader;
    let ClusterSpec { config, nodes, apps, figures, .. } = partial.spec;
    let whole_tree = registry::find(config.owner).is_some();
    let Config { partitions, mut queues, .. } = config;
    let from = &mut FileContext { file, defs: &mut defs };
    queues.extend(readers.iter().flat_map(|reader| reader.proposed_queues(cluster, from)));
    let proposal = WhatIfInput { partitions, queues, whole_tree, nodes, changes: Vec::new() };

    if !defs.errors.is_empty() {
        return Err(defs.into_error());
    }
    let has_usage = figures != ReportedUsage::default();
    let problem = if has_work || has_usage || (whole_tree && !apps.is_empty()) {
        "this tells of work, not of a change"
    } else if proposal == (WhatIfInput { whole_tree, ..WhatIfInput::default() }) {
        "it changes nothing"
    } else {
        return Ok(proposal);
    };
    let configs = Vec::from_iter(registry::config_files()).join(", a ");
    let message = format!(
        "{problem}; give an allot.yaml with `partitions`, `queues` or `nodes`, a {configs}, \
         or {PROPOSAL_OBJECTS}"
    );
    Err(LoadError::single(name, FileError::whole(message)))
}

fn read(name: &str, bytes: &[u8]) -> (Loader, FileId) {
    let mut loader = Loader::new();
    let file = loader.defs.files.add(name.into());
    let result = detect::read(bytes, file, &mut loader);
    if let Err(ReadError::Unrecognized(error) | ReadError::Invalid(error)) = result {
        loader.defs.error_hiding_config(error.location(file), error);
    }
    (loader, file)
}
