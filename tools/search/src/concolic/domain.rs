//! How an input depends on its draws, and whether the generator is plain enough for a proof about all its inputs.

use morphgrid_engine::draws::{Choice, Draws};
use morphgrid_engine::host::Halt;
use morphgrid_engine::strategy::Field;
use morphgrid_engine::value::Value;
use tree_sitter::{Node, Parser};

use crate::outline::children;
use crate::tape::{self, Case, bounds, extent, moved, value_of};

const MOST_SYMBOLS: usize = 64;

pub(super) struct Leaves {
    /// As `concolic.py` takes them.
    pub list: Value,
    /// Whether every draw is a number of the input, just as it was drawn.
    pub are_all_draws: bool,
}

/// Each number of a value, with the keys that lead to it.
fn numbers(value: &Value, keys: &mut Vec<Value>, all: &mut Vec<(Vec<Value>, Value)>) {
    let mut descend = |key: Value, item| {
        keys.push(key);
        numbers(item, keys, all);
        keys.pop();
    };
    match value {
        Value::List(items) => (0..).zip(items.iter()).for_each(|(at, item)| descend(Value::Int(at), item)),
        Value::Dict(entries) => entries.iter().for_each(|(key, item)| descend(key.clone(), item)),
        _ => all.extend(value.as_f64().map(|_| (keys.clone(), value.clone()))),
    }
}

/// Moves each draw in turn, to see which numbers follow it. That takes no run of the target.
pub(super) fn leaves(case: &Case, random: &mut Draws, field: &mut Field<'_>) -> Result<Leaves, Halt> {
    let numbers_of = |value: &Value| {
        let mut all = Vec::new();
        numbers(value, &mut Vec::new(), &mut all);
        all
    };
    let (tape, before, variables) = (&case.tape, numbers_of(&case.value), case.tape.variables());
    let nudge = |choice: Choice| {
        let size = if tape::is_whole(choice) { 1.0 } else { extent(choice) / 4.0 };
        moved(choice, if value_of(choice) + size > bounds(choice).1 { -size } else { size })
    };
    let nudged = variables
        .iter()
        .take(if before.is_empty() { 0 } else { MOST_SYMBOLS })
        .map(|&at| tape.with(at, nudge(tape[at])));
    let (mut list, mut as_drawn, mut is_taken) = (Vec::new(), 0, vec![false; before.len()]);
    for (&at, other) in variables.iter().zip(tape::generate(nudged, random, field)?) {
        let after =
            other.as_ref().map(|it| numbers_of(&it.value)).filter(|it| it.len() == before.len()).unwrap_or_default();
        let (from, to) = (tape[at].number().to_value(), nudge(tape[at]).to_value());
        for (position, ((keys, old), (_, new))) in
            before.iter().zip(&after).enumerate().filter(|(_, (a, b))| a.1 != b.1)
        {
            let (factor, offset) = match (old, new, &from, &to) {
                _ if *old == from && *new == to => {
                    as_drawn += 1;
                    (Value::Int(1), Value::Int(0))
                }
                (&Value::Int(old), &Value::Int(new), &Value::Int(from), &Value::Int(to)) => {
                    let factor = (i128::from(new) - i128::from(old)) * i128::from(to - from);
                    (factor.into(), i128::from(old).saturating_sub(factor.saturating_mul(from.into())).into())
                }
                _ => {
                    let [old, new, from, to] = [old, new, &from, &to].map(|it| it.as_f64().unwrap_or(f64::NAN));
                    let factor = (new - old) / (to - from);
                    (Value::Float(factor), Value::Float(old - factor * from))
                }
            };
            if offset.as_f64().is_some_and(f64::is_finite) && !std::mem::replace(&mut is_taken[position], true) {
                list.push(Value::from_iter([keys.iter().cloned().collect(), Value::Int(at as i64), factor, offset]));
            }
        }
    }
    Ok(Leaves {
        are_all_draws: as_drawn == variables.len() && list.len() == as_drawn,
        list: list.into_iter().collect(),
    })
}

/// Whether an expression always gives one shape, with a `randint` or `uniform` of fixed bounds in some of its places.
/// Python's grammar reads Starlark.
pub(super) fn is_plain(expression: &str) -> bool {
    let (mut parser, text) = (Parser::new(), format!("({expression}\n)"));
    parser.set_language(&tree_sitter_python::LANGUAGE.into()).expect("the grammar suits this version");
    parser.parse(&text, None).is_some_and(|tree| !tree.root_node().has_error() && is_a_shape(tree.root_node(), &text))
}

fn is_a_shape(node: Node<'_>, text: &str) -> bool {
    match (node.kind(), &children(node)[..]) {
        ("module" | "expression_statement" | "parenthesized_expression" | "list" | "tuple" | "dictionary", parts) => {
            parts.iter().all(|&part| is_a_shape(part, text))
        }
        ("pair", &[key, value]) => is_constant(key) && is_a_shape(value, text),
        ("list_comprehension", &[item, clause]) => {
            let is_counted = matches!(&children(clause)[..], &[name, range]
                if !["randint", "uniform", "range"].contains(&&text[name.byte_range()]) && name.kind() == "identifier" && calls(range, &["range"], text));
            is_counted && is_a_shape(item, text)
        }
        _ => is_constant(node) || calls(node, &["randint", "uniform"], text),
    }
}

fn calls(node: Node<'_>, names: &[&str], text: &str) -> bool {
    matches!((node.kind(), &children(node)[..]), ("call", &[name, arguments])
        if names.contains(&&text[name.byte_range()]) && children(arguments).into_iter().all(is_constant))
}

fn is_constant(node: Node<'_>) -> bool {
    match node.kind() {
        "integer" | "float" | "string" | "true" | "false" | "none" => true,
        "unary_operator" | "binary_operator" | "parenthesized_expression" => {
            children(node).into_iter().all(is_constant)
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::is_plain;

    #[test]
    fn only_a_fixed_shape_with_fixed_bounds_is_plain() {
        for plain in ["randint(0, 9)", "[randint(-5, 1 << 9) for _ in range(3)]", "{'a': (uniform(0, 1e3), 'b')}"] {
            assert!(is_plain(plain), "{plain}");
        }
        for other in [
            "[randint(0, 9) for _ in range(randint(1, 3))]",
            "[randint(0, i) for i in range(3)]",
            "[randint(0, 9) for _ in range(3) if randint(0, 1)]",
            "choice([1, 2.5])",
            "randint(0, 9) * 2",
            "sorted([randint(0, 9), randint(0, 9)])",
        ] {
            assert!(!is_plain(other), "{other}");
        }
    }
}
