//! Streams one pod's log. A broken stream resumes from the timestamp of the last line.

use std::pin::pin;
use std::time::Duration;

use futures_util::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt};
use k8s_openapi::jiff::Timestamp;
use tokio::sync::watch;
use tokio::time::timeout;

use super::LaunchEvent;
use super::manifest::CONTAINER;
use super::pods::PodClient;
use crate::client::request::ApiRequest;

/// A longer line is passed on in parts.
const MAX_LINE_BYTES: u64 = 1 << 20;
const RECONNECT_INTERVAL: Duration = Duration::from_secs(2);

/// Returns once the pod `has_ended` and its log has been read, or if the log cannot be read.
pub(super) async fn follow(
    pods: &PodClient,
    (index, name): (usize, String),
    mut has_ended: watch::Receiver<bool>,
    notify: &dyn Fn(LaunchEvent),
) {
    let (mut last, mut has_warned) = (None::<Timestamp>, false);
    loop {
        let is_final = *has_ended.borrow();
        let since = last.map(|time| format!("&sinceTime={time:.0}")).unwrap_or_default();
        let query = format!("container={CONTAINER}&follow=true&timestamps=true{since}");
        let call = ApiRequest::get(format!("{}/log?{query}", pods.path(&name)));
        match pods.api().open("get a pod's log", call).await {
            Ok(body) => {
                read(body, &mut last, |line| notify(LaunchEvent::Output(index, line))).await
            }
            // The pod has been deleted since its log was last read.
            Err(error) if error.status() == Some(404) && last.is_some() => return,
            Err(error) => {
                if !std::mem::replace(&mut has_warned, true) {
                    let warning = format!("cannot read the log of task {index}: {error}");
                    notify(LaunchEvent::Warning(warning));
                }
                if error.status() == Some(403) {
                    return;
                }
            }
        }
        // An inner error means that the supervisor has dropped its sender.
        let pause = timeout(RECONNECT_INTERVAL, has_ended.wait_for(|&ended| ended));
        if is_final || matches!(pause.await, Ok(Err(_))) {
            return;
        }
    }
}

/// Passes on the lines that are newer than `last`, without their timestamps, and advances `last`.
async fn read(body: impl AsyncBufRead, last: &mut Option<Timestamp>, pass: impl Fn(Vec<u8>)) {
    let (mut body, known) = (pin!(body), *last);
    let (mut starts_line, mut is_new) = (true, known.is_none());
    loop {
        let mut part = Vec::new();
        // A line that an error cuts off is dropped: the next stream sends it again.
        let Ok(1..) = body.as_mut().take(MAX_LINE_BYTES).read_until(b'\n', &mut part).await else {
            return;
        };
        if starts_line && let Some((time, length)) = timestamp(&part) {
            part.drain(..length);
            is_new |= Some(time) > known;
            *last = Some(time).max(*last);
        }
        starts_line = part.ends_with(b"\n");
        if is_new {
            pass(part);
        }
    }
}

/// The timestamp at the start of a line, and its length in bytes with the space after it.
fn timestamp(line: &[u8]) -> Option<(Timestamp, usize)> {
    let end = line.iter().position(|&byte| byte == b' ')?;
    Some((str::from_utf8(&line[..end]).ok()?.parse().ok()?, end + 1))
}
