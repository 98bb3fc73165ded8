//! The routes that read the usage history. Their parameters are checked by the server alone.

use std::io::Read;

use allot_model::Params;
use allot_model::query::Paging;
use allot_model::report::UsageReport;

use crate::{Client, Result};

impl Client {
    /// Resource-hours, for the parameters of `GET /api/v1/usage`.
    pub fn usage(&self, question: &Params, window: Paging) -> Result<UsageReport> {
        self.pages(&["usage"], question, window, |report| &mut report.items)
    }

    pub fn usage_csv(&self, question: &Params, window: Paging) -> Result<impl Read + use<>> {
        self.download(&["usage"], question, window)
    }
}
