//! `allot rmadmin`: a stand-in for `yarn rmadmin`. Success prints nothing; failure has status 255.

use allot_model::admin::Edit;
use allot_sources::yarn::admin::rmadmin::{self, Action, CommandLine};

use crate::prelude::*;

/// The status of Java's `System.exit(-1)`.
const FAILED: u8 = 255;

/// YARN's flags are words with one dash, which clap cannot describe, so it only passes them on.
#[derive(Args)]
#[command(disable_help_flag = true, override_help = rmadmin::help(None))]
pub struct RmadminCommand {
    #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
    words: Vec<String>,
}

impl RmadminCommand {
    pub fn run(self) -> Result<()> {
        let message = match rmadmin::parse(&self.words) {
            Ok(line) => match execute(&line) {
                Ok(()) => return Ok(()),
                Err(error) => format!("{}: {error}", line.name),
            },
            Err(misuse) => misuse.to_string(),
        };
        terminal::print_stderr(message);
        Err(CliError::Exit(FAILED))
    }
}

fn execute(line: &CommandLine) -> Result<()> {
    let connect = || connection::connect(line.server.as_deref(), line.cluster.as_deref());
    if let Some(word) = line.ignored.first() {
        let word = excerpt(word);
        terminal::warn(format_args!("`{word}` and what follows is ignored; quote the whole list"));
    }
    match &line.action {
        Action::Help(text) => terminal::print(text)?,
        Action::Change(request) => {
            let (route, params, body) = request.to_post();
            connect()?.post_as_yarn(route, params, &body)?;
        }
        Action::RefreshQueues => {
            connect()?.edit(&Edit::Reload.into())?.notes.iter().for_each(terminal::note);
        }
    }
    Ok(())
}
