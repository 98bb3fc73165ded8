//! A what-if as a comment for a pull request, in GitHub's Markdown.
//!
//! Invariant: no text from the cluster or the change can make markup, a link or a mention.

use super::queues;
use super::sections::{Cell, Section, View};
use crate::prelude::*;

/// Keeps a comment readable, and as a rule within GitHub's 65,536 characters.
const MAX_ROWS: usize = 50;

pub fn write(view: &View<'_>, out: &mut dyn Write) -> io::Result<()> {
    let report = view.report;
    writeln!(out, "## Allot: what this change would do\n\n**{}**\n", escaped(&report.summary))?;
    for change in &report.changes {
        writeln!(out, "- {}", escaped(&sentence(change)))?;
    }
    let max_rows = if view.all { usize::MAX } else { MAX_ROWS };
    for section in view.sections().into_iter().chain(queue_section(view)) {
        write_section(&section, max_rows, out)?;
    }
    view.notes().into_iter().try_for_each(|note| writeln!(out, "\n> {}", escaped(note)))
}

fn queue_section(view: &View<'_>) -> Option<Section> {
    let row = |change| {
        let differences = queues::differences(change, view.chosen).into_iter();
        let phrases = differences.map(|(name, phrases)| format!("{name}: {}", phrases.join(", ")));
        vec![queues::caption(change), phrases.collect::<Vec<_>>().join("; ")]
    };
    let WhatIf { queues, queue_count, .. } = view.report;
    (*queue_count > 0).then(|| Section {
        title: "Queues, before any waiting work starts".into(),
        columns: vec![("Queue".into(), Cell::Text), ("Changes".into(), Cell::Sentence)],
        rows: queues.iter().map(row).collect(),
        footer: view.rows.shown_rows(queues.len(), *queue_count),
        is_minor: true,
    })
}

fn write_section(section: &Section, max_rows: usize, out: &mut dyn Write) -> io::Result<()> {
    let Section { title, columns, rows, footer, is_minor } = section;
    match is_minor {
        // Only Allot's own words are the titles of folded sections, where Markdown is not read.
        true => writeln!(out, "\n<details><summary>{title} ({})</summary>", rows.len())?,
        false => writeln!(out, "\n### {}", escaped(title))?,
    }
    if !rows.is_empty() {
        let line = |cells: Vec<String>| format!("| {} |", cells.join(" | "));
        let rule = |cell| if cell == Cell::Number { "---:" } else { "---" };
        writeln!(out, "\n{}", line(columns.iter().map(|(title, _)| title.clone()).collect()))?;
        writeln!(out, "{}", line(columns.iter().map(|&(_, cell)| rule(cell).into()).collect()))?;
        for row in rows.iter().take(max_rows) {
            let cells = row.iter().zip(columns).map(|(text, &(_, cell))| {
                if cell == Cell::Name { name(text) } else { escaped(text) }
            });
            writeln!(out, "{}", line(cells.collect()))?;
        }
    }
    if rows.len() > max_rows {
        let rest = integer((rows.len() - max_rows) as u128);
        writeln!(out, "\nAnd {rest} more, which `--all` lists.")?;
    }
    if !footer.is_empty() {
        writeln!(out, "\n{footer}")?;
    }
    if *is_minor { writeln!(out, "\n</details>") } else { Ok(()) }
}

/// A name as code, unless it has characters that could end the code or the cell.
fn name(text: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_./:@".contains(c);
    if !text.is_empty() && text.chars().all(is_plain) { format!("`{text}`") } else { escaped(text) }
}

/// `text` as it is to be read, on one line.
fn escaped(text: &str) -> String {
    // GitHub finds mentions, references and bare links after it has read the escapes. An unseen
    // word joiner breaks them up.
    const JOINER: &str = "&#8288;";
    let mut safe = String::new();
    for c in printable(text).trim().chars() {
        match c {
            '<' => safe += "&lt;",
            '>' => safe += "&gt;",
            '&' => safe += "&amp;",
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' => safe.extend(['\\', c]),
            '@' | '#' => safe += &format!("{c}{JOINER}"),
            _ => safe.push(c),
        }
    }
    safe.replace("://", &format!(":{JOINER}//")).replace("www.", &format!("www{JOINER}."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_user_s_text_makes_no_markup() {
        assert_eq!(name("shop/web-1"), "`shop/web-1`");
        assert_eq!(name("a`|\n<b>"), r"a\`\|\\n&lt;b&gt;");
        assert_eq!(escaped("**[x](y)** &lt;"), r"\*\*\[x\](y)\*\* &amp;lt;");
        assert_eq!(escaped("@ann #1"), "@&#8288;ann #&#8288;1");
        assert_eq!(escaped("https://www.a.example"), "https:&#8288;//www&#8288;.a.example");
    }
}
