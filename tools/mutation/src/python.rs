//! The mutation operators for Python.

use tree_sitter::Node;

use crate::language::{Reading, UNPARSED};
use crate::syntax::{self, Grammar, Reader, descendants, holds, text};

static GRAMMAR: Grammar = Grammar {
    is_clause: |kind| {
        let ends = ["_statement", "_definition", "decorator", "elif_clause", "except_clause", "case_clause"];
        ends.iter().any(|end| kind.ends_with(end))
    },
    is_nested: |kind| matches!(kind, "block" | "comment" | "elif_clause" | "else_clause" | "line_continuation"),
    name_of: |node| {
        node.child_by_field_name("name").filter(|_| matches!(node.kind(), "function_definition" | "class_definition"))
    },
};

/// Where indentation is syntax, one error can spoil all that follows, so it costs the whole file.
pub(crate) fn read(source: &[u8]) -> Reading {
    let tree = syntax::parse(tree_sitter_python::LANGUAGE, source);
    let (root, mut file) = (tree.root_node(), Reader::new(source, &GRAMMAR));
    if root.has_error() {
        let error = descendants(root, |_| true).find(|node| node.is_error() || node.is_missing());
        file.leave_out(UNPARSED, error.unwrap_or(root));
    } else {
        visit(&mut file, root);
    }
    file.reading
}

fn visit<'t>(file: &mut Reader<'t>, node: Node<'t>) {
    if !is_inert(node, file.source) {
        file.enter(node, |file| {
            mutate(file, node);
            syntax::children(node).into_iter().for_each(|child| visit(file, child));
        });
    }
}

/// Code whose mutants no call could kill: annotations, docstrings, and what runs only as a script.
fn is_inert(node: Node<'_>, source: &[u8]) -> bool {
    match node.kind() {
        "type" | "comment" | "type_alias_statement" => true,
        "expression_statement" => node.named_child(0).is_some_and(|only| match only.kind() {
            "string" | "concatenated_string" | "ellipsis" => true,
            "assignment" => {
                only.child_by_field_name("right").is_none()
                    || only.child(0).is_some_and(|name| text(name, source) == "__all__")
            }
            _ => false,
        }),
        "if_statement" => {
            node.child_by_field_name("alternative").is_none()
                && node.child_by_field_name("condition").is_some_and(|condition| {
                    let condition = text(condition, source).replace('\'', "\"").replace(' ', "");
                    matches!(condition.as_str(), "__name__==\"__main__\"" | "TYPE_CHECKING" | "typing.TYPE_CHECKING")
                })
        }
        _ => false,
    }
}

fn arithmetic_swaps(operator: &str) -> &'static [&'static str] {
    match operator {
        "+" => &["-", "*"],
        "-" => &["+"],
        "*" => &["/", "+"],
        "/" => &["*", "//"],
        "//" => &["/", "%"],
        "%" => &["//"],
        "**" | "@" => &["*"],
        "<<" => &[">>"],
        ">>" => &["<<"],
        "&" => &["|"],
        "|" | "^" => &["&"],
        _ => &[],
    }
}

/// The boundary moved, and the negation.
fn relational_swaps(operator: &str) -> &'static [&'static str] {
    match operator {
        "<" => &["<=", ">="],
        "<=" => &["<", ">"],
        ">" => &[">=", "<="],
        ">=" => &[">", "<"],
        "==" => &["!="],
        "!=" => &["=="],
        "is" => &["is not"],
        "is not" => &["is"],
        "in" => &["not in"],
        "not in" => &["in"],
        _ => &[],
    }
}

