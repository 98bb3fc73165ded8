//! `/admin/tokens`: lists, creates and revokes access tokens.
//!
//! Invariant: a token's secret appears only in the reply to the form that created it, and never in
//! a URL.

use allot_server::Access;
use allot_service::AuthorizedAction;

use super::post::{AdminPost, PostOutcome, PostResponse};
use super::{FormStep, action_column, post_form, select, timestamp};
use crate::prelude::*;
use crate::ssr::form_reader;

pub const PAGE: &str = "/admin/tokens";
/// The parameter with a token's id. In a URL it asks for confirmation; in a posted form it revokes.
const REVOKE: &str = "revoke";

pub async fn change(
    access: &Access,
    authorized: &AuthorizedAction,
    values: &Params,
) -> PostResponse {
    if let Some(id) = values.get(REVOKE) {
        return match access.revoke_token(authorized, id).await {
            Ok(()) => PostResponse::Redirect(param("revoked", true).url(PAGE)),
            Err(error) => PostResponse::Render(PostOutcome::refused("", &error)),
        };
    }
    let mut fields = FormReader::new(values);
    let user = fields.require("user", form_reader::short_text);
    let role = fields.require("role", str::parse);
    let lifetime = fields.read("lifetime", humantime::parse_duration);
    let (Some(user), Some(role), []) = (user, role, fields.errors.as_slice()) else {
        return PostResponse::Render(PostOutcome::invalid(fields.errors));
    };
    let request = TokenRequest {
        user,
        role,
        groups: comma_separated(values.get("groups").unwrap_or_default()).map(Into::into).collect(),
        comment: values.get("comment").unwrap_or_default().trim().into(),
        lifetime_seconds: lifetime.map(|lifetime| lifetime.as_secs()),
    };
    PostResponse::Render(match access.create_token(authorized, request).await {
        Ok(token) => PostOutcome::TokenCreated(token),
        Err(error) => PostOutcome::refused("", &error),
    })
}

pub fn page(tokens: &TokenList, page_url: &PageUrl, posted: Option<&AdminPost>) -> AnyView {
    let blank = Params::default();
    let (mut made, mut form_state) = (nothing(), FormState { values: &blank, errors: &[] });
    match posted {
        Some(AdminPost { outcome: PostOutcome::TokenCreated(token), .. }) => made = secret(token),
        Some(AdminPost { values, outcome }) => {
            form_state = FormState { values, errors: outcome.errors() }
        }
        None => {}
    }
    let to_revoke =
        tokens.items.iter().find(|token| Some(token.id.as_str()) == page_url.params.get(REVOKE));
    let revoked = when(page_url.params.get("revoked").is_some(), || {
        view! { <p class="callout good" role="status">"The token has been revoked."</p> }.into_any()
    });
    let confirmation = to_revoke.map_or_else(nothing, revoke_confirmation);
    all([made, revoked, confirmation, form_card(&form_state), list_card(tokens, page_url)])
}

fn secret(NewToken { secret, token }: &NewToken) -> AnyView {
    let advice = "Copy it now: only its hash is kept, so it is never shown again. Give it to the \
                  CLI as ALLOT_TOKEN, to the API as a bearer token, or to the sign-in page.";
    let body = view! { <code class="secret">{secret.clone()}</code> <p class="muted">{advice}</p> };
    let title = format!("A new {} token for {}", token.role, token.user);
    card(title, nothing(), [block("pad stack", [body.into_any()])])
}

fn revoke_confirmation(token: &TokenRow) -> AnyView {
    let words = format!(
        "The {} token {} of {} stops working at once, and browsers that signed in with it are \
         signed out. This cannot be undone.",
        token.role, token.id, token.user
    );
    let content = all([
        block("pad", [text(words)]),
        hidden_fields(&param(REVOKE, &token.id)),
        actions("Revoke it", true, link(PAGE.into(), "Keep it")),
    ]);
    card("Revoke this token?", nothing(), [post_form("form", FormStep::Apply.url(PAGE), content)])
}

fn form_card(form_state: &FormState) -> AnyView {
    let roles = Role::ALL.map(|role| (role.as_str(), role.as_str()));
    let role_hint = "A submitter runs its own applications.";
    let fields = [
        form_state.input("user", "User", "", "Whose it is."),
        select(form_state.values, ("role", "Role"), role_hint, &roles),
        form_state.input("groups", "Groups", "none", "With commas, for the ACLs of queues."),
        form_state.input("lifetime", "Lifetime", "for ever", "Such as 12h or 90d."),
        form_state.input("comment", "Comment", "optional", "What it is for."),
    ];
    let content = all([block("fields compact", fields), actions("Create", true, nothing())]);
    card("Create a token", nothing(), [post_form("form", FormStep::Apply.url(PAGE), content)])
}

fn list_card(tokens: &TokenList, page_url: &PageUrl) -> AnyView {
    if tokens.items.is_empty() {
        let advice =
            text("The server's own admin token is not listed, and cannot be revoked here.");
        return card("Tokens", nothing(), [empty("No tokens", advice)]);
    }
    let table_row = |token: &TokenRow| {
        let comment = when(!token.comment.is_empty(), || note(&token.comment));
        let expiry = token.expires_at.map_or_else(|| muted("never"), timestamp);
        let revoke = all([text("Revoke"), span("unseen", text(format!(" {}", token.id)))]);
        let revoke = styled_link("button", param(REVOKE, &token.id).url(PAGE), revoke);
        let expired = when(token.expired, || badge("bad", "expired"));
        let cells = vec![
            cell("mono", text(&token.id)),
            cell("", all([text(token.role.as_str()), expired])),
            cell("who minor", text(token.groups.join(", "))),
            cell("minor", timestamp(token.created_at)),
            cell("who minor", text(&token.created_by)),
            cell("", expiry),
            cell("num", revoke),
        ];
        row("", all([text(&token.user), comment]), cells)
    };
    // This page is also the reply to its form, whose own URL is not one to link to.
    let page_url =
        PageUrl { path: PAGE.into(), params: page_url.params.only(&["sort", "cluster"]) };
    let (sort, mut items) = (TableSort::new(&page_url, "sort", ""), Vec::from_iter(&tokens.items));
    sort.apply(&mut items, |token, key| match key {
        "user" => token.user.as_str().into(),
        "id" => token.id.as_str().into(),
        "role" => token.role.as_str().into(),
        "groups" => token.groups.join(",").into(),
        "created" => token.created_at.into(),
        "by" => token.created_by.as_str().into(),
        "expires" => token.expires_at.into(),
        _ => SortValue::Missing,
    });
    let titles = [
        ("", "User"),
        ("", "Id"),
        ("", "Role"),
        ("minor", "Groups"),
        ("minor", "Created"),
        ("minor", "By"),
        ("", "Expires"),
    ];
    let mut head =
        Vec::from(titles.map(|(class, title)| sort.column(class, title, &title.to_lowercase())));
    head.push(action_column());
    let count = muted(format::count(tokens.items.len() as u64, "token"));
    card(
        "Tokens",
        count,
        [block("stacked", [table("Token list", head, items.into_iter().map(table_row))])],
    )
}
