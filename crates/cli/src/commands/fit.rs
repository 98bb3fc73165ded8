//! `allot fit`: the answer of `why`, for work that has not been submitted.

use std::path::PathBuf;

use allot_model::change::WhatIfChange;
use allot_model::submission::{ASSUMED_USER_TAG, GROUPS_TAG, WorkOverrides};
use allot_server::Csv;
use allot_service::fit_and_what_if::{Upload, join_manifests};

use crate::input::InputFile;
use crate::output::text::flag;
use crate::output::{OutputFormat, explanation};
use crate::prelude::*;
use crate::request::RequestFlags;

/// The ids of the request flags that conflict with `--manifest`.
const REQUEST_FLAGS: [&str; 9] = [
    "amounts",
    "count",
    "gang",
    "within",
    "partition",
    "selector",
    "prefer",
    "tolerate",
    "priority",
];

const USAGE: &str = "allot fit [OPTIONS] <--request <NAME=AMOUNT>|--manifest <FILE>...>";

#[derive(Args)]
#[command(override_usage = USAGE)]
#[command(mut_arg("amounts", |arg| arg.required(false).required_unless_present("manifest")))]
pub struct FitCommand {
    /// Workloads to try together, such as Helm's output, or an application of allot.yaml; `-` is standard input
    #[arg(long, value_name = "FILE", num_args = 1.., conflicts_with_all = REQUEST_FLAGS, value_hint = ValueHint::FilePath)]
    manifest: Vec<PathBuf>,
    /// Try it after this change to the cluster, as `allot whatif` takes it; may be repeated
    #[arg(long = "change", value_name = "TEXT")]
    changes: Vec<WhatIfChange>,
    /// A group of the user, for ACLs and group limits; give all of them, or '' for none
    #[arg(long = "group", value_name = "NAME", value_delimiter = ',', help_heading = "Request")]
    groups: Vec<String>,
    /// Text for people, or exact figures for programs
    #[arg(short = 'o', long = "output", value_name = "FORMAT", default_value = "table")]
    format: OutputFormat,
    #[command(flatten)]
    request: RequestFlags,
    #[command(flatten)]
    source: SourceArgs,
}

impl FitCommand {
    pub fn run(self) -> Result<()> {
        let Self { manifest, changes, groups, format, request, source } = self;
        if manifest.iter().filter(|path| path.as_os_str() == "-").count() > 1 {
            return Err(UsageError::StdinTwice.into());
        }
        let files = manifest.iter().map(|path| InputFile::read(path, &source));
        let files: Vec<_> = files.collect::<Result<_>>()?;
        let (source_flags, cluster) = (source.flags(), source.reader("fit")?);
        let given = WorkOverrides {
            queue: request.queue.clone(),
            user: request.user.clone(),
            groups: (!groups.is_empty()).then(|| groups.join(",")),
        };
        let answer = match files.as_slice() {
            [] => {
                let mut app = request.application("fit".into(), &cluster.capacity()?)?;
                if request.user.is_none() {
                    app.tags.insert(ASSUMED_USER_TAG.into(), "true".into());
                }
                app.tags.extend(given.groups.map(|groups| (GROUPS_TAG.into(), groups)));
                cluster.fit(&app, &changes)?
            }
            [file] => cluster.fit_file(file.upload(), &given, &changes)?,
            several => {
                let bytes = &join_manifests(several.iter().map(InputFile::upload));
                let all = Upload { name: "the manifests", bytes };
                cluster.fit_file(all, &given, &changes)?
            }
        };
        let command_for = |suggestion: &Suggestion| {
            let work = match manifest.as_slice() {
                [] => Some(request.with_suggestion(suggestion).flags()),
                // The suggestion changes the work itself, so offer flags in place of the manifest.
                _ if suggestion.changes.is_empty() => RequestFlags::from_explanation(&answer, None)
                    .map(|mut flags| {
                        flags.user.clone_from(&request.user);
                        flags.with_suggestion(suggestion).flags()
                    }),
                paths => {
                    let manifests = paths.iter().map(|path| flag("--manifest", path.display()));
                    let queue = request.queue.iter().map(|queue| flag("--queue", queue));
                    let user = request.user.iter().map(|user| flag("--user", user));
                    Some(manifests.chain(queue).chain(user).collect())
                }
            };
            let Some(work) = work else { return Vec::new() };
            let all = changes.iter().map(ToString::to_string).chain(suggestion.changes.clone());
            let change_flags = all.map(|change| flag("--change", change)).collect();
            let group_flags = groups.iter().map(|group| flag("--group", group)).collect();
            [vec!["allot fit".into()], work, group_flags, change_flags, source_flags.clone()]
                .concat()
        };
        format.print(&answer, Csv::explanation, |answer, out| {
            explanation::write(answer, command_for, out)
        })
    }
}
