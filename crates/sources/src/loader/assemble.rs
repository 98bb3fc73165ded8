//! Builds the cluster from what the readers collected: the checks that need every file, then the
//! core's own. Each issue that the core finds gets the file and line that defined its subject.

use std::path::PathBuf;

use allot_core::{Cluster, SpecIssue};
use allot_formats::source::{Partitioning, ReadOptions};
use allot_formats::{FileId, LoadError, PartialCluster, limits};
use allot_model::format::{count, printable};
use allot_model::spec::ClusterSpec;

use super::{LoadedCluster, Loader, skipped};
use crate::registry;

/// `preview` sees the spec just before the cluster is built from it.
pub(super) fn cluster(
    mut loader: Loader,
    paths: &[PathBuf],
    options: ReadOptions,
    preview: impl FnOnce(&ClusterSpec),
) -> Result<LoadedCluster, LoadError> {
    let (notes, is_empty) = (skipped::notes(&loader), loader.is_empty());
    let defs = &mut loader.defs;
    if defs.errors.is_empty() && is_empty {
        let location = match paths {
            [only] if only.is_dir() => defs.files.add(only.display().to_string()),
            _ => FileId::ALL,
        };
        let found = "found no nodes, pods, queues or applications.";
        let message = [&[found.into()], &notes[..]].concat().join(" ");
        defs.error_hiding_config(location.whole(), message);
    }

    let partitioning = options.partition_by.clone();
    let mut partial = PartialCluster::take_from(defs, options);
    partial.source.notes = notes;
    partial.check_named_nodes(defs);
    loader.assemble(&mut partial);
    let Loader { mut defs, readers } = loader;
    readers.into_iter().for_each(|mut reader| reader.add_work(&mut partial, &mut defs));
    partial.add_policies(&mut defs);

    let PartialCluster { mut spec, mut others, locations, mut source, has_own_description, .. } =
        partial;
    // Readers add another scheduler's nodes and queues directly, so the limits are checked again.
    let queues_below_root = spec.config.queues.len().saturating_sub(1);
    let within_limit = limits::NODES.check(spec.nodes.len());
    if let Err(refusal) = within_limit.and(limits::QUEUES.check(queues_below_root)) {
        defs.error_hiding_config(FileId::ALL.whole(), refusal);
    }
    // Allot schedules what `preview` sees, and finds no pools where it schedules.
    if partitioning == Partitioning::None {
        spec.config.partition_by = None;
    }
    preview(&spec);
    if partitioning == Partitioning::Pools {
        for spec in others.iter_mut().map(|(_, spec)| spec).chain([&mut spec]) {
            spec.config.pool_labels = registry::pool_labels(spec);
        }
    }
    if !has_own_description {
        source.notes.extend(note_on_missing_input(&spec));
    }

    // If an error hid a queue or partition, the core would report each use of it as a mistake.
    let built = if defs.may_lack_config { Err(Vec::new()) } else { Cluster::build(spec) };
    let built = built.and_then(|cluster| {
        let others =
            others.into_iter().map(|(name, spec)| Cluster::build(spec).map(|built| (name, built)));
        Ok((cluster, others.collect::<Result<_, _>>()?))
    });
    match built {
        Ok((cluster, others)) if defs.errors.is_empty() => {
            for SpecIssue { subject, message } in cluster.warnings() {
                defs.warnings.add(locations.of(&subject), message);
            }
            source.description = match defs.read.as_slice() {
                _ if has_own_description => printable(&source.description),
                [only] => printable(only.rsplit(std::path::is_separator).next().unwrap_or(only)),
                several => count(several.len() as u64, "file"),
            };
            let warnings = defs.warnings.into_diagnostics(&defs.files);
            Ok(LoadedCluster { cluster, source, others, warnings })
        }
        built => {
            for SpecIssue { subject, message } in built.err().unwrap_or_default() {
                defs.errors.add(locations.of(&subject), message);
            }
            Err(defs.into_error())
        }
    }
}

/// A note on why capacity or usage is 0, if the input lacks either nodes or work.
fn note_on_missing_input(spec: &ClusterSpec) -> Option<String> {
    let usage = &spec.figures;
    let lacks_work = spec.apps.is_empty() && usage.nodes.is_empty() && usage.queues.is_empty();
    match (spec.nodes.is_empty() && usage.partitions.is_empty(), lacks_work) {
        (true, _) => Some("The input lists no nodes, so capacity is 0.".into()),
        (false, true) => Some("The input lists no work, so usage is 0.".into()),
        (false, false) => None,
    }
}
