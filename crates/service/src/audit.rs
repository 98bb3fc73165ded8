//! The audit log: every change, and every request for a change that was refused.
//!
//! A change and its entry are saved in one transaction. The log is bounded, and an entry is evicted
//! only by entries of its own [`Category`], so a flood of refusals cannot hide what admins did. Its
//! text is printable, short and free of tokens.

use std::net::IpAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use allot_model::access::{Identity, Role};
use allot_model::format::{count, printable};
use allot_model::query::Paging;
use allot_model::report::{AuditField, AuditFilter, AuditList, AuditOutcome, AuditRow};
use rusqlite::{Connection, Row, params};
use tokio::task::spawn_blocking;

use crate::time::now_millis;
use crate::tokens::redacted;
use crate::{Store, StoreError};

const MAX_TEXT_CHARS: usize = 500;
/// Old entries are evicted once in this many inserts, since that scans every category.
const TRIM_EVERY: i64 = 1000;
/// Spaces out writes of refusals, so that a flood of them leaves the disk to real changes.
const MIN_FLUSH_INTERVAL: Duration = Duration::from_millis(250);
/// The most refusals in one write. Further ones are only counted.
const MAX_PENDING_REFUSALS: usize = 250;

/// A request for a change whose caller has the role for it, as the audit log will name it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AuthorizedAction {
    pub who: Identity,
    pub address: Option<IpAddr>,
    /// The interface: `console`, `api` or `yarn`.
    pub via: &'static str,
    /// The request, such as `POST /api/v1/apps`.
    pub action: String,
}

/// Each category has its own retention limit. The numbers are stored, in the `shelf` column.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Category {
    /// Versions of the configuration, and tokens.
    Admin = 0,
    /// Applications, node registrations and sign-ins.
    Routine = 1,
    /// Refused requests with valid credentials.
    Refused = 2,
    RefusedAnonymous = 3,
}

/// How many of its newest entries each category keeps.
const RETENTION: [(Category, u32); 4] = [
    (Category::Admin, 100_000),
    (Category::Routine, 100_000),
    (Category::Refused, 20_000),
    (Category::RefusedAnonymous, 20_000),
];

#[derive(Debug)]
pub(crate) struct AuditEntry {
    at: u64,
    category: Category,
    user: String,
    role: Option<Role>,
    address: Option<IpAddr>,
    via: &'static str,
    action: String,
    detail: String,
}

impl AuditEntry {
    /// The entry for a change that was made. `detail` says what it did.
    pub fn done(category: Category, authorized: &AuthorizedAction, detail: &str) -> Self {
        let AuthorizedAction { who, address, via, action } = authorized;
        Self::new(category, Some(who), *address, via, action, detail)
    }

    fn new(
        category: Category,
        who: Option<&Identity>,
        address: Option<IpAddr>,
        via: &'static str,
        action: &str,
        detail: &str,
    ) -> Self {
        let (user, role) = who.map(|who| (sanitized(&who.user), who.role)).unzip();
        let (action, detail) = (sanitized(action), sanitized(detail));
        let (at, user) = (now_millis(), user.unwrap_or_default());
        Self { at, category, user, role, address, via, action, detail }
    }

    /// `cluster` is empty if the entry concerns no cluster.
    pub fn insert(&self, tx: &Connection, cluster: &str) -> rusqlite::Result<()> {
        let mut insert = tx.prepare_cached(
            "INSERT INTO audit (at, shelf, user, role, address, via, action, cluster, detail)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9)",
        )?;
        let id = insert.insert(params![
            self.at as i64,
            self.category as u8,
            self.user,
            self.role.map_or("", Role::as_str),
            self.address.map(|address| address.to_string()).unwrap_or_default(),
            self.via,
            self.action,
            sanitized(cluster),
            self.detail,
        ])?;
        if id % TRIM_EVERY == 0 { trim(tx, RETENTION) } else { Ok(()) }
    }
}

fn trim(tx: &Connection, kept: [(Category, u32); 4]) -> rusqlite::Result<()> {
    let mut cut = tx.prepare_cached(
        "DELETE FROM audit WHERE shelf = ?1
         AND id <= (SELECT id FROM audit WHERE shelf = ?1 ORDER BY id DESC LIMIT 1 OFFSET ?2)",
    )?;
    kept.into_iter().try_for_each(|(category, kept)| cut.execute((category as u8, kept)).map(drop))
}

