//! Where the admin token is pasted, by those who do not have the link that `allot serve` prints.

use allot_model::Params;
use leptos::prelude::*;
use leptos::server_fn::codec::GetUrl;

use crate::address::Address;
use crate::components::form::{Fault, Field, Filled, actions, form, hidden_fields};
use crate::components::layout::*;
use crate::loader::{Reply, still_page};

/// Whether the browser is signed in.
#[server(prefix = "/fn", endpoint = "session", input = GetUrl)]
async fn read_session() -> Reply<bool> {
    Ok(Ok(crate::console::is_signed_in()))
}

#[component]
pub fn SignInPage() -> impl IntoView {
    still_page(
        |_| read_session(),
        |feed| block("stack narrow", [heading("Sign in"), feed.region(body)]),
    )
}

fn body(is_signed_in: &bool, address: &Address) -> AnyView {
    let is_refused = address.params.get("refused").is_some();
    if is_refused || !is_signed_in {
        return token_form(address.params.get("next").unwrap_or("/sign-in"), is_refused);
    }
    let state = block("pad", [text("This browser is signed in with the admin token.")]);
    let leave = actions("Sign out", false, link("/submit".into(), "Submit work"));
    block("card", [form("post", "/sign-out".into(), all([state, leave]))])
}

/// Asks for the token, and then leads to `next`.
pub fn token_form(next: &str, is_refused: bool) -> AnyView {
    let wrong = is_refused.then(|| Fault {
        field: "token".into(),
        cause: "That is not this server's token. Unless it is given one, it makes a new one at each start."
            .into(),
    });
    let field = Filled { values: &Params::default(), faults: wrong.as_slice() }.field(
        Field { kind: "password", ..Field::text("token", "Admin token", "") },
        "Changes need it. It is ALLOT_ADMIN_TOKEN, or in the sign-in link that allot serve printed.",
        &[],
    );
    let content = all([
        block("pad", [field]),
        hidden_fields(&Params::default().with("next", next)),
        actions("Sign in", true, nothing()),
    ]);
    block("card", [form("post", "/sign-in".into(), content)])
}
