//! Renders the form of `/submit`, or what its visitor must do first.

use crate::components::work_form::fields::{FieldChoices, field_choices, work_fields};
use crate::components::work_form::server::FIELDS;
use crate::pages::fit::server::submitter;
use crate::pages::sign_in::token_form;
use crate::prelude::*;
use crate::ssr::post::{PostedForm, posted_or_query};
use crate::ssr::{PageRequest, caller};

pub fn render(request: &PageRequest) -> Result<ServerHtml, QueryError> {
    let PostedForm { values, errors } = posted_or_query(request.page_url);
    let values = values.only(&[&FIELDS[..], &["id"]].concat());
    // A submitter may submit only as themselves, whatever the field says.
    let values =
        submitter(&request.params).map(|who| values.with("user", who.user)).unwrap_or(values);
    let choices = field_choices(request.cluster)?;
    let (takes_work, may_submit) = (request.takes_work(), caller().has(Role::Submitter));
    Ok(request.html(|| {
        if !takes_work {
            return read_only_notice(&values);
        }
        let content = match may_submit {
            true => form_card(&FormState { values: &values, errors: &errors }, &choices),
            false => token_form(&links::with_selected_cluster(values.url("/submit")), false),
        };
        all([error_banner("Nothing was submitted.", &errors), content])
    }))
}

fn read_only_notice(values: &Params) -> AnyView {
    let advice = all([
        text("Submit it to the cluster's own scheduler, as usual. "),
        link(values.without("id").url("/fit"), "See first whether it would fit"),
        text(". This page is for allot serve --demo, and for --file with --schedule."),
    ]);
    empty_card("This cluster takes no work from here", advice)
}

fn form_card(form_state: &FormState, choices: &FieldChoices) -> AnyView {
    let id = form_state.input("id", "Application id", "made for you", "");
    let fields = block("fields", [work_fields(form_state, choices, &[]), id]);
    let remark =
        muted(format!("{} take room on nodes. Nothing is executed.", nouns().task.titles()));
    let send = actions("Submit", true, remark);
    block("card", [form("post", "/submit".into(), all([fields, send]))])
}
