//! The routes that try something on a copy of the cluster. They change nothing.
//!
//! A server that is busy with other trials answers 503, which is [transient](crate::Error::is_transient).

use allot_model::Params;
use allot_model::body::Application;
use allot_model::change::WhatIfChange;
use allot_model::query::Paging;
use allot_model::report::{Bottlenecks, Explanation, WhatIf};
use allot_model::submission::WorkOverrides;
use reqwest::Method;
use serde::de::DeserializeOwned;

use crate::connection::encode;
use crate::list::param;
use crate::reads::with_window;
use crate::{Client, Result};

impl Client {
    /// Why an application's next waiting task or gang waits, if it does.
    pub fn why(&self, app: &str) -> Result<Explanation> {
        self.get(&["apps", app, "why"], Params::default())
    }

    /// All waiting work, grouped by the reason that holds it back.
    pub fn bottlenecks(&self, window: Paging) -> Result<Bottlenecks> {
        self.pages(&["bottlenecks"], &Params::default(), window, |report| &mut report.items)
    }

    /// What would become of `app` if it were submitted after `changes`. Its id plays no part.
    pub fn fit(&self, app: &Application, changes: &[WhatIfChange]) -> Result<Explanation> {
        self.fit_file(("the request", &encode(app)?), &WorkOverrides::default(), changes)
    }

    /// Like [`Self::fit`], for an application or a Kubernetes manifest in a file, given as its name
    /// and content.
    pub fn fit_file(
        &self,
        file: (&str, &[u8]),
        given: &WorkOverrides,
        changes: &[WhatIfChange],
    ) -> Result<Explanation> {
        // An empty parameter counts as absent, so the comma lets the list be empty.
        let groups = given.groups.as_ref().map(|list| format!("{list},"));
        let params = param("queue", given.queue.as_ref())
            .plus("user", given.user.as_deref().unwrap_or_default())
            .plus("groups", groups.unwrap_or_default());
        self.post_file("fit", file, with_changes(changes, params))
    }

    /// What a file, given as its name and its content, and then `changes` would do. Each list has
    /// at most 10,000 rows, all from one trial.
    pub fn what_if(
        &self,
        file: Option<(&str, &[u8])>,
        changes: &[WhatIfChange],
        window: Paging,
    ) -> Result<WhatIf> {
        let window = Paging { limit: window.limit.min(Paging::MAX_LIMIT), ..window };
        let params = with_changes(changes, with_window(&Params::default(), window));
        match file {
            Some(file) => self.post_file("whatif", file, params),
            None => self.get(&["whatif"], params),
        }
    }

    fn post_file<T: DeserializeOwned>(
        &self,
        route: &str,
        (name, content): (&str, &[u8]),
        params: Params,
    ) -> Result<T> {
        let request = self.request_to(Method::POST, &[route], params.plus("name", name))?;
        self.json(self.send(request.timeout(self.timeout).body(content.to_vec()))?)
    }
}

fn with_changes(changes: &[WhatIfChange], params: Params) -> Params {
    changes.iter().fold(params, |params, change| params.plus("change", change))
}
