//! `/sign-in`: says as whom the browser is signed in, and asks for a token.

#[cfg(feature = "ssr")]
pub mod server;

use crate::prelude::*;

/// A sentence about the browser's session (empty if there is none), and whether it can sign out.
type SessionStatus = (String, bool);

#[server(prefix = "/fn", endpoint = "session", input = GetUrl)]
async fn read_session() -> ServerFnResult<SessionStatus> {
    use allot_model::access::Identity;
    use allot_server::{AccessDenied, RequiredAccess};

    let caller = crate::ssr::caller();
    let words = match (&caller.identity, caller.check(RequiredAccess::Needs(Role::Viewer))) {
        (Some(Identity { user, role, .. }), _) => {
            let by = if caller.can_sign_out() { "" } else { " by a proxy" };
            format!("This browser is signed in{by} as {user}, with the role {role}.")
        }
        (None, Err(denied @ AccessDenied::NoRole)) => format!("You need a token: {denied}."),
        (None, _) => String::new(),
    };
    Ok(Ok((words, caller.can_sign_out())))
}

#[component]
pub fn SignInPage() -> impl IntoView {
    let frame = |data: PageData<_>| block("stack narrow", [heading("Sign in"), data.render(body)]);
    static_page(|_| read_session(), frame)
}

fn body((words, can_sign_out): &SessionStatus, page_url: &PageUrl) -> AnyView {
    let is_refused = page_url.params.get("refused").is_some();
    let next = page_url.params.get("next");
    let status = when(!words.is_empty(), || {
        let leave = when(*can_sign_out, || actions("Sign out", false, nothing()));
        let content = all([block("pad", [text(words)]), leave]);
        block("card", [form("post", "/sign-out".into(), content)])
    });
    // `next` means that the user was redirected here for lack of a role, even if signed in.
    let asks = is_refused || next.is_some() || !can_sign_out;
    all([status, when(asks, || token_form(next.unwrap_or("/sign-in"), is_refused))])
}

/// The form that asks for a token, and redirects to `next` after signing in.
pub fn token_form(next: &str, is_refused: bool) -> AnyView {
    let wrong = is_refused.then(|| FieldError {
        field: "token".into(),
        cause: "That is not this server's token, or it has expired or been revoked.".into(),
    });
    let field = FormState { values: &Params::default(), errors: wrong.as_slice() }.field(
        Field { input_type: "password", ..Field::text("token", "Token", "") },
        "One from an admin, ALLOT_ADMIN_TOKEN, or the one in the link that allot serve printed.",
        &[],
    );
    let content = all([
        block("pad", [field]),
        hidden_fields(&param("next", next)),
        actions("Sign in", true, nothing()),
    ]);
    block("card", [form("post", "/sign-in".into(), content)])
}
