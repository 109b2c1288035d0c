//! Writes the words of the target's source into a text that is drawn letter by letter.
//!
//! A distance can mend a word, but cannot tell that a separator has to come before it.

use std::collections::BTreeMap;
use std::rc::Rc;

use morphgrid_engine::draws::{Choice, Number};
use morphgrid_engine::host::Halt;
use morphgrid_engine::value::Value;

use super::Hunt;
use crate::tape::{self, Script, Span, Tape};
use crate::vary::one_of;

const MOST_LETTERS: i128 = 512;

/// The draw that gives each letter. It is empty for draws that are no letters.
pub(super) type Alphabet = Rc<BTreeMap<char, i128>>;

fn letters_of(value: &Value, all: &mut Vec<char>) {
    match value {
        Value::Str(text) => all.extend(text.chars()),
        Value::Bytes(bytes) => all.extend(bytes.iter().map(|&byte| char::from(byte))),
        Value::List(items) => items.iter().for_each(|item| letters_of(item, all)),
        Value::Dict(entries) => entries.iter().for_each(|(_, item)| letters_of(item, all)),
        _ => {}
    }
}

impl Hunt<'_, '_> {
    /// Sets a span's first draw to each of its values, and sees which letter of the input changes.
    fn alphabet(&mut self, tape: &Tape, span: Span) -> Result<Alphabet, Halt> {
        let at = span.item(0).start;
        let Choice::Int { low, high, .. } = tape[at] else { return Ok(Alphabet::default()) };
        if high.saturating_sub(low) >= MOST_LETTERS {
            return Ok(Alphabet::default());
        }
        if let Some(known) = self.alphabets.get(&(low, high)) {
            return Ok(known.clone());
        }
        let cases =
            tape::generate((low..=high).map(|it| tape.with(at, Number::Int(it))), &mut self.random, self.field)?;
        let texts = Vec::from_iter(cases.iter().map(|case| {
            let mut letters = Vec::new();
            case.iter().for_each(|case| letters_of(&case.value, &mut letters));
            letters
        }));
        let place = (0..texts[0].len()).find(|&place| texts.iter().any(|text| text.get(place) != texts[0].get(place)));
        let letters = (low..).zip(&texts).filter_map(|(draw, text)| Some((*text.get(place?)?, draw)));
        Ok(self.alphabets.entry((low, high)).or_insert(Rc::new(letters.collect())).clone())
    }

    /// With a few words put in, which are mostly from the source near `site`. None, if the tape has no text.
    pub(super) fn with_words(&mut self, tape: &Tape, site: Option<u32>) -> Result<Option<Script>, Halt> {
        let (words, mut spans) = (&self.outline.words, tape.spans());
        spans.retain(|span| span.width == 1 && span.items > 0);
        let Some(&span) = one_of(&spans, &mut self.random).filter(|_| !words.is_empty()) else { return Ok(None) };
        let (alphabet, random) = (self.alphabet(tape, span)?, &mut self.random);
        let near = site.map(|site| &self.outline.sites[site as usize]).filter(|_| !alphabet.is_empty());
        let near = near.map(|site| words.partition_point(|word| (word.file, word.at) < (site.file, site.span.end)));
        let mut added = Vec::new();
        for _ in 0..[1, 1, 2, 2, 3][random.index(5)] {
            let back = libm::exp2(4.0 * random.unit() * random.unit()) as usize + random.index(2);
            let chosen = near
                .filter(|_| random.index(5) > 0)
                .map_or_else(|| random.index(words.len()), |it| it.saturating_sub(back));
            added.extend(words[chosen].text.chars().filter_map(|letter| Some(Number::Int(*alphabet.get(&letter)?))));
        }
        if added.is_empty() {
            return Ok(None);
        }
        let (mut script, anywhere) = (tape.script(), random.index(span.items + 1));
        let mut text = script[span.item(0).start..span.item(span.items).start].to_vec();
        let replaced = match random.index(8) {
            0 | 1 => span.items..span.items,
            2 | 3 => anywhere..span.items,
            4 => 0..anywhere,
            5 => anywhere..span.items.min(anywhere + added.len()),
            _ => anywhere..anywhere,
        };
        text.splice(replaced, added);
        text.resize(text.len().clamp(span.shortest, span.longest), tape::FRESH);
        script[span.at] = Number::Int(text.len() as i128);
        script.splice(span.item(0).start..span.item(span.items).start, text);
        Ok(Some(script))
    }
}
