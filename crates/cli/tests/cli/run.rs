//! `allot run`, with real commands and signals. A test waits for what it expects, never for a time.

use std::io::{self, BufRead, BufReader, Read};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::{Child, ChildStderr, ChildStdout, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use allot_model::ResourceName;
use allot_model::body::{Application, TaskRequest};
use allot_model::query::Paging;
use allot_model::report::{AppRow, AppState};
use rustix::process::{Pid, Signal, kill_process};

use crate::support::api::ApiExt;
use crate::support::{RunOutput, Server, TOKEN, allot, assert_contains};

const GPU: &str = "--request gpu=1 -l gpu=t4";

/// Runs `script` as the application `job`.
fn command(url: &str, flags: &str, script: &str) -> Command {
    let mut command = allot(&format!("run --server {url} --id job --queue guest {flags} -- sh -c"));
    command.arg(script).env("ALLOT_TOKEN", TOKEN);
    command
}

fn job(server: &Server) -> AppRow {
    server.client().app("job", Paging::first(0)).unwrap().app
}

#[track_caller]
fn assert_released(server: &Server, state: AppState) {
    let app = job(server);
    assert_eq!((app.state, app.running, app.pending), (state, 0, 0));
}

struct RunProcess {
    process: Child,
    out: BufReader<ChildStdout>,
    err: BufReader<ChildStderr>,
}

impl RunProcess {
    fn start(url: &str, flags: &str, script: &str) -> Self {
        let mut command = command(url, flags, script);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut process = command.spawn().unwrap();
        let (out, err) = (process.stdout.take().unwrap(), process.stderr.take().unwrap());
        Self { process, out: BufReader::new(out), err: BufReader::new(err) }
    }

    fn line(&mut self) -> String {
        (&mut self.out).lines().next().unwrap().unwrap()
    }

    /// The next line of standard error that has `part`.
    #[track_caller]
    fn wait_for_stderr(&mut self, part: &str) -> String {
        let mut passed = Vec::new();
        for line in (&mut self.err).lines().map(Result::unwrap) {
            if line.contains(part) {
                return line;
            }
            passed.push(line);
        }
        panic!("`{part}` is not in {passed:#?}");
    }

    fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.process), signal).unwrap();
    }

    /// The run's status and remaining output. It waits for every process that the run started.
    fn end(&mut self) -> (Option<i32>, String) {
        let mut rest = String::new();
        self.out.read_to_string(&mut rest).unwrap();
        (self.process.wait().unwrap().code(), rest)
    }
}

impl Drop for RunProcess {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}

/// Takes the only GPU for the queue that is guaranteed it.
fn take_the_gpu(server: &Server) {
    let (resources, selector) =
        ([(ResourceName::gpu(), "1".into())].into(), "gpu".parse().unwrap());
    let tasks = vec![TaskRequest { resources, selector, ..TaskRequest::default() }];
    let queue = "root.owner".parse().ok();
    let app = Application { id: "urgent".into(), queue, tasks, ..Application::default() };
    server.client().submit(&app).unwrap();
}

#[apply(cli_test!)]
fn each_task_of_a_gang_runs_once_and_knows_its_place_but_not_the_token() {
    let server = Server::scheduling();
    let script =
        "echo $ALLOT_TASK_INDEX/$ALLOT_TASK_COUNT $ALLOT_APP $ALLOT_NODES $ALLOT_NODE$ALLOT_TOKEN";
    let out = RunOutput::of(command(&server.url(), "--request cpu=4 --count 2 --gang", script), "")
        .done();
    let mut lines: Vec<_> = out.lines().collect();
    lines.sort();
    let either =
        [["0/2 job c1,c2 c1", "1/2 job c1,c2 c2"], ["0/2 job c2,c1 c2", "1/2 job c2,c1 c1"]];
    assert!(either.iter().any(|expected| lines == expected), "{out}");
    assert_released(&server, AppState::Finished);
}

