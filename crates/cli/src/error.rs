//! The errors of the commands, with their messages and exit statuses.

use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;
use std::str::Utf8Error;

use allot_client::Error;
use allot_core::{SpecIssue, join_messages};
use allot_formats::diagnostic::LoadError;
use allot_formats::source::SourceError;
use allot_model::ResourceName;
use allot_model::query::QueryError;
use allot_service::fit_and_what_if::TrialInputError;
use allot_service::tokens::MalformedToken;
use allot_service::{OpenError, StartError, StoreError};

use crate::commands::NodeArgsError;
#[cfg(unix)]
use crate::commands::RunError;
use crate::connection::{ADMIN_TOKEN_VAR, SERVER_VAR};
use crate::source::SourceFlagError;
use crate::terminal;

const TOKEN_ADVICE: &str = "\n\nSet ALLOT_TOKEN to a token of yours, the server's ALLOT_ADMIN_TOKEN, or the one that it printed.";
const PORT_IN_USE: &str =
    "the port is in use; choose another with --listen, where port 0 is any free one";

pub type Result<T, E = CliError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum CliError {
    #[error("{0}")]
    Arguments(clap::Error),
    #[error(transparent)]
    Usage(#[from] UsageError),
    #[error(transparent)]
    SourceFlags(#[from] SourceFlagError),
    #[error(transparent)]
    NodeArgs(#[from] NodeArgsError),
    #[error(transparent)]
    Query(#[from] QueryError),
    #[error("the input has the problems above, so none of it was used")]
    Files(#[from] LoadError),
    #[error("cannot read {name}: {cause}")]
    ReadInput { name: String, cause: io::Error },
    #[error("{name} is not text: {cause}")]
    InputNotText { name: String, cause: Utf8Error },
    /// The file given to `fit` or `whatif` has mistakes.
    #[error(transparent)]
    Trial(TrialInputError),
    #[error("cannot back up {}: {cause}", .folder.display())]
    Backup { folder: PathBuf, cause: StoreError },
    #[error("cannot read cluster `{name}`: {cause}")]
    Source { name: String, cause: SourceError },
    #[error("cannot write {}: {cause}", .path.display())]
    Save { path: PathBuf, cause: io::Error },
    #[error("cannot make the demo: {}", join_messages(.0))]
    Demo(Vec<SpecIssue>),
    #[error("cannot schedule the files: {}", join_messages(.0))]
    ScheduleFiles(Vec<SpecIssue>),
    #[error(transparent)]
    Store(#[from] OpenError),
    #[error("cannot schedule cluster `{name}`: {cause}")]
    ScheduleCluster { name: String, cause: StartError },
    #[error("cannot listen on {address}: {}", listen_cause(.cause))]
    Listen { address: SocketAddr, cause: io::Error },
    #[error("cannot serve: {0}")]
    Serve(io::Error),
    #[error("{0}{advice}", advice = token_advice(.0))]
    Server(#[from] Error),
    #[cfg(unix)]
    #[error(transparent)]
    Run(#[from] RunError),
    /// Only sets the exit status: the failure has already been reported.
    #[error("exit status {0}")]
    Exit(u8),
    #[error("cannot write the output: {0}")]
    Output(#[from] io::Error),
}

/// Arguments that clap accepts but that cannot be used as they are. The exit status is 2.
#[derive(Debug, thiserror::Error)]
pub enum UsageError {
    #[error("name the server with --server URL, or in {SERVER_VAR}")]
    NoServer,
    #[error("only one flag can read standard input")]
    StdinTwice,
    #[error("--request names `{0}` twice")]
    ResourceTwice(ResourceName),
    #[error(
        "other machines can reach {0}, so say who may read the cluster: \
         add `--read signed-in`, or `--read anyone`"
    )]
    NoReadPolicy(SocketAddr),
    #[error("--proxy-role names a group, so it needs --proxy-groups-header")]
    NoGroupsHeader,
    #[error("{ADMIN_TOKEN_VAR}: {0}")]
    AdminToken(MalformedToken),
    #[error("give --server or --data, not both")]
    BackupFromServerAndData,
    #[error("one version has no CSV; use -o json")]
    VersionAsCsv,
    #[cfg(unix)]
    #[error("a pod's command must be UTF-8, and `{0}` is not")]
    PodCommandNotUtf8(String),
}

impl From<TrialInputError> for CliError {
    fn from(error: TrialInputError) -> Self {
        match error {
            TrialInputError::Query(error) => error.into(),
            in_file => Self::Trial(in_file),
        }
    }
}

impl CliError {
    pub fn reading_source(name: &str, cause: SourceError) -> Self {
        Self::Source { name: name.into(), cause }
    }

    /// Prints the error to standard error, and gives the exit status.
    pub fn report(self) -> ExitCode {
        let message = match &self {
            // The pipe's reader, such as `head`, has all that it wants.
            Self::Output(error) if error.kind() == ErrorKind::BrokenPipe => {
                return ExitCode::SUCCESS;
            }
            Self::Exit(status) => return ExitCode::from(*status),
            Self::Arguments(error) => redact_url_credentials(&error.to_string()),
            Self::Files(error) => redact_url_credentials(&format!("{error}\nerror: {self}")),
            _ => format!("error: {self}"),
        };
        terminal::print_stderr(message);
        ExitCode::from(match self {
            Self::Arguments(_) | Self::Usage(_) | Self::SourceFlags(_) | Self::NodeArgs(_) => 2,
            Self::Query(QueryError::BadParameter { .. }) => 2,
            Self::Server(Error::Invalid(_) | Error::Problem { status: 400, .. }) => 2,
            // A shell's statuses for "not found" and "cannot execute".
            #[cfg(unix)]
            Self::Run(RunError::Spawn { cause, .. }) if cause.kind() == ErrorKind::NotFound => 127,
            #[cfg(unix)]
            Self::Run(RunError::Spawn { .. }) => 126,
            _ => 1,
        })
    }
}

/// Removes `user:password@` from each URL in `text`. clap and the loader quote a URL that follows
/// the wrong flag.
fn redact_url_credentials(text: &str) -> String {
    let word = |word: &str| match (word.split_once("://"), word.rsplit_once('@')) {
        (Some((scheme, _)), Some((login, host))) if login.len() > scheme.len() => {
            format!("{scheme}://{host}")
        }
        _ => word.into(),
    };
    text.split_inclusive(char::is_whitespace).map(word).collect()
}

fn token_advice(error: &Error) -> &'static str {
    if error.status() == Some(401) { TOKEN_ADVICE } else { "" }
}

fn listen_cause(error: &io::Error) -> String {
    if error.kind() == ErrorKind::AddrInUse { PORT_IN_USE.into() } else { error.to_string() }
}
