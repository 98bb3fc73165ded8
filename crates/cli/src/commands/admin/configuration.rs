//! `allot admin config`, and `allot admin apply`, which accepts what the first prints.

use std::io::IsTerminal;
use std::path::PathBuf;

use allot_model::admin::Edit;

use super::{ChangeFlags, ReplyFormat, ServerFlags};
use crate::input::InputFile;
use crate::prelude::*;

#[derive(Args)]
pub struct ConfigCommand {
    /// Which version [default: the one in force]
    #[arg(value_name = "VERSION")]
    number: Option<u64>,
    /// The file itself, or the API's answer
    #[arg(short = 'o', long = "output", value_name = "FORMAT", default_value = "table")]
    format: ReplyFormat,
}

impl ConfigCommand {
    pub fn run(self, server: &ServerFlags) -> Result<()> {
        let configuration = server.connect()?.configuration(self.number)?;
        self.format.print(&configuration, |Configuration { text, .. }, out| {
            if io::stdout().is_terminal() {
                text.lines().try_for_each(|line| writeln!(out, "{}", printable(line)))
            } else {
                out.write_all(text.as_bytes())
            }
        })
    }
}

#[derive(Args)]
pub struct ApplyCommand {
    /// An allot.yaml, a capacity-scheduler.xml or a queues.yaml; `-` is standard input
    #[arg(value_hint = ValueHint::FilePath)]
    file: PathBuf,
    #[command(flatten)]
    change: ChangeFlags,
}

impl ApplyCommand {
    pub fn run(self, server: &ServerFlags) -> Result<()> {
        let input = InputFile::open(&self.file)?;
        let file = input.upload();
        let text = str::from_utf8(file.bytes)
            .map_err(|cause| CliError::InputNotText { name: file.name.into(), cause })?;
        self.change.apply(Edit::Apply { name: file.name.into(), text: text.into() }, server)
    }
}
