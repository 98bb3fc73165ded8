//! Output that nobody reads, and text that a terminal would act on.

use std::io;

use crate::support::{allot, assert_contains, run, run_on, run_with};

#[apply(cli_test!)]
fn a_closed_pipe_ends_a_command_quietly() {
    for line in [
        "nodes --file cluster.yaml",
        "nodes --demo -o json",
        "queues --demo -o csv",
        "check cluster.yaml",
        "completions bash",
        "--help",
    ] {
        let (_, closed) = io::pipe().unwrap();
        let output = allot(line).stdout(closed).output().unwrap();
        let error = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{line}: {error}");
        assert!(error.lines().all(|line| line.starts_with("note: ")), "{line}: {error}");
    }
}

#[apply(cli_test!)]
fn a_closed_standard_error_leaves_the_status_as_it_is() {
    let (_, closed) = io::pipe().unwrap();
    assert_eq!(allot("nodes").stderr(closed).status().unwrap().code(), Some(2));
}

#[cfg(target_os = "linux")]
#[apply(cli_test!)]
fn a_full_disk_is_a_failure() {
    let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
    let output = allot("nodes --file cluster.yaml").stdout(full).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(output.stderr.starts_with(b"error: cannot write the output"));
}

#[track_caller]
fn assert_inert(text: &str) {
    let acts = |c: char| (c.is_control() && c != '\n') || c == '\u{202e}';
    assert!(!text.contains(acts) && !text.contains("\nforged"), "{text:?}");
}

#[apply(cli_test!)]
fn names_and_labels_stay_text() {
    for command in ["nodes -L k", "labels", "labels k", "queues", "apps", "partitions"] {
        for format in ["table", "csv"] {
            let run = run(&format!("{command} --file hostile.yaml --partition-by k -o {format}"));
            assert_inert(&run.err);
            assert_inert(&run.done());
        }
    }
    assert_contains(&run("nodes --file hostile.yaml").done(), "\n=n\\u{1b}[2J ");
    assert_contains(&run("nodes --file hostile.yaml -o csv").done(), "\n'=n\\u{1b}[2J,");
}

#[apply(cli_test!)]
fn explanations_stay_text() {
    for (line, last) in [
        ("why", "--limit=9"),
        ("why", "+a\u{1b}]0;x\u{7}"),
        ("fit --queue q --request cpu=1 --count 3 --user", "u\u{1b}[2J\nforged"),
        ("whatif --change", "drain k"),
        ("whatif --change", "label k with k=\u{1b}[2J\nforged"),
    ] {
        let (command, flags) = line.split_once(' ').unwrap_or((line, ""));
        for format in ["table", "csv"] {
            let line = format!("{command} --file hostile.yaml -o {format} {flags}");
            assert_inert(&run_with(&line, last).done());
        }
    }
}

#[apply(cli_test!)]
fn errors_that_quote_the_user_stay_text() {
    for (line, status) in [
        ("", 2),
        ("nodes --demo -l", 2),
        ("nodes --demo --sort", 2),
        ("nodes --file cluster.yaml --partition", 1),
        ("check", 1),
    ] {
        assert_inert(&run_with(line, "x\u{1b}[2J\r\u{9b}\u{202e}").failed(status));
    }
    assert_inert(&run_on("check -", r#"nodes: [{"\e[2J\nforged": 1}]"#).failed(1));
}
