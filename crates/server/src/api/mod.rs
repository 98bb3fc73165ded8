//! The REST API. One table of routes drives the router, the check of parameters and the OpenAPI
//! document, so the three cannot disagree.

mod access;
mod address;
mod admin;
mod call;
mod follower;
mod freshness;
mod history;
mod openapi;
mod parameter;
mod parameter_sets;
mod reads;
mod reply;
mod request;
mod routes;
mod stream;
mod trials;
pub(crate) mod upload;
mod writes;

use std::sync::Arc;

use allot_model::Params;
use allot_service::Writer;
use axum::Router;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use tokio::sync::Semaphore;

use self::access::Errand;
use self::call::Call;
use self::reply::Reply;
use self::request::Request;
use self::routes::{Answer, Write};
use crate::problem::Problem;
use crate::readers::Readers;
use crate::service::read_only;
use crate::{Access, Caller};

const BASE: &str = "/api/v1";
const DOCUMENT: &str = "/api/v1/openapi.json";

/// What every route is answered from.
#[derive(Clone)]
struct Api {
    writer: Writer,
    readers: Readers,
    access: Access,
    /// A permit for each further body of a trial.
    uploads: Arc<Semaphore>,
}

pub(crate) fn router(writer: Writer, readers: Readers, access: Access) -> Router {
    let mut router = Router::new().route(DOCUMENT, read_only(openapi::serve));
    // All of these, since the console's page for an unknown address is HTML.
    for pattern in ["/api", "/api/", "/api/{*rest}"] {
        router = router.route(pattern, any(answer));
    }
    let uploads = Arc::new(Semaphore::new(trials::MOST_UPLOADS));
    router.with_state(Api { writer, readers, access, uploads })
}

async fn answer(
    State(api): State<Api>,
    asked: axum::extract::Request,
) -> Result<Response, Problem> {
    let (mut head, body) = asked.into_parts();
    let caller = head.extensions.remove::<Caller>().unwrap_or_default();
    let (route, names) = address::find(&head.method, head.uri.path())?;
    caller.check(route.rule).map_err(|denied| call::turned_away(&api, route, denied))?;
    let params = Params::parse(head.uri.query().unwrap_or_default());
    parameter::check(&params, route.parameters)?;
    let respond = |reply: Reply| reply.into_response(route.id, api.readers.clone());
    match &route.answer {
        Answer::OfAll(answer) => {
            api.readers.read(move |hub| answer(hub, &params)).await.map(respond)
        }
        Answer::OfOne(answer) => {
            let ask = api.readers.read(move |hub| {
                let snapshot = hub.find(params.get("cluster"))?;
                let (cluster, source) = (&snapshot.cluster, &snapshot.source_now());
                let request = Request { cluster, source, name: &names.concat(), params: &params };
                Ok((freshness::headers(source), answer(&request)))
            });
            let (headers, reply) = ask.await?;
            Ok((headers, reply.map(respond)).into_response())
        }
        Answer::OfPast(answer) => {
            let past = api.writer.past();
            api.readers.run(move || answer(&past, &params)).await?.map(respond)
        }
        Answer::Stream => stream::open(api, caller, &params, &head.headers).await,
        Answer::Trial(trial) => {
            trials::answer(api, (route, trial), names.concat(), params, body).await
        }
        Answer::Write(write) | Answer::Edit(write, _) => {
            (write.run)(Call::receive(api, route, caller, head, names, params, body).await?).await
        }
        Answer::OfServer(Write { run, .. }) => {
            let (action, name) = (call::action(&head), names.concat());
            run(Errand { api, caller, action, name, params, body }).await
        }
    }
}
