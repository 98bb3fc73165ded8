//! The routes on which Allot answers as a YARN ResourceManager does.

use allot_model::Params;
use reqwest::Method;
use reqwest::header::CONTENT_TYPE;

use crate::{Client, Result};

impl Client {
    /// Posts to one of the label routes under `/ws/v1/cluster`. A refusal is in YARN's words.
    pub fn post_as_yarn(
        &self,
        route: &str,
        params: Params,
        body: &serde_json::Value,
    ) -> Result<()> {
        let request =
            self.request_under(&["ws", "v1", "cluster"], Method::POST, &[route], params)?;
        let request = request.timeout(self.timeout).header(CONTENT_TYPE, "application/json");
        self.send(request.body(body.to_string())).map(drop)
    }
}
