//! Splits a script into statements, and refuses what would confuse the shell or reach past the database.

use super::{Kind, Token, tokens};
use crate::dialect::Dialect;

const OF_THE_SERVER: [&str; 8] = ["OWNED", "DATABASE", "ROLE", "USER", "GROUP", "TABLESPACE", "SYSTEM", "SUBSCRIPTION"];

/// Without their semicolons. An error starts with its line.
pub(crate) fn statements(script: &str, dialect: Dialect) -> Result<Vec<&str>, String> {
    let fault =
        |token: &Token<'_>, why: &str| format!("line {}: {why}", script[..token.start].matches('\n').count() + 1);
    let (mut statements, mut head) = (Vec::new(), Vec::<Token<'_>>::with_capacity(3));
    let (mut depth, mut last, mut skipped_to) = (0, [None::<Token<'_>>; 2], 0);
    let end = Token { kind: Kind::Sign, text: ";", start: script.len() };
    for token in tokens(script, dialect).chain([end]) {
        match (token.kind, token.text) {
            _ if token.start < skipped_to => continue,
            (Kind::Unclosed, _) => return Err(fault(&token, "a quote or a comment is never closed")),
            (Kind::Open, _) => depth += 1,
            (Kind::Close, _) if depth == 0 => return Err(fault(&token, "a `)` closes nothing")),
            (Kind::Close, _) => depth -= 1,
            (Kind::Sign, "\\")
                if ["\\restrict ", "\\unrestrict "].iter().any(|it| script[token.start..].starts_with(it)) =>
            {
                // pg_dump writes these around a dump.
                skipped_to = script[token.start..].find('\n').map_or(script.len(), |length| token.start + length);
                continue;
            }
            (Kind::Sign, "\\" | "." | "#") if head.is_empty() || token.text == "\\" => {
                return Err(fault(&token, "this is a command of the shell, and only SQL can be sent"));
            }
            (Kind::Sign, ";") => {
                let (Some(first), [before, Some(closing)]) = (head.first(), last) else { continue };
                let is_a_trigger =
                    dialect == Dialect::Sqlite && first.is("CREATE") && head.iter().any(|it| it.is("TRIGGER"));
                let is_open =
                    depth > 0 || (is_a_trigger && !(closing.is("END") && before.is_some_and(|it| it.text == ";")));
                if is_open && token.start == script.len() {
                    return Err(fault(first, "a `(` or a trigger is never closed"));
                }
                if !is_open {
                    refusal(&head).map_or(Ok(()), |why| Err(fault(first, why)))?;
                    // A dump has these. They matter to no query, and may be about another database.
                    if !first.is_any(&["GRANT", "REVOKE", "COMMENT"]) {
                        statements.push(&script[first.start..closing.span().end]);
                    }
                    head.clear();
                    continue;
                }
            }
            _ => {}
        }
        if head.len() < 3 {
            head.push(token);
        }
        last = [last[1], Some(token)];
    }
    Ok(statements)
}

fn refusal(head: &[Token<'_>]) -> Option<&'static str> {
    match head {
        [verb, ..] if verb.is("COPY") => Some("COPY is not supported: dump the rows with `pg_dump --inserts`"),
        [verb, object, ..]
            if verb.is_any(&["ATTACH", "REASSIGN", "SECURITY"])
                || (verb.is_any(&["CREATE", "ALTER", "DROP"]) && object.is_any(&OF_THE_SERVER)) =>
        {
            Some("this statement reaches past the scratch database")
        }
        _ => None,
    }
}
