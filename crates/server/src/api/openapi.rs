//! The OpenAPI document, made from the table of routes and the report types.

use axum::http::Method;
use axum::{Extension, Json};
use utoipa::ToSchema;
use utoipa::openapi::header::HeaderBuilder;
use utoipa::openapi::path::{HttpMethod, OperationBuilder, ParameterBuilder, ParameterIn};
use utoipa::openapi::request_body::RequestBodyBuilder;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{
    ArrayBuilder, ComponentsBuilder, Content, InfoBuilder, ObjectBuilder, OpenApi, OpenApiBuilder,
    Paths, Ref, RefOr, Required, ResponseBuilder, Schema, Server, Type,
};

use super::parameter::{self, Parameter, ParameterType};
use super::routes::{self, BodySpec, Handler, Route};
use super::{admin, freshness};
use crate::problem::{self, Problem};
use crate::{BasePath, RequiredAccess};

const ABOUT: &str = "Nodes by label, and what each queue uses and can still get on them. \
    Amounts are exact integers that may exceed 2^53: `cpu` in millicores, `memory` in bytes, \
    others as counts. An unlimited max is `null`.";

const FAILURES: [(&str, &str); 7] = [
    ("400", "A parameter is malformed, repeated, or not one that this route takes."),
    ("401", "It needs credentials, and the token is missing or not good."),
    (
        "403",
        "The caller's role is too small, or the host or origin is foreign; `detail` says which.",
    ),
    ("404", "Something is asked for by a name that the cluster does not have."),
    (
        "429",
        "This client asks too often, or has too much open. `Retry-After` says when to try again.",
    ),
    ("500", "A fault in the server."),
    ("503", "The cluster has no good reading yet, or the server is too busy; `detail` says which."),
];

const WRITE_FAILURES: [(&str, &str); 4] = [
    ("409", "The change contradicts an earlier one, or Allot only reads this cluster."),
    ("413", "The body is over 1 MiB, or over the size that its description gives."),
    ("422", "The body is malformed, or what it asks for is refused; `detail` has the reason."),
    ("507", "The change could not be stored, and was not made."),
];

const UPLOAD_FAILURES: [(&str, &str); 2] = [
    ("413", "The body is too large."),
    ("422", "The body is malformed; `detail` has the place and the cause of each fault."),
];

const JSON: &str = "application/json";
/// The name of the one security scheme.
const TOKEN: &str = "adminToken";

type Schemas = Vec<(String, RefOr<Schema>)>;

/// Adds a type and those that it uses to the schemas, and returns a reference to it.
pub(super) type DescribeSchema = fn(&mut Schemas) -> Ref;

pub(super) fn describe<T: ToSchema>(schemas: &mut Schemas) -> Ref {
    T::schemas(schemas);
    schemas.push((T::name().into(), T::schema()));
    Ref::from_schema_name(T::name())
}

pub(super) async fn serve(base: Option<Extension<BasePath>>) -> Json<OpenApi> {
    let mut document = document();
    document.servers = base.map(|Extension(base)| vec![Server::new(base.to_string())]);
    Json(document)
}

