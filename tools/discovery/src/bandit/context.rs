//! What the bandit knows of a source: a few hashed facts about it and its output.

use morphgrid_engine::hash;
use morphgrid_engine::lab::Lab;
use morphgrid_engine::target::{Answer, Reply};
use morphgrid_engine::value::Value;

const MOST_FACTS_OF_A_VALUE: usize = 4;
/// Where there are more cases than this, none comes often enough to learn from.
const MOST_CASES_KNOWN: u64 = 2_000;

pub(super) fn of(lab: &Lab, index: u64, source: Option<&Value>, reply: Option<&Reply>) -> Vec<u64> {
    let (mut of_the_source, mut of_the_output) = (Vec::new(), Vec::new());
    source.iter().for_each(|source| describe(source, &mut of_the_source));
    if let Some(Answer::Output(output)) = reply.map(|reply| &reply.answer) {
        describe_scores(output, &mut of_the_output).unwrap_or_else(|| describe(output, &mut of_the_output));
    }
    let case = lab.opened().sources.case_count().filter(|&count| count <= MOST_CASES_KNOWN).map(|count| index % count);
    let sorts = [vec![0], of_the_source, of_the_output, Vec::from_iter(case)];
    let keyed = |(sort, facts): (u64, Vec<u64>)| {
        (0..).zip(facts).map(move |(at, fact)| [at, fact].into_iter().fold(sort, hash::fold))
    };
    (0..).zip(sorts).flat_map(keyed).collect()
}

/// Its sign, and its size to within a factor of two.
fn magnitude(number: f64) -> u64 {
    number.to_bits() >> 52
}

fn describe(value: &Value, facts: &mut Vec<u64>) {
    match value {
        _ if facts.len() >= MOST_FACTS_OF_A_VALUE => {}
        Value::List(items) => {
            facts.push(magnitude(items.len() as f64));
            items.iter().for_each(|item| describe(item, facts));
        }
        Value::Dict(entries) => entries.iter().for_each(|(_, item)| describe(item, facts)),
        Value::Str(text) if text.len() <= 12 => facts.push(hash::of_bytes(text.as_bytes()) % 64),
        Value::Bool(flag) => facts.push((*flag).into()),
        Value::Tensor(_) => {}
        _ => facts.push(magnitude(value.as_f64().unwrap_or(value.size() as f64))),
    }
}

/// For a classifier: the class, the runner-up, and how close the two are.
fn describe_scores(output: &Value, facts: &mut Vec<u64>) -> Option<()> {
    let Value::Tensor(scores) = output else { return None };
    let mut ranked = Vec::from_iter((0..).zip(scores.floats()));
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    let [(first, best), (second, next), ..] = ranked[..] else { return None };
    facts.extend([first, hash::fold(first, second), magnitude((best - next).into())]);
    Some(())
}
