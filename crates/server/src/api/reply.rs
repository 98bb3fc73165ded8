//! A handler's result, as JSON or as a streamed CSV download.

use axum::body::Body;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use futures_util::stream;
use serde::Serialize;

use crate::Csv;
use crate::problem::Problem;
use crate::query_pool::QueryPool;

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
                (headers, download(csv, query_pool)).into_response()
            }
        }
    }
}

/// Each chunk is built when the client is ready for it, so a slow client holds no thread.
fn download(csv: Csv, query_pool: QueryPool) -> Body {
    Body::from_stream(stream::try_unfold((csv, query_pool), async |(mut csv, query_pool)| {
        let (chunk, csv) = query_pool.run(move || (csv.next(), csv)).await?;
        Ok::<_, Problem>(chunk.transpose()?.map(|chunk| (chunk, (csv, query_pool))))
    }))
}