fn sanitized(text: &str) -> String {
    let end = |text: &str| text.char_indices().nth(MAX_TEXT_CHARS).map(|(end, _)| end);
    let start = end(text).map(|end| format!("{}…", &text[..end]));
    // An escape is longer than its character, so the text is cut a second time.
    let safe = printable(&redacted(start.as_deref().unwrap_or(text)));
    end(&safe).map(|end| format!("{}…", &safe[..end])).unwrap_or(safe)
}

/// Reads the audit log, and writes refusals to it in the background.
#[derive(Clone, Debug)]
pub struct AuditLog {
    store: Store,
    pending: Arc<Mutex<PendingRefusals>>,
    /// Held while refusals are being written, so that a reader who has flushed finds them all.
    flushing: Arc<Mutex<()>>,
}

#[derive(Debug, Default)]
struct PendingRefusals {
    entries: Vec<AuditEntry>,
    dropped: u64,
    /// Whether a background task is running that will write `entries`.
    has_flusher: bool,
}

impl AuditLog {
    pub fn new(store: Store) -> Self {
        Self { store, pending: Arc::default(), flushing: Arc::default() }
    }

    /// Queues an entry for a refused request. It must be called inside a Tokio runtime.
    pub fn refused(
        &self,
        who: Option<&Identity>,
        address: Option<IpAddr>,
        via: &'static str,
        action: &str,
        cause: &str,
    ) {
        let category = who.map_or(Category::RefusedAnonymous, |_| Category::Refused);
        // Anonymous callers may fill only half the queue, so they cannot crowd out users' entries.
        let room = who.map_or(MAX_PENDING_REFUSALS / 2, |_| MAX_PENDING_REFUSALS);
        let mut pending = self.pending();
        if pending.entries.len() < room {
            pending.entries.push(AuditEntry::new(category, who, address, via, action, cause));
        } else {
            pending.dropped += 1;
        }
        if !std::mem::replace(&mut pending.has_flusher, true) {
            tokio::spawn(self.clone().flush_until_idle());
        }
    }

    async fn flush_until_idle(self) {
        loop {
            let log = self.clone();
            spawn_blocking(move || log.flush()).await.ok();
            tokio::time::sleep(MIN_FLUSH_INTERVAL).await;
            let mut pending = self.pending();
            if pending.entries.is_empty() {
                pending.has_flusher = false;
                return;
            }
        }
    }

    /// Writes the queued refusals. It blocks.
    pub fn flush(&self) {
        let _flushing = self.flushing.lock().unwrap_or_else(PoisonError::into_inner);
        let (mut entries, dropped) = {
            let pending = &mut *self.pending();
            (std::mem::take(&mut pending.entries), std::mem::take(&mut pending.dropped))
        };
        if dropped > 0 {
            let detail = format!("too many at once to list: {}", count(dropped, "refusal"));
            entries.push(AuditEntry::new(Category::RefusedAnonymous, None, None, "", "", &detail));
        }
        let Some(first) = entries.first() else { return };
        let written =
            self.store.write(|tx| entries.iter().try_for_each(|entry| entry.insert(tx, "")));
        if let Err(error) = written {
            let (lost, AuditEntry { user, action, detail, .. }) = (entries.len() as u64, first);
            let lost = count(lost, "refusal");
            tracing::warn!("cannot log {lost}: {error}; the first is `{user}` {action}: {detail}");
        }
    }

