//! `/admin/tokens`: the server's tokens, the form that makes one, and revoking.
//!
//! Invariant: a secret is in the one reply to the form that made it, and never in a URL.

use allot_model::access::Role;
use allot_model::report::{NewToken, TokenList, TokenRequest, TokenRow};
use allot_model::{Params, format};
use allot_server::{Access, Act};
use leptos::prelude::*;

use super::change::Step;
use super::post::{Next, Outcome, Posted};
use super::widgets::{action_column, items, moment, post_form, select};
use crate::components::chips::badge;
use crate::components::empty_states::empty;
use crate::components::form::{Field, Filled, actions, hidden_fields};
use crate::components::layout::*;
use crate::page_url::Address;
use crate::ssr::form_reader::{self, Fields};

pub const PAGE: &str = "/admin/tokens";
/// The id of the token to revoke: in an address it asks, and in a posted form it does it.
const REVOKE: &str = "revoke";

pub async fn change(access: &Access, act: &Act, values: &Params) -> Next {
    if let Some(id) = values.get(REVOKE) {
        return match access.revoke_token(act, id).await {
            Ok(()) => Next::Go(Params::default().with("revoked", true).url(PAGE)),
            Err(error) => Next::Show(Outcome::refused("", &error)),
        };
    }
    let mut fields = Fields { values, faults: Vec::new() };
    let user = fields.require("user", form_reader::name);
    let role = fields.require("role", str::parse);
    let lifetime = fields.read("lifetime", humantime::parse_duration);
    let Some((user, role)) = user.zip(role).filter(|_| fields.faults.is_empty()) else {
        return Next::Show(Outcome::faulty(fields.faults));
    };
    let request = TokenRequest {
        user,
        role,
        groups: items(values.get("groups").unwrap_or_default()).map(Into::into).collect(),
        comment: values.get("comment").unwrap_or_default().trim().into(),
        lifetime_seconds: lifetime.map(|lifetime| lifetime.as_secs()),
    };
    Next::Show(match access.create_token(act, request).await {
        Ok(token) => Outcome::TokenMade(token),
        Err(error) => Outcome::refused("", &error),
    })
}

pub fn page(tokens: &TokenList, address: &Address, posted: Option<&Posted>) -> AnyView {
    let blank = Params::default();
    let (made, filled) = match posted {
        Some(Posted { outcome: Outcome::TokenMade(token), .. }) => (secret(token), None),
        Some(Posted { values, outcome }) => {
            (nothing(), Some(Filled { values, faults: outcome.faults() }))
        }
        None => (nothing(), None),
    };
    let doomed = tokens.items.iter().find(|it| Some(it.id.as_str()) == address.params.get(REVOKE));
    let revoked = when(address.params.get("revoked").is_some(), || {
        view! { <p class="callout good" role="status">"The token has been revoked."</p> }.into_any()
    });
    let form = form_card(&filled.unwrap_or(Filled { values: &blank, faults: &[] }));
    all([made, revoked, doomed.map_or_else(nothing, question), form, list_card(tokens)])
}

fn secret(NewToken { secret, token }: &NewToken) -> AnyView {
    let advice = "Copy it now: only its hash is kept, so it is never shown again. Give it to the \
                  CLI as ALLOT_TOKEN, to the API as a bearer token, or to the sign-in page.";
    let body = view! { <code class="secret">{secret.clone()}</code> <p class="muted">{advice}</p> };
    let title = format!("A new {} token for {}", token.role, token.user);
    card(title, nothing(), [block("pad stack", [body.into_any()])])
}

fn question(token: &TokenRow) -> AnyView {
    let words = format!(
        "The {} token {} of {} stops working at once, and browsers that signed in with it are \
         signed out. This cannot be undone.",
        token.role, token.id, token.user
    );
    let content = all([
        block("pad", [text(words)]),
        hidden_fields(&Params::default().with(REVOKE, &token.id)),
        actions("Revoke it", true, link(PAGE.into(), "Keep it")),
    ]);
    card("Revoke this token?", nothing(), [post_form("form", Step::Apply.url(PAGE), content)])
}

fn form_card(filled: &Filled) -> AnyView {
    let field = |name, label, unset, hint| filled.field(Field::text(name, label, unset), hint, &[]);
    let roles = Role::ALL.map(|role| (role.as_str(), role.as_str()));
    let fields = [
        field("user", "User", "", "Whose it is."),
        select(filled.values, ("role", "Role"), "A submitter runs its own applications.", &roles),
        field("groups", "Groups", "none", "With commas, for the ACLs of queues."),
        field("lifetime", "Lifetime", "for ever", "Such as 12h or 90d."),
        field("comment", "Comment", "optional", "What it is for."),
    ];
    let content = all([block("fields compact", fields), actions("Create", true, nothing())]);
    card("Create a token", nothing(), [post_form("form", Step::Apply.url(PAGE), content)])
}

fn list_card(tokens: &TokenList) -> AnyView {
    if tokens.items.is_empty() {
        let advice =
            text("The server's own admin token is not listed, and cannot be revoked here.");
        return card("Tokens", nothing(), [empty("No tokens", advice)]);
    }
    let line = |token: &TokenRow| {
        let note = |words: &str| when(!words.is_empty(), || span("note", text(words)));
        let expiry = token.expires_at.map_or_else(|| muted("never"), moment);
        let revoke = all([text("Revoke"), span("unseen", text(format!(" {}", token.id)))]);
        let revoke =
            styled_link("button", Params::default().with(REVOKE, &token.id).url(PAGE), revoke);
        let cells = vec![
            cell("mono", text(&token.id)),
            cell(
                "",
                all([text(token.role.as_str()), when(token.expired, || badge("bad", "expired"))]),
            ),
            cell("who", text(token.groups.join(", "))),
            cell("", moment(token.created_at)),
            cell("who", text(&token.created_by)),
            cell("", expiry),
            cell("num", revoke),
        ];
        row("", all([text(&token.user), note(&token.comment)]), cells)
    };
    let head = ["User", "Id", "Role", "Groups", "Created", "By", "Expires"];
    let head = head.into_iter().map(|title| column("", title)).chain([action_column()]).collect();
    let count = muted(format::count(tokens.items.len() as u64, "token"));
    card("Tokens", count, [table("Token list", head, tokens.items.iter().map(line).collect())])
}