#[apply(cli_test!)]
fn tasks_that_do_not_fit_together_take_turns_and_the_first_failure_is_the_status() {
    let server = Server::scheduling();
    let script = "echo $ALLOT_TASK_INDEX $ALLOT_NODE; exit $((ALLOT_TASK_INDEX * 7))";
    let run = RunOutput::of(command(&server.url(), &format!("{GPU} --count 3"), script), "");
    assert_eq!((run.status, run.out.as_str()), (7, "0 g1\n1 g1\n2 g1\n"), "{}", run.err);
    assert_contains(&run.err, "task 2 on g1 ended with status 14");
    assert_released(&server, AppState::Failed);
}

#[apply(cli_test!)]
fn a_single_command_has_the_input_and_leaves_nothing_behind() {
    let server = Server::scheduling();
    let run =
        RunOutput::of(command(&server.url(), "--request cpu=1 -q", "sleep 600 & cat"), "hello");
    assert_eq!((run.status, run.out.as_str(), run.err.as_str()), (0, "hello", ""));
}

#[apply(cli_test!)]
fn what_cannot_start_says_why_and_holds_nothing() {
    let server = Server::scheduling();
    let fail =
        |flags, status| RunOutput::of(command(&server.url(), flags, "echo"), "").failed(status);
    assert_contains(&fail("--request cpu", 2), "is not like cpu=4");
    assert_contains(&fail("--request cpu=4 --count 5 --gang", 1), "root.guest");
    let error = fail("--request cpu=1 -l zone=z --timeout 1s", 1);
    assert_contains(&error, "note: Waiting for 1 task: ");
    assert_contains(&error, "error: gave up after waiting 1");
    assert_released(&server, AppState::Failed);

    let mut missing =
        allot(&format!("run --server {} --queue guest {GPU} -- ./none", server.url()));
    assert_contains(
        &RunOutput::of(allot(&format!("run --server {} {GPU} -- true", server.url())), "")
            .failed(1),
        "ALLOT_TOKEN",
    );
    missing.env("ALLOT_TOKEN", TOKEN);
    assert_contains(&RunOutput::of(missing, "").failed(127), "cannot run `./none`");
    assert_eq!(server.client().node("g1", Paging::first(0)).unwrap().node.tasks, 0);
}

#[apply(cli_test!)]
fn a_preempted_command_is_stopped_whole_and_run_again() {
    let server = Server::scheduling();
    // The first attempt notes the signal but does not end, and has a child that ignores it.
    let script = "test $ALLOT_ATTEMPT = 2 && { echo again; exit; }; trap 'echo told' TERM
        (trap '' TERM; echo first; sleep 600) & wait; wait";
    let mut run = RunProcess::start(&server.url(), &format!("{GPU} --grace 2s"), script);
    assert_eq!(run.line(), "first");
    take_the_gpu(&server);
    assert_contains(&run.wait_for_stderr("Stopping task 0 on g1"), "urgent");
    assert_eq!(run.line(), "told");
    server.client().finish("urgent", false).unwrap();
    assert_eq!(run.end(), (Some(0), "again\n".into()));
    assert_eq!(job(&server).preempted, 1);
    assert_released(&server, AppState::Finished);
}

#[apply(cli_test!)]
fn signals_reach_the_command_and_its_status_comes_back() {
    let server = Server::scheduling();
    let script =
        "trap 'echo saved' USR1; trap 'exit 9' TERM; echo up; while :; do sleep 0.05; done";
    let mut run = RunProcess::start(&server.url(), GPU, script);
    assert_eq!(run.line(), "up");
    run.signal(Signal::USR1);
    assert_eq!(run.line(), "saved");
    run.signal(Signal::TERM);
    assert_eq!(run.end().0, Some(9));
    assert_released(&server, AppState::Failed);
}

