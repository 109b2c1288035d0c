//! Writes the words of the target's source into a text that is drawn letter by letter.
//!
//! A distance can mend a word, but cannot tell that a separator has to come before it.

use std::collections::BTreeMap;
use std::rc::Rc;

use morphgrid_engine::draws::{Choice, Draws, Number};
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

/// Each sort of letter is as likely as another, however few of them there are.
fn letter(alphabet: &Alphabet, random: &mut Draws) -> Option<Number> {
    let sort = |it: &char| {
        [it.is_numeric(), it.is_lowercase(), it.is_uppercase(), it.is_whitespace()].iter().position(|&is| is)
    };
    let wanted = [Some(0), Some(0), Some(1), Some(2), Some(3), None][random.index(6)];
    let draws = Vec::from_iter(
        alphabet.iter().filter(|(letter, _)| sort(letter) == wanted).map(|(_, &draw)| Number::Int(draw)),
    );
    one_of(&draws, random).copied()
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
        let spelled =
            |at: usize| Vec::from_iter(words[at].text.chars().filter_map(|it| Some(Number::Int(*alphabet.get(&it)?))));
        let pick = |random: &mut Draws| {
            let back = libm::exp2(4.0 * random.unit()) as usize;
            near.filter(|_| random.index(5) > 0).map_or_else(|| random.index(words.len()), |it| it.saturating_sub(back))
        };
        let mut added = Vec::new();
        for _ in 0..[1, 1, 2, 2, 3, 4][random.index(6)] {
            if random.index(if added.is_empty() { 5 } else { 3 }) == 0 {
                added.extend(letter(&alphabet, random));
            } else {
                // A long one is more likely a message than something that is looked for.
                added.extend(
                    [pick(random), pick(random)].map(spelled).into_iter().min_by_key(Vec::len).unwrap_or_default(),
                );
            }
        }
        if added.is_empty() {
            return Ok(None);
        }
        let (mut script, anywhere) = (tape.script(), random.index(span.items + 1));
        let mut text = script[span.item(0).start..span.item(span.items).start].to_vec();
        let replaced = match random.index(9) {
            0..3 => span.items..span.items,
            3 => anywhere..span.items,
            4 => 0..anywhere,
            5 => anywhere..span.items.min(anywhere + added.len()),
            6 => {
                let mut others = (0..8).map(|_| spelled(pick(random))).filter(|word| !word.is_empty());
                let place =
                    |word: Script| text.windows(word.len()).position(|it| it == word).map(|at| at..at + word.len());
                others.find_map(place).unwrap_or(0..0)
            }
            _ => anywhere..anywhere,
        };
        text.splice(replaced, added);
        text.resize(text.len().clamp(span.shortest, span.longest), tape::FRESH);
        script[span.at] = Number::Int(text.len() as i128);
        script.splice(span.item(0).start..span.item(span.items).start, text);
        Ok(Some(script))
    }
}
