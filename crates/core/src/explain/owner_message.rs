//! Keeps an estimate from contradicting the owner's own account of why work waits.
//!
//! Invariant: a message may be stale, so it never replaces a cause that Allot finds. It only turns
//! `starts` into `unknown`.

use allot_model::format::printable;
use allot_model::report::{Explanation, PlannedStarts};

use crate::prelude::*;

/// How much of a message a title quotes, in characters.
const MAX_TITLE_LENGTH: usize = 200;

impl Cluster {
    /// The owner's message about the waiting work of `app`, or about one of its waiting tasks, if it
    /// gives a cause.
    pub(super) fn stated_cause<'a>(
        &self,
        app: &'a App,
        task: Option<(GroupId, u32)>,
    ) -> Option<&'a str> {
        // Without a listed request, only a source that gives sums may be hiding one.
        let is_unlisted = app.state() == AppState::Waiting && app.meta.totals().is_some();
        if app.pending == 0 && !is_unlisted {
            return None;
        }
        let phrases = self.enforced_rules().cause_phrases;
        let gives_cause = |message: &&str| phrases.iter().any(|phrase| message.contains(phrase));
        let named = app.named_waiting().map(|(_, task)| task);
        let tasks: Vec<_> = match task {
            Some((group, place)) => {
                let own = app.group(group).named.iter().flat_map(|named| named.iter());
                own.skip(place as usize).take(1).collect()
            }
            None => named.collect(),
        };
        if tasks.is_empty() {
            return app.message.as_deref().filter(gives_cause);
        }
        // The message of a nominated task dates from before the owner made room for it.
        let unplaced = tasks.into_iter().filter(|task| task.nominated.is_none());
        unplaced.filter_map(|task| task.message.as_deref()).find(gives_cause)
    }

    /// Whether `message` blames a lack of room, and `after` starts `id` only on nodes that are not
    /// ready here, of which the message cannot have spoken.
    pub(super) fn is_lifted_by_new_nodes(&self, after: &Cluster, id: AppId, message: &str) -> bool {
        let Some((was, now)) = self.apps.get(id).zip(after.apps.get(id)) else { return false };
        let is_new = |node: NodeId| {
            let old = after.nodes.name(node).and_then(|name| self.nodes.id(name));
            let ready = self.nodes.by_state.get(&NodeState::Ready);
            !old.zip(ready).is_some_and(|(old, ready)| ready.contains(old.0))
        };
        let mut started = now.tasks.since(was.next_task);
        self.enforced_rules().room_phrases.iter().any(|phrase| message.contains(phrase))
            && started.all(|(_, task)| task.node.is_some_and(is_new))
    }

    /// `message` with its author, cut to the length of a title.
    pub(super) fn quoted_briefly(&self, message: &str) -> String {
        match message.char_indices().nth(MAX_TITLE_LENGTH) {
            Some((end, _)) => self.quoted(&message[..end]) + "…",
            None => self.quoted(message),
        }
    }

    fn quoted(&self, message: &str) -> String {
        let words: Vec<_> = message.split_whitespace().collect();
        let message = printable(words.join(" ").trim_end_matches(['.', ';', ' ']));
        format!("{} says: {message}", self.tree.owner.name.title())
    }
}

/// Puts the owner's message first, if it gives a cause and `answer` has none.
pub(super) fn defer(
    cluster: &Cluster,
    app: &App,
    task: Option<(GroupId, u32)>,
    answer: &mut Explanation,
) {
    let Some(message) = cluster.stated_cause(app, task) else { return };
    if matches!(answer.verdict, Verdict::Waits | Verdict::Never) {
        if answer.starts.tasks > 0 && task.is_none() {
            let quoted = cluster.quoted_briefly(message);
            answer.notes.push(format!("Those that fit may not start either. {quoted}."));
        }
        return;
    }
    let own = match answer.verdict {
        Verdict::Unknown => answer.summary.as_str(),
        Verdict::Starts => "Allot finds no such cause, so it cannot tell whether that still holds.",
        _ => "The source lists no request of it, so Allot cannot check that.",
    };
    let quoted = cluster.quoted(message);
    let summary = format!("{quoted}. {own}");
    doubt(answer, Reason::new(ReasonCode::NotModelled, quoted));
    answer.summary = summary;
    answer.owner_message = Some(message.into());
}

/// Makes the verdict `unknown`, with `reason` first, and withdraws all that was said to start.
pub(super) fn doubt(answer: &mut Explanation, reason: Reason) {
    answer.verdict = Verdict::Unknown;
    answer.summary = format!("{}.", reason.message);
    answer.reasons.insert(0, reason);
    answer.starts = PlannedStarts { of: answer.starts.of, ..PlannedStarts::default() };
    answer.preemption = None;
    answer.suggestions.clear();
}
