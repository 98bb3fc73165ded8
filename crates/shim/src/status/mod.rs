//! Tells waiting pods why they wait. The answers are worked out on a thread of their own, on
//! snapshots, so that no backlog slows the scheduler down.

mod reason;
pub(crate) mod writer;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};
use std::{io, thread};

use allot_core::{Cluster, Tick};

use self::reason::Verdict;
pub(crate) use self::reason::WAITING;
use crate::Notice;
use crate::cache::{App, AppNumber, Books};
use crate::connection::cluster_api::Outbox;

/// The most groups in one batch of questions.
const MOST_ASKED: usize = 32;
/// The thread rests for so many times as long as it has worked, and for this long at least.
const REST_FACTOR: u32 = 3;
const LEAST_REST: Duration = Duration::from_millis(250);
/// An application is told again no sooner than this, and later by so much for each waiting pod.
const RETELL: Duration = Duration::from_secs(3);
const RETELL_A_POD: Duration = Duration::from_millis(50);

struct Batch {
    cluster: Cluster,
    questions: Vec<(AppNumber, Arc<str>, u32)>,
}

struct Answers {
    verdicts: HashMap<(AppNumber, u32), Verdict>,
    took: Duration,
}

pub(crate) struct Teller {
    batches: Sender<Batch>,
    answers: Receiver<Answers>,
    /// When the next batch may go; `None` while one is out.
    next: Option<Tick>,
}

impl Teller {
    pub fn start(bell: impl Fn() + Send + 'static) -> io::Result<Self> {
        let ((batches, inbox), (outbox, answers)) = (channel::<Batch>(), channel());
        thread::Builder::new().name("teller".into()).spawn(move || {
            for Batch { cluster, questions } in inbox {
                let began = Instant::now();
                let verdicts = questions.into_iter().filter_map(|(number, id, group)| {
                    Some(((number, group), Verdict::of(&cluster, &id, group)?))
                });
                outbox.send(Answers { verdicts: verdicts.collect(), took: began.elapsed() }).ok();
                bell();
            }
        })?;
        Ok(Self { batches, answers, next: Some(Tick::default()) })
    }

    /// Passes on the answers that have come, and asks about those who have waited longest for one.
    pub fn work(&mut self, books: &mut Books, out: &mut Outbox, now: Tick) {
        for Answers { verdicts, took } in self.answers.try_iter() {
            self.next = Some(now.after(LEAST_REST.max(took * REST_FACTOR)));
            for ((number, group), verdict) in verdicts {
                books.apps.get(number).inspect(|app| tell(app, group, &verdict, out, now));
            }
        }
        if self.next.is_some_and(|next| next <= now) {
            self.ask(books, out, now);
        }
    }

    fn ask(&mut self, books: &mut Books, out: &mut Outbox, now: Tick) {
        let waiting = books.waiting.iter().filter_map(|&it| Some((it, books.apps.get(it)?)));
        let pods: usize = waiting.clone().flat_map(|it| &it.1.lines).map(|it| it.pods.len()).sum();
        let pause = RETELL + RETELL_A_POD * u32::try_from(pods).unwrap_or(u32::MAX);
        let is_due = |app: &App| {
            app.lines.iter().any(|line| !line.pods.is_empty())
                && app
                    .told
                    .is_none_or(|(at, serial)| serial != books.serial && at.after(pause) <= now)
        };
        let due = waiting.filter(|(_, app)| is_due(app)).map(|(number, app)| (app.told, number));
        let mut due: Vec<_> = due.collect();
        due.sort_unstable();
        let mut questions = Vec::new();
        for (_, number) in due {
            let Some(app) = books.apps.get_mut(number) else { continue };
            app.told = Some((now, books.serial));
            for line in app.lines.iter().filter(|line| !line.pods.is_empty()) {
                match &app.refusal {
                    Some(refusal) => tell(app, line.group, &Verdict::rejected(refusal), out, now),
                    None => questions.push((number, app.id.clone(), line.group)),
                }
            }
            if questions.len() >= MOST_ASKED {
                break;
            }
        }
        self.next = Some(now.after(LEAST_REST));
        if !questions.is_empty() {
            self.next = None;
            self.batches.send(Batch { cluster: books.cluster.clone(), questions }).ok();
        }
    }

    /// When it next has to look, if any pod has not been told yet.
    pub fn next_wake(&self, books: &Books) -> Option<Tick> {
        let mut waiting = books.waiting.iter().filter_map(|number| books.apps.get(*number));
        let is_untold =
            |app: &App| app.told.is_none() && app.lines.iter().any(|it| !it.pods.is_empty());
        self.next.filter(|_| waiting.any(is_untold))
    }
}

fn tell(app: &App, group: u32, verdict: &Verdict, out: &mut Outbox, now: Tick) {
    let hindrance = app.hindrance.as_ref().filter(|(until, _)| now < *until);
    let pods = app.lines.iter().filter(|line| line.group == group).flat_map(|line| &line.pods);
    for (place, pod) in pods.enumerate() {
        let (reason, sentence) = verdict.at(place as u64);
        let message = hindrance.map_or(sentence.into(), |(_, more)| format!("{sentence} {more}"));
        out.notices.push((pod.clone(), Notice::Waiting { reason, message, nominated: None }));
    }
}