fn document() -> OpenApi {
    let (mut paths, mut schemas) = (Paths::new(), Schemas::new());
    let problem = describe::<Problem>(&mut schemas);
    for route in routes::all() {
        let method = match *route.method {
            Method::POST => HttpMethod::Post,
            Method::PUT => HttpMethod::Put,
            Method::DELETE => HttpMethod::Delete,
            _ => HttpMethod::Get,
        };
        let operation = operation(route, &mut schemas, &problem);
        paths.add_path_operation(route.address(), vec![method], operation);
    }
    let components = ComponentsBuilder::new()
        .schemas_from_iter(schemas)
        .security_scheme(TOKEN, SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
    let info = InfoBuilder::new().title("Allot").version(env!("CARGO_PKG_VERSION"));
    OpenApiBuilder::new()
        .info(info.description(Some(ABOUT)))
        .paths(paths)
        .components(Some(components.build()))
        .build()
}

fn operation(route: &Route, schemas: &mut Schemas, problem: &Ref) -> OperationBuilder {
    let mut operation =
        OperationBuilder::new().operation_id(Some(route.id)).summary(Some(route.summary));
    for (name, _) in route.path.split('{').filter_map(|part| part.split_once('}')) {
        operation = operation.parameter(in_path(name));
    }
    for parameter in parameter::all(route.parameters) {
        operation = operation.parameter(in_query(parameter));
    }

    if let RequiredAccess::Needs(role) = route.access {
        operation = operation.security(SecurityRequirement::new(TOKEN, [""; 0]));
        operation = operation.description(Some(format!("It needs the role `{role}`.")));
    }
    let content = Content::new(route.request_schema.map(|describe| describe(schemas)));
    let body = RequestBodyBuilder::new().required(Some(Required::True));
    if let Some(BodySpec { about, media_types, max_mebibytes }) = route.upload {
        let body = body.description(Some(format!("{about} At most {max_mebibytes} MiB.")));
        // A file's format is detected from its content, so every media type has the same schema.
        let body = media_types.iter().fold(body, |body, kind| body.content(*kind, content.clone()));
        operation = operation.request_body(Some(body.build()));
    } else if route.request_schema.is_some() {
        let body = body.content(JSON, content.clone()).content("application/yaml", content);
        operation = operation.request_body(Some(body.build()));
    }
    let more_failures: &[_] = match route.handler {
        _ if route.method.is_safe() => &[],
        Handler::Trial(_) => &UPLOAD_FAILURES,
        _ => &WRITE_FAILURES,
    };
    for (status, when) in FAILURES.iter().chain(more_failures).copied() {
        let content = Content::new(Some(problem.clone()));
        let failure =
            ResponseBuilder::new().description(when).content(problem::MEDIA_TYPE, content);
        operation = operation.response(status, failure);
    }
    for status in route.statuses {
        operation = operation.response(status.to_string(), success(route, schemas));
    }
    operation
}

fn success(route: &Route, schemas: &mut Schemas) -> ResponseBuilder {
    let mut answer = ResponseBuilder::new().description(route.summary);
    if let Some(describe) = route.response_schema {
        let kind =
            if matches!(route.handler, Handler::Stream) { "text/event-stream" } else { JSON };
        answer = answer.content(kind, Content::new(Some(describe(schemas))));
    }
    let formats = parameter::all(route.parameters).find_map(|parameter| match parameter.kind {
        ParameterType::OneOf(choices) if parameter.name == "format" => Some(choices()),
        _ => None,
    });
    for (format, kind) in [("csv", "text/csv"), ("yaml", "application/yaml")] {
        if formats.as_ref().is_some_and(|formats| formats.contains(&format)) {
            answer = answer.content(kind, Content::new(Some(schema(&ParameterType::Text))));
        }
    }
    if route.id == "backup" {
        answer = answer.content(admin::BACKUP_TYPE, Content::default());
    }
    if matches!(route.handler, Handler::Snapshot(_) | Handler::Trial(_)) {
        for (name, about) in freshness::DESCRIPTIONS {
            answer = answer.header(name, HeaderBuilder::new().description(Some(about)).build());
        }
    }
    answer
}

fn in_path(name: &str) -> ParameterBuilder {
    ParameterBuilder::new()
        .name(name)
        .parameter_in(ParameterIn::Path)
        .required(Required::True)
        .description(Some("Send a `/` in it as `%2F`; in a path's first name it may also stay."))
        .schema(Some(schema(&ParameterType::Text)))
}

fn in_query(parameter: &Parameter) -> ParameterBuilder {
    ParameterBuilder::new()
        .name(parameter.name)
        .parameter_in(ParameterIn::Query)
        .required(if parameter.is_required { Required::True } else { Required::False })
        .description(Some(parameter.about))
        .schema(Some(schema(&parameter.kind)))
}

fn schema(kind: &ParameterType) -> RefOr<Schema> {
    let of = |primitive: Type| ObjectBuilder::new().schema_type(primitive);
    match kind {
        ParameterType::Text => of(Type::String).into(),
        ParameterType::Texts => ArrayBuilder::new().items(of(Type::String)).into(),
        ParameterType::Count => of(Type::Integer).minimum(Some(0)).into(),
        ParameterType::Flag => of(Type::Boolean).into(),
        ParameterType::OneOf(choices) => of(Type::String).enum_values(Some(choices())).into(),
    }
}
