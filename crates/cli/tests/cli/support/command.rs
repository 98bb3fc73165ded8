//! Runs `allot` in the repository's `tests/fixtures`, and captures its output.

use std::process::Command;

use serde_json::Value;

/// A command with the words of `line` as its arguments.
pub fn allot(line: &str) -> Command {
    let mut command = crate::program();
    command.current_dir(format!("{}/tests/fixtures", crate::REPOSITORY));
    command.env_remove("ALLOT_TOKEN").env_remove("ALLOT_ADMIN_TOKEN").env_remove("ALLOT_SERVER");
    command.env_remove("COLUMNS");
    command.args(line.split_whitespace());
    command
}

pub struct RunOutput {
    pub status: i32,
    pub out: String,
    pub err: String,
}

impl RunOutput {
    pub fn of(command: Command, input: &str) -> Self {
        let output = assert_cmd::Command::from_std(command).write_stdin(input).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            status: output.status.code().unwrap(),
            out: text(output.stdout),
            err: text(output.stderr),
        }
    }

    /// The standard output of a run that must have succeeded.
    #[track_caller]
    pub fn done(self) -> String {
        assert_eq!(self.status, 0, "{}", self.err);
        self.out
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.done()).unwrap()
    }

    /// The standard error of a run that must have ended with `status`, and with no answer.
    #[track_caller]
    pub fn failed(self, status: i32) -> String {
        assert_eq!((self.status, self.out.as_str()), (status, ""), "{}", self.err);
        self.err
    }
}

pub fn run(line: &str) -> RunOutput {
    RunOutput::of(allot(line), "")
}

/// As [`run`], with one more argument, which may contain spaces.
pub fn run_with(line: &str, argument: &str) -> RunOutput {
    let mut command = allot(line);
    command.arg(argument);
    RunOutput::of(command, "")
}

/// As [`run`], with `input` on standard input.
pub fn run_on(line: &str, input: &str) -> RunOutput {
    RunOutput::of(allot(line), input)
}

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in:\n{text}");
}
