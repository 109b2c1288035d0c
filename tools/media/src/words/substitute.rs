//! Whole words and phrases, replaced from the user's table.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use morphgrid_engine::expr::Call;
use morphgrid_engine::value::{MAX_BYTES, Value};

use super::case::cased_like;
use super::sample;
use super::table::Table;
use super::tokens::tokens;
use crate::arguments::Arguments;

struct Match {
    place: Range<usize>,
    key: String,
}

pub(crate) fn substitute(call: &mut Call<'_>) -> Result<Value, String> {
    let (text, count) = (call.text("x")?, call.whole("count")?);
    let table = Table::of(call.value("table")?, call.setting)?;
    let matches = matches(&text, &table);

    let mut taken = HashSet::new();
    let distinct = matches.iter().map(|found| &*found.key).filter(|key| taken.insert(*key)).collect();
    let mut chosen = HashMap::new();
    for key in sample(distinct, count.unwrap_or(usize::MAX), call.draws) {
        // Two names stay two, as far as the table allows.
        let mut options: Vec<_> =
            table.replacements(key).filter(|it| it.key == key || !taken.contains(&*it.key)).collect();
        if options.is_empty() {
            options.extend(table.replacements(key));
        }
        let replacement = options[call.draws.index(options.len())];
        taken.insert(&replacement.key);
        chosen.insert(key, &replacement.text);
    }

    let (mut made, mut done) = (String::new(), 0);
    for Match { place, key } in &matches {
        let Some(replacement) = chosen.get(&**key) else { continue };
        made.push_str(&text[done..place.start]);
        made.push_str(&cased_like(&text[place.clone()], replacement));
        done = place.end;
        if made.len() > MAX_BYTES {
            return Err(format!("the result is larger than the limit of {} MiB", MAX_BYTES >> 20));
        }
    }
    made.push_str(&text[done..]);
    Ok(made.as_str().into())
}

/// From the left, and the longest phrase at each place. Each has a replacement.
fn matches(text: &str, table: &Table) -> Vec<Match> {
    let (tokens, mut matches) = (tokens(text), Vec::new());
    let mut rest = &tokens[..];
    while let Some(first) = rest.first() {
        let (mut key, mut longest) = (String::new(), None);
        for (position, token) in rest.iter().take(table.most_tokens).enumerate() {
            key.push_str(&token.key);
            if table.replacements(&key).next().is_some() {
                longest = Some((position, key.len()));
            }
        }
        if let Some((last, key_length)) = longest {
            key.truncate(key_length);
            matches.push(Match { place: first.place.start..rest[last].place.end, key });
        }
        rest = &rest[longest.map_or(0, |(last, _)| last) + 1..];
    }
    matches
}
