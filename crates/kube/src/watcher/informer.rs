//! A reader's thread, which keeps a store of each kind and posts its changes to a feed.

use std::sync::Arc;

use allot_formats::source::SourceError;
use serde_json::value::RawValue;

use super::delta_queue::Feed;
use super::store::{self, Change, Item, Key, Store};
use super::{Follower, Keeper, LastWord, Listing, persist};
use crate::client::Interest;
use crate::client::error::{MANIFEST, Role};
use crate::client::thread::Thread;
use crate::{Kind, KubeOptions};

pub(crate) struct Following {
    feed: Arc<Feed>,
    _thread: Thread,
}

impl Following {
    /// A kind may have a field selector. Such a part only adds detail, and is done without if denied.
    pub fn start(
        options: KubeOptions,
        kinds: Vec<(Kind, Option<&'static str>)>,
    ) -> Result<Self, SourceError> {
        let feed = Arc::<Feed>::default();
        let posted = feed.clone();
        let thread = Thread::start(options, Role::Reader, move |api, options| async move {
            let _last_word = LastWord(&*posted);
            let followers = kinds.into_iter().map(|(kind, fields)| {
                let interest = Interest {
                    fields: fields.map(Into::into),
                    is_optional: fields.is_some(),
                    ..Interest::all(kind.resource())
                };
                let keeper = Posting { kind, store: Store::new(kind), feed: posted.clone() };
                Follower::new(interest, keeper)
            });
            persist(api, options, followers.collect(), &*posted).await;
        })?;
        Ok(Self { feed, _thread: thread })
    }

    pub fn feed(&self) -> &Feed {
        &self.feed
    }
}

struct Posting {
    kind: Kind,
    store: Store,
    feed: Arc<Feed>,
}

impl Keeper for Posting {
    fn put(&mut self, object: &RawValue) {
        if let Some(change) = self.store.put(object) {
            self.feed.post([change]);
        }
    }

    fn remove(&mut self, object: &RawValue) {
        if let Some(change) = self.store.remove(object) {
            self.feed.post([change]);
        }
    }

    fn begin_list(&mut self) -> Box<dyn Listing + '_> {
        Box::new(Aside { listing: self.store.begin_list(), feed: &self.feed })
    }

    fn deny(&mut self) {
        let fault = format!(
            "{}, which Allot may not list and watch; {MANIFEST} grants that",
            self.kind.resource()
        );
        let key = Key { kind: self.kind, namespace: "".into(), name: "".into() };
        let note = Change { old: None, new: Some(Item::Faulty(fault.into())) };
        self.feed.post(self.store.begin_list().finish().chain([(key, note)]));
    }
}

/// Reads every page aside, and only then posts how they differ from what is held.
struct Aside<'a> {
    listing: store::Listing<'a>,
    feed: &'a Feed,
}

impl Listing for Aside<'_> {
    fn add(&mut self, object: &RawValue) {
        self.listing.add(object);
    }

    fn finish(self: Box<Self>) {
        self.feed.post(self.listing.finish());
    }
}