    /// The matching entries, the newest first. It blocks.
    pub fn list(&self, filter: &AuditFilter, paging: Paging) -> Result<AuditList, StoreError> {
        const MATCHING: &str = "FROM audit
            WHERE (?1 IS NULL OR user = ?1) AND (?2 IS NULL OR (shelf >= 2) = ?2)
            AND (?3 IS NULL OR instr(lower(concat_ws(char(10), action, detail, address, cluster)), ?3))
            AND at >= ?4 AND id < ?5";
        self.flush();
        let signed = |number: u64| i64::try_from(number).unwrap_or(i64::MAX);
        let (user, is_refused) =
            (&filter.user, filter.outcome.map(|outcome| outcome == AuditOutcome::Refused));
        let search = filter.search.as_deref().map(str::to_ascii_lowercase);
        let (since, before) =
            (filter.since.map_or(0, signed), filter.before.map_or(i64::MAX, signed));
        let [limit, offset] = [paging.limit, paging.offset].map(|rows| signed(rows as u64));
        let (field, descends) = filter.sort.unwrap_or((AuditField::At, true));
        let direction = if descends { "DESC" } else { "ASC" };
        // Sorted by time before id: a refusal is written late, so its id may be out of order.
        let order = match field {
            AuditField::At => format!("at {direction}, id {direction}"),
            AuditField::Outcome => format!("shelf >= 2 {direction}, at DESC, id DESC"),
            field => format!("{} {direction}, at DESC, id DESC", field.as_str()),
        };
        self.store.read(|db| {
            let values = (user, is_refused, &search, since, before);
            let total: i64 =
                db.query_row(&format!("SELECT count(*) {MATCHING}"), values, |row| row.get(0))?;
            let mut rows = db.prepare(&format!(
                "SELECT id, at, shelf >= 2, user, role, address, via, action, cluster, detail
                 {MATCHING} ORDER BY {order} LIMIT ?6 OFFSET ?7"
            ))?;
            let values = (user, is_refused, &search, since, before, limit, offset);
            let items = rows.query_map(values, row_of)?.collect::<Result<_, _>>()?;
            Ok(AuditList { total: total as u64, durable: self.store.is_durable(), items })
        })
    }

    /// Narrows `filter` to the entries logged so far, so that paging is stable. It blocks.
    pub fn pinned(&self, filter: AuditFilter) -> Result<AuditFilter, StoreError> {
        self.flush();
        let next = "SELECT ifnull(max(id), 0) + 1 FROM audit";
        let next = self.store.read(|db| db.query_row(next, [], |row| row.get::<_, i64>(0)))? as u64;
        Ok(AuditFilter { before: Some(filter.before.map_or(next, |id| id.min(next))), ..filter })
    }

    fn pending(&self) -> MutexGuard<'_, PendingRefusals> {
        self.pending.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn row_of(row: &Row) -> rusqlite::Result<AuditRow> {
    Ok(AuditRow {
        id: row.get::<_, i64>(0)? as u64,
        at: row.get::<_, i64>(1)? as u64,
        outcome: if row.get(2)? { AuditOutcome::Refused } else { AuditOutcome::Done },
        user: row.get(3)?,
        role: row.get::<_, String>(4)?.parse().ok(),
        address: row.get(5)?,
        via: row.get(6)?,
        action: row.get(7)?,
        cluster: row.get(8)?,
        detail: row.get(9)?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn details(log: &AuditLog) -> Vec<String> {
        let list = log.list(&AuditFilter::default(), Paging::ALL).unwrap();
        list.items.into_iter().map(|row| row.detail).collect()
    }

    #[test]
    fn a_flood_evicts_only_its_own_category() {
        let log = AuditLog::new(Store::default());
        let add = |category, detail: &str| {
            let entry = AuditEntry::new(category, None, None, "api", "", detail);
            log.store.write(|tx| entry.insert(tx, "")).unwrap();
        };
        add(Category::Admin, "edit");
        (0..5).for_each(|number| add(Category::RefusedAnonymous, &number.to_string()));
        log.store.write(|tx| trim(tx, RETENTION.map(|(category, _)| (category, 2)))).unwrap();
        assert_eq!(details(&log), ["4", "3", "edit"]);
    }

    #[tokio::test]
    async fn refusals_beyond_one_write_are_counted() {
        let log = AuditLog::new(Store::default());
        (0..MAX_PENDING_REFUSALS).for_each(|_| log.refused(None, None, "api", "", "no"));
        let details = details(&log);
        assert_eq!(details.len(), MAX_PENDING_REFUSALS / 2 + 1);
        assert_eq!(details[0], "too many at once to list: 125 refusals");
    }

    #[test]
    fn text_is_printable_short_and_without_tokens() {
        let token = format!("allot_{}", "0a".repeat(24));
        assert_eq!(
            sanitized(&format!("a\n\u{1b}[2J /{token}/allot_x")),
            "a\\n\\u{1b}[2J /allot_…/allot_x"
        );
        assert_eq!(sanitized(&"\u{1b}".repeat(9999)).chars().count(), MAX_TEXT_CHARS + 1);
        assert_eq!(sanitized(&"é".repeat(9999)), "é".repeat(MAX_TEXT_CHARS) + "…");
    }
}
