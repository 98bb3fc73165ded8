//! Reports on who may do what, and on who did what.

use super::wording::or_empty;
use crate::Params;
use crate::access::{Identity, Role};
use crate::choice::{choices, parse_as_choice};
use crate::query::QueryError;

reports! {
    /// The identity that the server sees for a request.
    pub struct WhoAmI {
        /// `null` for a request with no credentials.
        pub identity: Option<Identity>,
        /// The client's address, as the audit log and the rate limits see it.
        pub address: Option<String>,
    }

    /// The tokens that have not been revoked, the newest first.
    pub struct TokenList {
        /// False if the server keeps nothing across a restart.
        pub durable: bool,
        /// The tokens.
        pub items: Vec<TokenRow>,
    }

    /// One token, without its secret.
    pub struct TokenRow {
        /// The token's public id, used in lists and in the audit log.
        pub id: String,
        /// The user that the token authenticates.
        pub user: String,
        /// What it allows.
        pub role: Role,
        /// The groups that its user is in.
        pub groups: Vec<String>,
        /// What it is for.
        pub comment: String,
        /// When it was made, in milliseconds since 1970.
        pub created_at: u64,
        /// Who made it.
        pub created_by: String,
        /// When it stops working, in milliseconds since 1970; `null` for never.
        pub expires_at: Option<u64>,
        /// Whether that time has passed.
        pub expired: bool,
    }

    /// A request to create a token.
    #[serde(deny_unknown_fields)]
    pub struct TokenRequest {
        /// The user that the token authenticates, and the `user` of the applications that a
        /// submitter sends with it.
        pub user: String,
        /// What it allows.
        pub role: Role,
        /// The groups that its user is in, for the ACLs of queues.
        #[serde(default)]
        pub groups: Vec<String>,
        /// What it is for.
        #[serde(default)]
        pub comment: String,
        /// For how many seconds it works; for ever if unset.
        #[serde(default)]
        pub lifetime_seconds: Option<u64>,
    }

    /// A token that has just been made.
    pub struct NewToken {
        /// The secret. The server keeps only its hash, so it is never shown again.
        pub secret: String,
        /// The token, as lists show it.
        pub token: TokenRow,
    }

    /// Some entries of the audit log, the newest first.
    pub struct AuditList {
        /// How many match.
        pub total: u64,
        /// False if the server keeps nothing across a restart.
        pub durable: bool,
        /// The requested page of rows.
        pub items: Vec<AuditRow>,
    }

    /// One change that was made or refused.
    pub struct AuditRow {
        /// Its number, which rises with each entry.
        pub id: u64,
        /// When, in milliseconds since 1970.
        pub at: u64,
        /// Who asked; empty if they had no valid credentials.
        pub user: String,
        /// Their role at the time.
        pub role: Option<Role>,
        /// The address that the request came from; empty if that is not known.
        pub address: String,
        /// The interface that was used: `console`, `api` or `yarn`.
        pub via: String,
        /// What was asked, such as `POST /api/v1/apps`.
        pub action: String,
        /// The cluster that was changed; empty for a refusal, and for a change to the server itself.
        pub cluster: String,
        /// Whether the change was made.
        pub outcome: AuditOutcome,
        /// What was done, or why it was refused.
        pub detail: String,
    }

    /// The result of a request for a change.
    #[derive(Copy, Eq)]
    pub enum AuditOutcome {
        /// It was made.
        Done,
        /// It was not made.
        Refused,
    }
}

choices!(AuditOutcome { Done: "done", Refused: "refused" });
parse_as_choice!(AuditOutcome, str::eq);

/// A field by which audit entries can be sorted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AuditField {
    At,
    User,
    Outcome,
    Detail,
    Address,
}

choices!(AuditField {
    At: "at",
    User: "user",
    Outcome: "outcome",
    Detail: "detail",
    Address: "address"
});
parse_as_choice!(AuditField, str::eq);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct AuditFilter {
    pub user: Option<String>,
    pub outcome: Option<AuditOutcome>,
    /// Only those whose action, detail, address or cluster contains this, in any ASCII letter case.
    pub search: Option<String>,
    /// Only those from this time on, in milliseconds since 1970.
    pub since: Option<u64>,
    /// Only entries with a lower id, which keeps pages stable while the log grows.
    pub before: Option<u64>,
    /// The field to sort by, and whether the order descends. Without it, the newest is first.
    pub sort: Option<(AuditField, bool)>,
}

impl AuditFilter {
    pub fn from_params(params: &Params) -> Result<Self, QueryError> {
        let sort = params.get("sort").map(|order| {
            let field = order.strip_prefix('-').unwrap_or(order).parse::<AuditField>();
            field.map(|field| (field, order.starts_with('-')))
        });
        Ok(Self {
            sort: sort.transpose().map_err(|error| QueryError::bad("sort", error))?,
            user: params.get("user").map(Into::into),
            outcome: params.read("outcome")?,
            search: params.get("search").map(Into::into),
            since: params.read("since")?,
            before: params.read("before")?,
        })
    }

    pub fn params(&self) -> Params {
        Params::default()
            .plus("user", self.user.as_deref().unwrap_or_default())
            .plus("outcome", self.outcome.map_or("", AuditOutcome::as_str))
            .plus("search", self.search.as_deref().unwrap_or_default())
            .plus("since", or_empty(self.since))
            .plus("before", or_empty(self.before))
            .plus(
                "sort",
                or_empty(self.sort.map(|(field, descends)| {
                    [if descends { "-" } else { "" }, field.as_str()].concat()
                })),
            )
    }
}
