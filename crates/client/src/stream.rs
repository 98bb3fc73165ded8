//! The stream of events. It reads the part of the server-sent format that Allot writes.

use std::io::{BufRead, BufReader, Lines};

use allot_model::query::EventFilter;
use allot_model::report::Event;
use reqwest::Method;
use reqwest::blocking::Response;

use crate::{Client, Error, ListQuery};

/// What a stream tells.
#[derive(Clone, Debug, PartialEq)]
pub enum Notice {
    /// The next matching event.
    Event(Box<Event>),
    /// The log has dropped events that the stream had not reached.
    Missed,
}

/// Events as they happen. It ends after an error, or when the server stops.
#[derive(Debug)]
pub struct EventStream {
    client: Client,
    lines: Option<Lines<BufReader<Response>>>,
    cursor: Option<u64>,
}

impl Client {
    /// The matching events from now on, or from those after the filter's `after`.
    pub fn follow(&self, filter: &EventFilter) -> Result<EventStream, Error> {
        let params = ListQuery::Events(filter).params();
        let response = self.send(self.request_to(Method::GET, &["events", "stream"], params)?)?;
        let lines = Some(BufReader::new(response).lines());
        Ok(EventStream { client: self.clone(), lines, cursor: filter.after })
    }
}

impl EventStream {
    /// The `after` with which a new stream goes on where this one is.
    pub fn cursor(&self) -> Option<u64> {
        self.cursor
    }

    fn read(&mut self) -> Result<Option<Notice>, Error> {
        let (mut id, mut name, mut data) = (None, String::new(), String::new());
        while let Some(line) = self.lines.as_mut().and_then(Iterator::next) {
            let line = line.map_err(|error| self.client.unreachable(&error))?;
            match line.split_once(':').map(|(field, value)| (field, value.trim_start())) {
                Some(("id", value)) => id = value.parse().ok(),
                Some(("event", value)) => name = value.into(),
                Some(("data", value)) => data += value,
                // A message counts only once it is whole, which an empty line says.
                None if line.is_empty() => {
                    self.cursor = id.or(self.cursor);
                    match std::mem::take(&mut name).as_str() {
                        "missed" => return Ok(Some(Notice::Missed)),
                        "" if !data.is_empty() => {
                            let event = serde_json::from_str(&data);
                            let event =
                                event.map_err(|error| self.client.unexpected_reply(200, error))?;
                            return Ok(Some(Notice::Event(event)));
                        }
                        _ => data.clear(),
                    }
                }
                _ => {}
            }
        }
        Ok(None)
    }
}

impl Iterator for EventStream {
    type Item = Result<Notice, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().inspect_err(|_| self.lines = None).transpose()
    }
}
