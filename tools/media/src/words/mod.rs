//! The `words.` transforms. A letter is a grapheme, so that no accent is parted from its base.

mod case;
mod punctuation;
mod substitute;
mod table;
mod tokens;
mod typo;

use morphgrid_engine::draws::Draws;

pub(crate) use case::case;
pub(crate) use punctuation::punctuation;
pub(crate) use substitute::substitute;
pub(crate) use typo::typo;

/// Up to `count` of `items`. A tape of zeros takes the first.
fn sample<T>(mut items: Vec<T>, count: usize, draws: &mut Draws) -> Vec<T> {
    if count < items.len() {
        for position in 0..count {
            let drawn = position + draws.index(items.len() - position);
            items.swap(position, drawn);
        }
        items.truncate(count);
    }
    items
}
