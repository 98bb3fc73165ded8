//! A handler's result, as JSON or as a streamed CSV download.

use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use serde::Serialize;

use crate::{Csv, Problem, QueryPool};

pub(super) type HandlerResult = Result<Response, Problem>;
pub(super) type ReplyResult = Result<Reply, Problem>;

pub(super) enum Reply {
    /// Encoded in the query pool, since encoding takes as long as the query.
    Json(Vec<u8>),
    Csv(Csv),
}

impl Reply {
    pub fn json(report: &impl Serialize) -> Result<Self, Problem> {
        serde_json::to_vec(report).map(Self::Json).map_err(Problem::internal)
    }

    /// A CSV download is saved as `name`, and its chunks are built in `query_pool`.
    pub fn into_response(self, name: &str, query_pool: QueryPool) -> Response {
        match self {
            Self::Json(body) => ([(CONTENT_TYPE, "application/json")], body).into_response(),
            Self::Csv(csv) => {
                let disposition = format!("attachment; filename=\"{name}.csv\"");
                let media_type = "text/csv; charset=utf-8";
                let headers = [(CONTENT_TYPE, media_type), (CONTENT_DISPOSITION, &disposition)];
                (headers, query_pool.stream(csv.map(|chunk| Ok(chunk?)))).into_response()
            }
        }
    }
}
