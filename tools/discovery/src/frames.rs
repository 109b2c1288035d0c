//! Pairs of frames that differ in one category's choice, as METRIC forms them, each made into a change of the input.

use morphgrid_engine::campaign::{Category, Code};
use morphgrid_engine::draws::Draws;
use morphgrid_engine::group::{Group, Verdict};
use morphgrid_engine::host::Halt;
use morphgrid_engine::strategy::Field;
use morphgrid_engine::value::Value;

use crate::cases::Cases;
use crate::draft::Change;
use crate::shape::literal;

const EXAMPLES: usize = 4;
const TRIES: usize = 24;
const LONGEST_EXAMPLE: usize = 80;

/// The first choice that is true of each input.
fn choices_of(category: &Category, inputs: &[Value], field: &mut Field<'_>) -> Result<Vec<Option<usize>>, Halt> {
    let blank = |(index, input): (u64, &Value)| Group {
        sources: vec![input.clone()],
        ..Group::new(index, 3, Draws::default())
    };
    let (mut groups, mut chosen) = (Vec::from_iter((0..).zip(inputs).map(blank)), vec![None; inputs.len()]);
    for (position, (_, test)) in category.choices.iter().enumerate() {
        field.lab.evaluate(test, &mut groups, field.host, |group, is_true| {
            if is_true.into_sendable()? == Value::Bool(true) {
                (chosen[group.index as usize], group.verdict) = (Some(position), Some(Verdict::Held));
            }
            Ok(())
        })?;
    }
    Ok(chosen)
}

/// A source of one choice gets, in the one field that the category is about, a value from a source of another.
pub(crate) fn changes(cases: &Cases, field: &mut Field<'_>) -> Result<Vec<Change>, Halt> {
    let (lab, mut all) = (field.lab, Vec::new());
    let inputs = Vec::from_iter(cases.random.iter().chain(&cases.boundary).map(|case| case.input.clone()));
    let is_written = |it: &&Category| it.choices.iter().all(|(_, test)| matches!(test.code, Code::Starlark(_)));
    for category in lab.campaign().sources.strategy.iter().flat_map(|it| &it.categories).filter(is_written) {
        let chosen = choices_of(category, &inputs, field)?;
        let having =
            |choice| Vec::from_iter(inputs.iter().zip(&chosen).filter(|it| *it.1 == Some(choice)).map(|it| it.0));
        for (from, to) in (0..category.choices.len()).flat_map(|second| (0..second).map(move |first| (first, second))) {
            // The more common is the source, so that fewer groups are skipped.
            let (from, to) = if having(from).len() >= having(to).len() { (from, to) } else { (to, from) };
            for slot in cases.input.slots().into_iter().rev() {
                let mut examples = Vec::<Value>::new();
                for example in having(to).into_iter().filter_map(|input| slot.get(input)) {
                    if examples.len() < EXAMPLES
                        && literal(example).len() <= LONGEST_EXAMPLE
                        && !examples.contains(example)
                    {
                        examples.push(example.clone());
                    }
                }
                let moved = Vec::from_iter(
                    having(from)
                        .into_iter()
                        .zip(examples.iter().cycle())
                        .take(TRIES)
                        .map(|(it, new)| slot.put(it, new.clone())),
                );
                if moved.is_empty() || choices_of(category, &moved, field)?.iter().any(|choice| *choice != Some(to)) {
                    continue;
                }
                let ((first, test), second) = (&category.choices[from], &category.choices[to].0);
                let earlier = category.choices[..from].iter().map(|(_, test)| format!("not ({})", test.text()));
                let new = if let [only] = &examples[..] {
                    literal(only)
                } else {
                    format!("choice({})", literal(&examples.into_iter().collect()))
                };
                let phrase = format!("Changing {} from {first} to {second}", category.name);
                all.push(Change {
                    when: Some(Vec::from_iter(earlier.chain([format!("({})", test.text())])).join(" and ")),
                    is_between_frames: true,
                    ..Change::new(&format!("{}-{first}-to-{second}", category.name), phrase, slot.replaced(new))
                });
                break;
            }
        }
    }
    Ok(all)
}
