//! `allot admin config` and `apply`. What the one prints, the other takes.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use allot_model::admin::Edit;
use allot_model::format::printable;
use clap::{Args, ValueHint};

use super::Target;
use super::change::{Change, Form};
use crate::error::Failure;
use crate::input::Input;
use crate::output::json;
use crate::terminal;

#[derive(Args)]
pub struct Show {
    /// Which version [default: the one in force]
    #[arg(value_name = "VERSION")]
    number: Option<u64>,
    /// The file itself, or the API's answer
    #[arg(short = 'o', long = "output", value_name = "FORMAT", default_value = "table")]
    format: Form,
}

impl Show {
    pub fn run(self, target: &Target) -> Result<(), Failure> {
        let configuration = target.connect()?.configuration(self.number)?;
        let text = &configuration.text;
        terminal::answer(|out| {
            Ok(match self.format {
                Form::Json => json(&configuration, out),
                Form::Table if io::stdout().is_terminal() => {
                    text.lines().try_for_each(|line| writeln!(out, "{}", printable(line)))
                }
                Form::Table => out.write_all(text.as_bytes()),
            }?)
        })
    }
}

#[derive(Args)]
pub struct Apply {
    /// An allot.yaml, a capacity-scheduler.xml or a queues.yaml; `-` is standard input
    #[arg(value_hint = ValueHint::FilePath)]
    file: PathBuf,
    #[command(flatten)]
    change: Change,
}

impl Apply {
    pub fn run(self, target: &Target) -> Result<(), Failure> {
        let input = Input::open(&self.file)?;
        let file = input.upload();
        let text = str::from_utf8(file.bytes)
            .map_err(|cause| Failure::Input(format!("{} is not text: {cause}", file.name)))?;
        self.change.make(Edit::Apply { name: file.name.into(), text: text.into() }, target)
    }
}
