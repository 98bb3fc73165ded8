//! Every way in which a command can fail, with its message and its exit status.

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;

use allot_client::Error;
use allot_model::query::QueryError;
use allot_server::questions::Unanswered;
use allot_server::{OpenError, StartError};
use allot_sources::files::LoadError;
use allot_sources::live::SourceError;

use crate::terminal;

#[derive(Debug, thiserror::Error)]
pub enum CliError {
    #[error("{0}")]
    Arguments(clap::Error),
    #[error("{0}")]
    Usage(String),
    #[error(transparent)]
    Query(#[from] QueryError),
    #[error("the input has the problems above, so none of it was used")]
    Files(#[from] LoadError),
    /// A file that comes with a question cannot be used.
    #[error("{0}")]
    InputFile(String),
    #[error("cannot read cluster `{name}`: {cause}")]
    Source { name: String, cause: SourceError },
    #[error("cannot write {}: {cause}", .path.display())]
    Save { path: PathBuf, cause: io::Error },
    #[error("cannot make the demo: {0}")]
    Demo(String),
    #[error("cannot schedule the files: {0}")]
    Schedule(String),
    #[error(transparent)]
    Store(#[from] OpenError),
    #[error("cannot schedule cluster `{name}`: {cause}")]
    Opening { name: String, cause: StartError },
    #[error("cannot listen on {address}: {}", listen_cause(.cause))]
    Listen { address: SocketAddr, cause: io::Error },
    #[error("cannot serve: {0}")]
    Serve(io::Error),
    #[error("{0}{advice}", advice = token_advice(.0))]
    Server(#[from] Error),
    #[error("{0}")]
    Run(String),
    #[error("cannot run `{program}`: {cause}")]
    Start { program: String, cause: io::Error },
    /// A command that was run has failed, and has said why itself.
    #[error("exit status {0}")]
    Exit(u8),
    #[error("cannot write the output: {0}")]
    Output(#[from] io::Error),
}

impl From<Unanswered> for CliError {
    fn from(error: Unanswered) -> Self {
        match error {
            Unanswered::Query(error) => error.into(),
            Unanswered::File(faults) => Self::InputFile(faults),
        }
    }
}

impl CliError {
    pub fn reading_source(name: &str, cause: SourceError) -> Self {
        Self::Source { name: name.into(), cause }
    }

    /// Tells the user, and gives the exit status.
    pub fn report(self) -> ExitCode {
        match &self {
            // The reader has all that it wants, as `head` does.
            Self::Output(error) if error.kind() == io::ErrorKind::BrokenPipe => {
                return ExitCode::SUCCESS;
            }
            Self::Exit(status) => return ExitCode::from(*status),
            Self::Arguments(error) => {
                terminal::print_stderr(redact_url_credentials(&error.to_string()))
            }
            Self::Files(error) => {
                terminal::print_stderr(redact_url_credentials(&format!("{error}\nerror: {self}")))
            }
            _ => terminal::print_stderr(format_args!("error: {self}")),
        }
        match self {
            Self::Arguments(_) | Self::Usage(_) | Self::Query(QueryError::BadParameter { .. }) => {
                ExitCode::from(2)
            }
            Self::Server(Error::Invalid(_) | Error::Problem { status: 400, .. }) => {
                ExitCode::from(2)
            }
            // As a shell has them.
            Self::Start { cause, .. } if cause.kind() == io::ErrorKind::NotFound => {
                ExitCode::from(127)
            }
            Self::Start { .. } => ExitCode::from(126),
            _ => ExitCode::FAILURE,
        }
    }
}

/// `text` without the `user:password@` of any URL, which is quoted if it follows the wrong flag.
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
    match error.status() {
        Some(401) => {
            "\n\nSet ALLOT_TOKEN to a token of yours, the server's ALLOT_ADMIN_TOKEN, or the one that it printed."
        }
        _ => "",
    }
}

fn listen_cause(error: &io::Error) -> String {
    match error.kind() {
        io::ErrorKind::AddrInUse => {
            "the port is in use; choose another with --listen, where port 0 is any free one".into()
        }
        _ => error.to_string(),
    }
}
