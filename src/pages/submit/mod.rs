//! `/submit`: the form that submits work to a cluster that Allot schedules. The URL's parameters
//! prefill it.

#[cfg(feature = "ssr")]
pub mod server;

use crate::components::work_form::{FieldChoices, work_fields};
use crate::pages::sign_in::token_form;
use crate::prelude::*;

#[derive(Clone, Serialize, Deserialize)]
pub struct SubmitData {
    takes_work: bool,
    may_submit: bool,
    choices: FieldChoices,
    /// What the fields hold, as a query string.
    values: String,
    #[serde(rename = "faults")]
    errors: Vec<FieldError>,
}

#[server(prefix = "/fn", endpoint = "submit", input = GetUrl)]
async fn read_submit(url: String) -> ServerFnResult<SubmitData> {
    use crate::ssr;
    use crate::ssr::post::{PostedForm, posted_or_query};
    ssr::query_cluster(&url, |request| {
        let PostedForm { values, errors } = posted_or_query(request.page_url);
        let caller = ssr::caller();
        // A submitter may submit only as themselves, whatever the field says.
        let own = caller.identity.as_ref().filter(|who| who.role == Role::Submitter);
        let values = own.map(|who| values.with("user", &who.user)).unwrap_or(values);
        Ok(SubmitData {
            takes_work: request.takes_work(),
            may_submit: caller.has(Role::Submitter),
            choices: crate::components::work_form::server::field_choices(request.cluster)?,
            values: values.to_string(),
            errors,
        })
    })
}

#[component]
pub fn SubmitPage() -> impl IntoView {
    static_page(read_submit, |data| {
        block("stack narrow", [heading("Submit work"), data.render(body)])
    })
}

fn body(data: &SubmitData, _: &PageUrl) -> AnyView {
    if !data.takes_work {
        let advice = "Submit it to YARN or Kubernetes, as usual. This page is for allot serve \
                      --demo, and for --file with --schedule.";
        return empty_card("This cluster takes no work from here", text(advice));
    }
    let values = Params::parse(&data.values);
    let content = if data.may_submit {
        let form_state = FormState { values: &values, errors: &data.errors };
        let id = form_state.input("id", "Application id", "made for you", "");
        let fields = block("fields", [work_fields(&form_state, &data.choices), id]);
        let remark = muted("Tasks take room on nodes. Nothing is executed.");
        let send = actions("Submit", true, remark);
        block("card", [form("post", "/submit".into(), all([fields, send]))])
    } else {
        token_form(&links::with_selected_cluster(values.url("/submit")), false)
    };
    all([error_banner("Nothing was submitted.", &data.errors), content])
}
