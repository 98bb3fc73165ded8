//! The OpenAPI document, made from the table of routes and the report types.

use utoipa::ToSchema;
use utoipa::openapi::header::HeaderBuilder;
use utoipa::openapi::path::{HttpMethod, OperationBuilder, ParameterBuilder, ParameterIn};
use utoipa::openapi::{
    ArrayBuilder, ComponentsBuilder, Content, InfoBuilder, ObjectBuilder, OpenApi, OpenApiBuilder,
    Paths, Ref, RefOr, Required, ResponseBuilder, Schema, Type,
};

use super::freshness;
use super::parameter::{self, Kind, Parameter};
use super::routes::{Answer, ROUTES, Route};
use crate::problem::{self, Problem};

const ABOUT: &str = "Nodes by label, and what each queue uses and can still get on them. \
    Amounts are exact integers that may exceed 2^53: `cpu` in millicores, `memory` in bytes, \
    others as counts. An unlimited max is `null`.";

const FAILURES: [(&str, &str); 4] = [
    ("400", "A parameter is malformed, repeated, or not one that this route takes."),
    ("404", "Something is asked for by a name that the cluster does not have."),
    ("500", "A fault in the server."),
    ("503", "The cluster has no good reading yet. If an attempt has failed, `detail` says why."),
];

type Schemas = Vec<(String, RefOr<Schema>)>;

/// Adds a type and those that it uses to the schemas, and gives the reference to it.
pub(super) type Describe = fn(&mut Schemas) -> Ref;

pub(super) fn describe<T: ToSchema>(schemas: &mut Schemas) -> Ref {
    T::schemas(schemas);
    schemas.push((T::name().into(), T::schema()));
    Ref::from_schema_name(T::name())
}

pub(super) fn document() -> OpenApi {
    let (mut paths, mut schemas) = (Paths::new(), Schemas::new());
    let problem = describe::<Problem>(&mut schemas);
    for route in ROUTES {
        let operation = operation(route, (route.body)(&mut schemas), &problem);
        paths.add_path_operation(route.address(), vec![HttpMethod::Get], operation);
    }
    let info = InfoBuilder::new().title("Allot").version(env!("CARGO_PKG_VERSION"));
    OpenApiBuilder::new()
        .info(info.description(Some(ABOUT)))
        .paths(paths)
        .components(Some(ComponentsBuilder::new().schemas_from_iter(schemas).build()))
        .build()
}

fn operation(route: &Route, body: Ref, problem: &Ref) -> OperationBuilder {
    let mut operation =
        OperationBuilder::new().operation_id(Some(route.id)).summary(Some(route.summary));
    let mut answer = ResponseBuilder::new()
        .description(route.summary)
        .content("application/json", Content::new(Some(body)));
    if matches!(route.answer, Answer::OfOne(_)) {
        for (name, about) in freshness::DESCRIPTIONS {
            answer = answer.header(name, HeaderBuilder::new().description(Some(about)).build());
        }
    }
    if let Some((_, name)) = route.path.trim_end_matches('}').split_once('{') {
        operation = operation.parameter(in_path(name));
    }
    for parameter in parameter::all(route.parameters) {
        operation = operation.parameter(in_query(parameter));
        if parameter.name == "format" {
            answer = answer.content("text/csv", Content::new(Some(schema(&Kind::Text))));
        }
    }
    for (status, when) in FAILURES {
        let content = Content::new(Some(problem.clone()));
        let failure =
            ResponseBuilder::new().description(when).content(problem::MEDIA_TYPE, content);
        operation = operation.response(status, failure);
    }
    operation.response("200", answer)
}

fn in_path(name: &str) -> ParameterBuilder {
    ParameterBuilder::new()
        .name(name)
        .parameter_in(ParameterIn::Path)
        .required(Required::True)
        .description(Some("A `/` in it may be sent as it is, or as `%2F`."))
        .schema(Some(schema(&Kind::Text)))
}

fn in_query(parameter: &Parameter) -> ParameterBuilder {
    ParameterBuilder::new()
        .name(parameter.name)
        .parameter_in(ParameterIn::Query)
        .required(Required::False)
        .description(Some(parameter.about))
        .schema(Some(schema(&parameter.kind)))
}

fn schema(kind: &Kind) -> RefOr<Schema> {
    let of = |primitive: Type| ObjectBuilder::new().schema_type(primitive);
    match kind {
        Kind::Text => of(Type::String).into(),
        Kind::Texts => ArrayBuilder::new().items(of(Type::String)).into(),
        Kind::Count => of(Type::Integer).minimum(Some(0)).into(),
        Kind::Flag => of(Type::Boolean).into(),
        Kind::OneOf(choices) => of(Type::String).enum_values(Some(choices())).into(),
    }
}