#[apply(cli_test!)]
fn an_interrupted_wait_is_withdrawn() {
    let server = Server::scheduling();
    take_the_gpu(&server);
    let mut run = RunProcess::start(&server.url(), GPU, "echo never");
    run.wait_for_stderr("Waiting for 1 task: ");
    run.wait_for_stderr("It waits: ");
    run.signal(Signal::INT);
    assert_eq!(run.end(), (Some(130), String::new()));
    assert_released(&server, AppState::Failed);
}

#[apply(cli_test!)]
fn a_kill_ends_the_commands_and_the_lease_frees_the_tasks() {
    let server = Server::scheduling();
    let script = "trap 'echo heard' USR1; echo up; while :; do sleep 0.05; done";
    let mut run = RunProcess::start(&server.url(), &format!("{GPU} --lease 3s"), script);
    assert_eq!(run.line(), "up");
    // A signal is passed on only after the orphan killer has been told of the command.
    run.signal(Signal::USR1);
    assert_eq!(run.line(), "heard");
    run.signal(Signal::KILL);
    assert_eq!(run.end().0, None);
    while job(&server).running > 0 {
        thread::sleep(Duration::from_millis(50));
    }
    assert_contains(&job(&server).message, "lease");
}

#[apply(cli_test!)]
fn a_deleted_application_stops_its_commands() {
    let server = Server::scheduling();
    let mut run = RunProcess::start(&server.url(), GPU, "echo up; sleep 600");
    assert_eq!(run.line(), "up");
    server.client().remove_app("job").unwrap();
    run.wait_for_stderr("error: the server no longer has job");
    assert_eq!(run.end().0, Some(1));
}

/// Forwards connections to a server, until it is cut.
struct TcpProxy {
    url: String,
    /// The open connections; `None` while it is cut.
    open: Arc<Mutex<Option<Vec<TcpStream>>>>,
}

impl TcpProxy {
    fn to(server: &Server) -> Self {
        let (listener, target) =
            (TcpListener::bind("127.0.0.1:0").unwrap(), server.address.clone());
        let url = format!("http://{}", listener.local_addr().unwrap());
        let proxy = Self { url, open: Arc::new(Mutex::new(Some(Vec::new()))) };
        let open = proxy.open.clone();
        thread::spawn(move || {
            for near in listener.incoming().map(Result::unwrap) {
                let mut open = open.lock().unwrap();
                let Some(open) = open.as_mut() else { continue };
                let far = TcpStream::connect(&target).unwrap();
                for (from, to) in [(&near, &far), (&far, &near)] {
                    let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
                    thread::spawn(move || io::copy(&mut from, &mut to).ok());
                }
                open.extend([near, far]);
            }
        });
        proxy
    }

    fn cut(&self) {
        for socket in self.open.lock().unwrap().take().unwrap() {
            socket.shutdown(Shutdown::Both).ok();
        }
    }

    fn restore(&self) {
        *self.open.lock().unwrap() = Some(Vec::new());
    }
}

#[apply(cli_test!)]
fn a_brief_loss_of_the_server_harms_nothing() {
    let server = Server::scheduling();
    let proxy = TcpProxy::to(&server);
    let script = "cat; echo $ALLOT_ATTEMPT";
    let mut run = RunProcess::start(&proxy.url, &format!("{GPU} --lease 1h"), script);
    run.wait_for_stderr("Task 0 runs on g1");
    proxy.cut();
    run.wait_for_stderr("trying again while the lease lasts");
    proxy.restore();
    run.wait_for_stderr("The server answers again");
    drop(run.process.stdin.take());
    assert_eq!(run.end(), (Some(0), "1\n".into()));
    assert_released(&server, AppState::Finished);
}

#[apply(cli_test!)]
fn a_loss_that_outlasts_the_lease_stops_the_commands() {
    let server = Server::scheduling();
    let proxy = TcpProxy::to(&server);
    let mut run = RunProcess::start(&proxy.url, &format!("{GPU} --lease 3s"), "echo up; sleep 600");
    assert_eq!(run.line(), "up");
    proxy.cut();
    run.wait_for_stderr("error: the lease has run out");
    assert_eq!(run.end().0, Some(1));
}
