//! Finding the API server and the credentials for it, as `kubectl` does.
//!
//! The libraries' errors may quote a kubeconfig, so only those known to be safe are passed on.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::time::Duration;

use allot_formats::source::SourceError;
use allot_model::format::excerpt;
use kube::Config;
use kube::config::{KubeConfigOptions, Kubeconfig, KubeconfigError};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// The most contexts that a message lists.
const MAX_LISTED_CONTEXTS: usize = 10;

/// Which cluster to read, and as whom.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct KubeOptions {
    /// The kubeconfig. Without one: `KUBECONFIG`, `~/.kube/config`, then the pod's own account.
    pub kubeconfig: Option<PathBuf>,
    /// One of its contexts, in place of the current one.
    pub context: Option<String>,
}

/// Loads the configuration, and pins its context in `options`, so that loading it again for new
/// credentials never leads to another cluster.
pub(super) async fn load(options: &mut KubeOptions) -> Result<Config, SourceError> {
    let file = options.kubeconfig.as_ref().map_or_else(Kubeconfig::read, Kubeconfig::read_from);
    let mut config = match file {
        Ok(file) => in_context(file, options).await?,
        Err(error) if is_absent(&error) && *options == KubeOptions::default() => {
            Config::incluster().map_err(|_| {
                SourceError::new(
                    "there is no kubeconfig at KUBECONFIG or ~/.kube/config, and this is no pod \
                     with a service account; name one with --kubeconfig",
                )
            })?
        }
        Err(error) => return Err(explain(error)),
    };
    config.connect_timeout = Some(CONNECT_TIMEOUT);
    // Retries within the client would hide a failure from the page.
    config.default_retry = false;
    Ok(config)
}

fn is_absent(error: &KubeconfigError) -> bool {
    match error {
        KubeconfigError::ReadConfig(cause, _) => cause.kind() == ErrorKind::NotFound,
        other => matches!(other, KubeconfigError::FindPath),
    }
}

async fn in_context(file: Kubeconfig, options: &mut KubeOptions) -> Result<Config, SourceError> {
    let known = || file.contexts.iter().map(|context| context.name.as_str());
    let choices = || {
        let more = known().nth(MAX_LISTED_CONTEXTS).map(|_| "and more".to_owned());
        let names = known().take(MAX_LISTED_CONTEXTS).map(|name| format!("`{}`", excerpt(name)));
        match names.chain(more).collect::<Vec<_>>().as_slice() {
            [] => "it has no contexts".to_owned(),
            names => format!("choose one with --context: {}", names.join(", ")),
        }
    };
    let context = options.context.clone().or_else(|| file.current_context.clone());
    let Some(context) = context.filter(|name| !name.is_empty()) else {
        let message = format!("the kubeconfig has no current context; {}", choices());
        return Err(SourceError::new(message));
    };
    if !known().any(|name| name == context) {
        let name = excerpt(&context);
        let message = format!("the kubeconfig has no context `{name}`; {}", choices());
        return Err(SourceError::new(message));
    }
    options.context = Some(context);
    let chosen = KubeConfigOptions { context: options.context.clone(), ..Default::default() };
    Config::from_custom_kubeconfig(file, &chosen).await.map_err(explain)
}

fn explain(error: KubeconfigError) -> SourceError {
    SourceError::new(match error {
        KubeconfigError::ReadConfig(cause, path) => {
            format!("cannot read the kubeconfig {}: {cause}", path.display())
        }
        KubeconfigError::Parse(cause) => {
            let line = cause.location().map(|place| format!(" at line {}", place.line()));
            format!("the kubeconfig is malformed{}", line.unwrap_or_default())
        }
        other => format!("the kubeconfig cannot be used: {other}"),
    })
}

/// Whether Kubernetes takes `name` as that of a `what`.
pub fn check_name(what: &str, name: Option<&str>) -> Result<(), SourceError> {
    let end = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let part = |part: &str| {
        part.starts_with(end) && part.ends_with(end) && part.chars().all(|c| end(c) || c == '-')
    };
    match name {
        Some(name) if name.len() > 253 || !name.split('.').all(part) => {
            Err(SourceError::new(format!(
                "`{}` cannot name a {what}: use lower-case letters, digits and `-`, with a letter \
                 or digit at both ends",
                excerpt(name)
            )))
        }
        _ => Ok(()),
    }
}
