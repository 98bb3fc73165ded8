//! YuniKorn's state dump, saved replies and `queues.yaml`.
//!
//! Every file is offered here, so each test of a file's kind is cheap and claims only what is
//! surely YuniKorn's. Replies are gathered as they are, and `join` makes clusters of them.

mod check;
mod config;
mod convert;
mod join;
mod kind;
mod limits;
mod placement;
mod queues;

use std::collections::HashMap;

use allot_model::format::excerpt;
use serde::Deserialize;
use serde::de::DeserializeOwned;

pub(super) use self::config::may_be_wrapped;
pub(super) use self::join::finish;
use self::kind::Kind;
use super::content::Unread;
use super::diagnostic::{Fault, FileId, Place};
use super::draft::Draft;
use super::json;
use super::lines::Lines;
use crate::yunikorn::config::Setup;
use crate::yunikorn::dump::Dump;
use crate::yunikorn::reply::{Application, ClusterInfo, Node, Partition, Queue, Usage};
use crate::yunikorn::scalar::OneOrMany;

/// What such files have said so far.
#[derive(Default)]
pub(super) struct Saved {
    /// The first of them.
    first: Option<Place>,
    config: Option<Configured>,
    /// The configuration that holds unless there is another.
    default_config: Option<Configured>,
    dump: Option<(Dump, FileId)>,
    replies: Replies,
    /// The other keys of the ConfigMaps that hold a configuration, each with its subject.
    other_keys: Vec<(String, String)>,
}

#[derive(Default)]
struct Replies {
    clusters: Vec<ClusterInfo>,
    partitions: Vec<Partition>,
    queues: Vec<Queue>,
    nodes: Vec<Node>,
    apps: Vec<Application>,
    usage: Vec<Usage>,
}

/// A configuration that YuniKorn would accept.
struct Configured {
    /// Each partition's name and setup.
    setups: Vec<(String, Setup)>,
    place: Place,
    /// Where each partition's queues are defined.
    places: HashMap<String, queues::Queues>,
    /// What it sets that is in no setup, each with its subject.
    unread: Vec<(String, String)>,
}

impl Saved {
    pub fn is_empty(&self) -> bool {
        self.first.is_none()
    }
}

/// Adds the file to the draft; `None` if it is of another kind.
pub(super) fn read(text: &str, file: FileId, draft: &mut Draft) -> Option<Result<(), Unread>> {
    let kind = match json::opens(text) {
        true => kind::of(text),
        false if config::may_be_bare(text) => Kind::Config,
        false => Kind::Alien,
    };
    let replies = &mut draft.yunikorn.replies;
    let outcome = match kind {
        Kind::Alien if may_be_wrapped(text) => config::read_wrapped(text, file, draft)?,
        Kind::Alien => return None,
        Kind::Config => config::read_bare(text, file, draft)?,
        Kind::Dump => read_dump(text, file, draft),
        Kind::Clusters => gather(text, &mut replies.clusters),
        Kind::Partitions => gather(text, &mut replies.partitions),
        Kind::Queues => gather(text, &mut replies.queues),
        Kind::Nodes => gather(text, &mut replies.nodes),
        Kind::Applications => gather(text, &mut replies.apps),
        Kind::Usage => gather(text, &mut replies.usage),
        Kind::Error => Err(Unread::foreign(describe_error(text))),
        Kind::Other(what) => Err(Unread::foreign(format!(
            "YuniKorn's {what}, of which Allot shows nothing; it reads the state dump, \
             queues.yaml, and the replies for queues, nodes, applications and usage"
        ))),
        Kind::WebMock => Err(Unread::foreign(
            "mock data for YuniKorn's web interface, with a reply under each key; save `queues`, \
             `nodes` and `apps` as a file each",
        )),
    };
    if outcome.is_ok() {
        draft.yunikorn.first.get_or_insert(file.whole());
    }
    Some(outcome)
}

/// Adds the items of a reply, or of several that were joined with `cat`.
fn gather<T: DeserializeOwned>(text: &str, items: &mut Vec<T>) -> Result<(), Unread> {
    let mut lines = Lines::new(text);
    for document in json::documents(text) {
        let (reply, _) = document.map_err(Unread::Broken)?;
        let OneOrMany(more) = json::parse(reply, lines.of(reply)).map_err(Unread::Broken)?;
        items.extend(more);
    }
    Ok(())
}

fn read_dump(text: &str, file: FileId, draft: &mut Draft) -> Result<(), Unread> {
    let dump: Dump = json::parse(text, 1).map_err(Unread::Broken)?;
    match &draft.yunikorn.dump {
        None => draft.yunikorn.dump = Some((dump, file)),
        Some((first, _)) if first.taken == dump.taken => {}
        Some((_, first)) => {
            let first = draft.files.name(*first);
            let message = format!("a state dump of another moment than {first}; give one of them");
            return Err(Unread::Broken(Fault::whole(message)));
        }
    }
    Ok(())
}

fn describe_error(text: &str) -> String {
    #[derive(Default, Deserialize)]
    struct Refusal {
        status_code: u16,
        message: String,
    }
    let Refusal { status_code, message } = json::parse(text, 1).unwrap_or_default();
    format!("an error that YuniKorn sent in place of a reply: {status_code}, {}", excerpt(&message))
}