fn mutate(file: &mut Reader<'_>, node: Node<'_>) {
    let field = |name| node.child_by_field_name(name);
    match node.kind() {
        "binary_operator" | "augmented_assignment" => {
            field("operator").into_iter().for_each(|operator| arithmetic(file, operator))
        }
        "unary_operator" if field("operator").is_some_and(|operator| operator.kind() != "+") => {
            drop_prefix(file, "arithmetic", node)
        }
        "not_operator" => drop_prefix(file, "logical", node),
        "comparison_operator" => {
            for operator in node.children_by_field_name("operators", &mut node.walk()) {
                relational_swaps(operator.kind()).iter().for_each(|swap| file.replace("relational", operator, swap));
            }
        }
        "boolean_operator" => field("operator").into_iter().for_each(|operator| {
            file.replace("logical", operator, if operator.kind() == "and" { "or" } else { "and" })
        }),
        "if_statement" | "elif_clause" | "while_statement" => {
            field("condition").into_iter().for_each(|condition| negate(file, condition))
        }
        "conditional_expression" => node
            .named_children(&mut node.walk())
            .filter(|part| !part.is_extra())
            .nth(1)
            .into_iter()
            .for_each(|condition| negate(file, condition)),
        "integer" | "float" => number(file, node),
        "true" => file.replace("constant", node, "False"),
        "false" => file.replace("constant", node, "True"),
        "string" => string(file, node),
        "return_statement" => node
            .named_child(0)
            .filter(|value| value.kind() != "none" && !yields(*value))
            .into_iter()
            .for_each(|value| file.replace("return", value, "None")),
        "expression_statement" | "raise_statement" | "break_statement" | "continue_statement" | "delete_statement"
            if !yields(node) =>
        {
            file.replace("deletion", node, "pass");
        }
        _ => {}
    }
}

fn arithmetic(file: &mut Reader<'_>, operator: Node<'_>) {
    match operator.kind().strip_suffix('=') {
        None => arithmetic_swaps(operator.kind()).iter().for_each(|swap| file.replace("arithmetic", operator, swap)),
        Some(plain) => {
            for swap in arithmetic_swaps(plain).iter().take(1).chain(&[""]) {
                file.replace("arithmetic", operator, &format!("{swap}="));
            }
        }
    }
}

fn drop_prefix(file: &mut Reader<'_>, operator: &'static str, node: Node<'_>) {
    let Some(argument) = node.child_by_field_name("argument") else { return };
    // `return-x` must not become `returnx`.
    let after_word = file.source[..node.start_byte()].last().is_some_and(u8::is_ascii_alphanumeric);
    file.propose(operator, node, node.start_byte()..argument.start_byte(), "drop", if after_word { " " } else { "" });
}

/// Comparisons and `not` have their negations already.
fn negate(file: &mut Reader<'_>, condition: Node<'_>) {
    if !matches!(condition.kind(), "comparison_operator" | "not_operator" | "true" | "false") {
        let space =
            if file.source[..condition.start_byte()].last().is_some_and(u8::is_ascii_alphanumeric) { " " } else { "" };
        file.propose(
            "logical",
            condition,
            condition.byte_range(),
            "negate",
            &format!("{space}not ({})", text(condition, file.source)),
        );
    }
}

fn number(file: &mut Reader<'_>, node: Node<'_>) {
    let digits = text(node, file.source).replace('_', "").to_lowercase();
    let radix = [("0x", 16), ("0o", 8), ("0b", 2)]
        .into_iter()
        .find_map(|(prefix, radix)| Some((digits.strip_prefix(prefix)?, radix)));
    let (digits, radix) = radix.unwrap_or((&digits, 10));
    let neighbours = match (i128::from_str_radix(digits, radix), digits.parse::<f64>()) {
        (Ok(int), _) => [int.saturating_add(1).to_string(), (int - 1).to_string()],
        (_, Ok(float)) if node.kind() == "float" && float + 1.0 != float => {
            [format!("{:?}", float + 1.0), format!("{:?}", float - 1.0)]
        }
        (_, Ok(float)) if node.kind() == "float" && float.is_finite() => [format!("{:?}", float / 2.0), "0.0".into()],
        _ => return,
    };
    for neighbour in neighbours {
        file.replace("constant", node, &if neighbour.starts_with('-') { format!("({neighbour})") } else { neighbour });
    }
}

/// The wording of an error is no behaviour that a relation could see.
fn string(file: &mut Reader<'_>, node: Node<'_>) {
    let in_message = file.trail.iter().any(|outer| matches!(outer.kind(), "raise_statement" | "assert_statement"));
    if let Some(opening) = node.child(0).filter(|_| !in_message) {
        file.propose("constant", node, opening.end_byte()..opening.end_byte(), "prefix", "XX");
    }
}

/// Removing a `yield` can turn a generator into a function, which changes calls that never reach it.
fn yields(node: Node<'_>) -> bool {
    holds(node, &["yield"])
}
