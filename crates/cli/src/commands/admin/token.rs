//! `allot admin token`: creates, lists and revokes API tokens.

use std::time::Duration;

use allot_model::access::Role;
use allot_server::columns::timestamp;
use clap::Subcommand;

use super::{ReplyFormat, ServerFlags, warn_unless_durable};
use crate::prelude::*;

#[derive(Subcommand)]
pub enum TokenCommand {
    /// Make a token, and print its secret, which is never shown again
    Create(CreateTokenArgs),
    /// List the tokens that have not been revoked
    List(FormatFlag),
    /// End tokens, and the sign-ins and streams that they began
    Revoke {
        /// As `allot admin token list` gives it
        #[arg(value_name = "ID", required = true)]
        ids: Vec<String>,
    },
}

#[derive(Args)]
pub struct CreateTokenArgs {
    /// Whose it is; a submitter's applications get this as their user
    user: String,
    /// What it allows: viewer, submitter or admin
    #[arg(long)]
    role: Role,
    /// A group that its user is in, for the ACLs of queues; may be repeated
    #[arg(long = "group", value_name = "NAME", value_delimiter = ',')]
    groups: Vec<String>,
    /// How long it works, such as 12h or 90d [default: until it is revoked]
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    expires_in: Option<Duration>,
    /// What it is for
    #[arg(short = 'm', long, value_name = "TEXT")]
    comment: Option<String>,
    #[command(flatten)]
    output: FormatFlag,
}

#[derive(Args)]
pub struct FormatFlag {
    /// Text for people, or the API's answer
    #[arg(short = 'o', long = "output", value_name = "FORMAT", default_value = "table")]
    format: ReplyFormat,
}

impl TokenCommand {
    pub fn run(self, server: &ServerFlags) -> Result<()> {
        let client = server.connect()?;
        match self {
            Self::Create(CreateTokenArgs { user, role, groups, expires_in, comment, output }) => {
                let lifetime_seconds = expires_in.map(|time| time.as_secs());
                let comment = comment.unwrap_or_default();
                let request = TokenRequest { user, role, groups, comment, lifetime_seconds };
                // Asked first, so that nothing can fail between creating and printing the secret.
                warn_unless_durable(client.tokens()?.durable);
                let made = client.create_token(&request)?;
                let id = printable(&made.token.id);
                terminal::note(format_args!("Made token {id}. Its secret is shown only now."));
                output.format.print(&made, |made, out| writeln!(out, "{}", printable(&made.secret)))
            }
            Self::List(FormatFlag { format }) => format.print(&client.tokens()?, table),
            Self::Revoke { ids } => ids.iter().try_for_each(|id| {
                client.revoke_token(id)?;
                terminal::print(format_args!("Revoked token {}.\n", printable(id)))
            }),
        }
    }
}

fn table(list: &TokenList, out: &mut dyn Write) -> io::Result<()> {
    warn_unless_durable(list.durable);
    Table::new(&list.items)
        .text("Id", |token| &token.id)
        .text("User", |token| &token.user)
        .text("Role", |token| token.role.as_str())
        .text("Groups", |token| token.groups.join(","))
        .if_any()
        .text("Made", |token| timestamp(token.created_at))
        .text("By", |token| &token.created_by)
        .text("Expires", |token| match token.expires_at {
            _ if token.expired => "expired".into(),
            at => at.map_or_else(|| "never".into(), timestamp),
        })
        .prose("Comment", |token| &token.comment)
        .if_any()
        .write_with(&[count(list.items.len() as u64, "token") + "."], out)
}
