//! Finds the API server and the credentials for it, as `kubectl` does.
//!
//! Library errors may quote a kubeconfig, so only those known to be safe are passed on.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::time::Duration;

use allot_model::format::excerpt;
use kube::Config;
use kube::config::{KubeConfigOptions, Kubeconfig, KubeconfigError};

use super::error::StartError;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_LISTED_CONTEXTS: usize = 10;

/// Which cluster to read, and as whom.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct KubeOptions {
    /// The kubeconfig's path. The default is `KUBECONFIG`, then `~/.kube/config`, then the service
    /// account of the pod that Allot runs in.
    pub kubeconfig: Option<PathBuf>,
    /// A context of the kubeconfig, in place of its current one.
    pub context: Option<String>,
}

/// Why the kubeconfig cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ConfigError {
    #[error(
        "there is no kubeconfig at KUBECONFIG or ~/.kube/config, and this is no pod with a service \
         account; name one with --kubeconfig"
    )]
    NotFound,
    #[error("cannot read the kubeconfig {}: {cause}", path.display())]
    Read { path: PathBuf, cause: String },
    #[error("the kubeconfig is malformed{}", line.map(|line| format!(" at line {line}")).unwrap_or_default())]
    Parse { line: Option<u64> },
    #[error("the kubeconfig has no current context; {}", choices(known))]
    NoCurrentContext { known: Vec<String> },
    #[error("the kubeconfig has no context `{}`; {}", excerpt(name), choices(known))]
    UnknownContext { name: String, known: Vec<String> },
    #[error("the kubeconfig's certificates cannot be used for TLS: {cause}")]
    Certificates { cause: String },
    #[error("the kubeconfig cannot be used: {cause}")]
    Load { cause: String },
}

impl From<KubeconfigError> for ConfigError {
    fn from(error: KubeconfigError) -> Self {
        match error {
            KubeconfigError::ReadConfig(cause, path) => {
                Self::Read { path, cause: cause.to_string() }
            }
            KubeconfigError::Parse(cause) => {
                Self::Parse { line: cause.location().map(|place| place.line()) }
            }
            other => Self::Load { cause: other.to_string() },
        }
    }
}

fn choices(contexts: &[String]) -> String {
    if contexts.is_empty() {
        return "it has no contexts".into();
    }
    let names =
        contexts.iter().take(MAX_LISTED_CONTEXTS).map(|name| format!("`{}`", excerpt(name)));
    let more = if contexts.len() > MAX_LISTED_CONTEXTS { ", and more" } else { "" };
    format!("choose one with --context: {}{more}", names.collect::<Vec<_>>().join(", "))
}

/// Loads the configuration, and pins its context in `options`, so that loading it again for new
/// credentials never leads to another cluster.
pub(super) async fn load(options: &mut KubeOptions) -> Result<Config, ConfigError> {
    let file = options.kubeconfig.as_ref().map_or_else(read_default, Kubeconfig::read_from);
    let mut config = match file {
        Ok(file) => in_context(file, options).await?,
        Err(error) if is_absent(&error) && *options == KubeOptions::default() => {
            Config::incluster().map_err(|_| ConfigError::NotFound)?
        }
        Err(error) => return Err(error.into()),
    };
    config.connect_timeout = Some(CONNECT_TIMEOUT);
    // Retries inside the kube client would hide a failure from the console.
    config.default_retry = false;
    Ok(config)
}

/// Merges the files that `KUBECONFIG` lists and that exist; without it, reads `~/.kube/config`.
fn read_default() -> Result<Kubeconfig, KubeconfigError> {
    let Some(list) = std::env::var_os("KUBECONFIG").filter(|list| !list.is_empty()) else {
        return Kubeconfig::read();
    };
    let files = std::env::split_paths(&list).map(Kubeconfig::read_from);
    let found = files.filter(|file| !file.as_ref().is_err_and(is_absent));
    found.reduce(|first, next| first?.merge(next?)).unwrap_or(Err(KubeconfigError::FindPath))
}

fn is_absent(error: &KubeconfigError) -> bool {
    match error {
        KubeconfigError::ReadConfig(cause, _) => cause.kind() == ErrorKind::NotFound,
        other => matches!(other, KubeconfigError::FindPath),
    }
}

async fn in_context(file: Kubeconfig, options: &mut KubeOptions) -> Result<Config, ConfigError> {
    let known: Vec<_> = file.contexts.iter().map(|context| context.name.clone()).collect();
    let context = options.context.clone().or_else(|| file.current_context.clone());
    let Some(context) = context.filter(|name| !name.is_empty()) else {
        return Err(ConfigError::NoCurrentContext { known });
    };
    if !known.contains(&context) {
        return Err(ConfigError::UnknownContext { name: context, known });
    }
    options.context = Some(context);
    let chosen = KubeConfigOptions { context: options.context.clone(), ..Default::default() };
    Ok(Config::from_custom_kubeconfig(file, &chosen).await?)
}

/// Checks that `name`, if there is one, is a valid name for an object (a DNS subdomain).
pub fn check_name(kind: &'static str, name: Option<&str>) -> Result<(), StartError> {
    let end = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let part = |part: &str| {
        part.starts_with(end) && part.ends_with(end) && part.chars().all(|c| end(c) || c == '-')
    };
    match name {
        Some(name) if name.len() > 253 || !name.split('.').all(part) => {
            Err(StartError::InvalidName { kind, name: name.into() })
        }
        _ => Ok(()),
    }
}
