//! `allot run --image`: runs the command as pods, and prints what becomes of them.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::mpsc::channel;

use allot_kube::KubeOptions;
use allot_kube::launcher::{Launch, LaunchEvent, LaunchOptions, LaunchResult};
use rustix::process::Signal;

use super::process_group::signal_exit_status;
use super::signals::{self, TERMINATING};
use super::{RunCommand, RunError};
use crate::prelude::*;

#[derive(Args)]
#[command(next_help_heading = "Kubernetes")]
pub struct PodRunFlags {
    /// Run the command as pods of this image, with your own kubeconfig
    #[arg(long, conflicts_with_all = ["server", "cluster", "lease", "priority", "user"])]
    pub image: Option<String>,
    /// Run on Kubernetes, which --image implies
    #[arg(long, requires = "image")]
    kube: bool,
    /// The kubeconfig [default: kubectl's, else the pod's own account]
    #[arg(long, value_name = "PATH", requires = "image", value_hint = ValueHint::FilePath)]
    kubeconfig: Option<PathBuf>,
    /// A context of the kubeconfig [default: the current one]
    #[arg(long, requires = "image")]
    context: Option<String>,
    /// The pods' namespace [default: the context's]
    #[arg(long, value_name = "NAME", requires = "image")]
    namespace: Option<String>,
    /// The scheduler that the pods name
    #[arg(long, value_name = "NAME", default_value = "allot", requires = "image")]
    scheduler_name: String,
}

enum PodRunEvent {
    Signal(Signal),
    Ended(LaunchResult),
}

pub fn run(run: RunCommand, id: String) -> Result<()> {
    let RunCommand { timeout, grace, quiet, command, request, pods, .. } = run;
    let PodRunFlags { image, kubeconfig, context, namespace, scheduler_name, .. } = pods;
    let options = LaunchOptions {
        kube: KubeOptions { kubeconfig, context },
        namespace,
        scheduler: scheduler_name,
        image: image.unwrap_or_default(),
        command: command.into_iter().map(utf8).collect::<Result<_, _>>()?,
        app: request.application(id, &request.named_resources())?,
        grace,
        timeout,
    };
    let (events, inbox) = channel();
    // Before any pod is made, so that no signal ends this process with one left.
    signals::listen(events.clone(), PodRunEvent::Signal).map_err(RunError::CatchSignals)?;
    let are_several = request.count > 1;
    let on_event = move |event: LaunchEvent| match event {
        LaunchEvent::Note(_) if quiet => {}
        LaunchEvent::Note(sentence) => terminal::note(sentence),
        LaunchEvent::Warning(warning) => terminal::warn(warning),
        // A closed standard output must not stop the pods, or their deletion.
        LaunchEvent::Output(index, line) => _ = print(are_several.then_some(index), &line),
        LaunchEvent::Ended(result) => _ = events.send(PodRunEvent::Ended(result)),
    };
    let launch = Launch::start(options, on_event).map_err(RunError::LaunchPods)?;
    let mut stopped_by = None;
    let result = loop {
        match inbox.recv() {
            Ok(PodRunEvent::Signal(signal)) if TERMINATING.contains(&signal) => {
                stopped_by.get_or_insert(signal_exit_status(signal.as_raw()));
                launch.stop();
            }
            Ok(PodRunEvent::Signal(_)) => {}
            Ok(PodRunEvent::Ended(result)) => break result,
            Err(_) => break LaunchResult::Stopped,
        }
    };
    match result {
        LaunchResult::Finished(0) => Ok(()),
        LaunchResult::Finished(status) => Err(CliError::Exit(status)),
        LaunchResult::Failed(reason) => Err(RunError::PodsFailed { reason }.into()),
        LaunchResult::Stopped => Err(CliError::Exit(stopped_by.unwrap_or(1))),
    }
}

fn utf8(word: OsString) -> Result<String, UsageError> {
    word.into_string()
        .map_err(|word| UsageError::PodCommandNotUtf8(excerpt(&word.to_string_lossy())))
}

/// Writes a line of a pod's log: unchanged, or with `index` as a prefix and a final line break.
fn print(index: Option<usize>, line: &[u8]) -> io::Result<()> {
    let mut out = io::stdout().lock();
    if let Some(index) = index {
        write!(out, "[{index}] ")?;
    }
    out.write_all(line)?;
    if index.is_some() && !line.ends_with(b"\n") {
        out.write_all(b"\n")?;
    }
    out.flush()
}
