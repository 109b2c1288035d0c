//! The mutation operators for Python.

use std::ops::Range;

use tree_sitter::{Node, Parser};

use crate::generated::Proposal;

/// Every proposal for a file, or the first line that does not parse.
pub(crate) fn propose(source: &[u8]) -> Result<Vec<Proposal>, u32> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_python::LANGUAGE.into()).expect("the grammar suits this tree-sitter");
    let tree = parser.parse(source, None).ok_or(1u32)?;
    if tree.root_node().has_error() {
        return Err(descendants(tree.root_node(), |_| true)
            .filter(|node| node.is_error() || node.is_missing())
            .map(line)
            .next()
            .unwrap_or(1));
    }
    let mut file = File { source, proposals: Vec::new() };
    for node in descendants(tree.root_node(), |node| !is_inert(node, source)) {
        file.mutate(node);
    }
    Ok(file.proposals)
}

/// In document order, leaving out whole subtrees that are not `wanted`.
fn descendants<'t>(root: Node<'t>, wanted: impl Fn(Node<'t>) -> bool) -> impl Iterator<Item = Node<'t>> {
    let mut stack = vec![root];
    std::iter::from_fn(move || {
        let node = stack.pop()?;
        let children: Vec<_> = node.children(&mut node.walk()).filter(|&child| wanted(child)).collect();
        stack.extend(children.into_iter().rev());
        Some(node)
    })
}

fn line(node: Node<'_>) -> u32 {
    node.start_position().row as u32 + 1
}

fn text<'s>(node: Node<'_>, source: &'s [u8]) -> std::borrow::Cow<'s, str> {
    String::from_utf8_lossy(&source[node.byte_range()])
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

struct File<'s> {
    source: &'s [u8],
    proposals: Vec<Proposal>,
}

impl File<'_> {
    fn mutate(&mut self, node: Node<'_>) {
        let field = |name| node.child_by_field_name(name);
        match node.kind() {
            "binary_operator" | "augmented_assignment" => {
                field("operator").into_iter().for_each(|operator| self.arithmetic(operator))
            }
            "unary_operator" if field("operator").is_some_and(|operator| operator.kind() != "+") => {
                self.drop_prefix("arithmetic", node)
            }
            "not_operator" => self.drop_prefix("logical", node),
            "comparison_operator" => {
                for operator in node.children_by_field_name("operators", &mut node.walk()) {
                    relational_swaps(operator.kind())
                        .iter()
                        .for_each(|swap| self.replace("relational", operator, swap));
                }
            }
            "boolean_operator" => field("operator").into_iter().for_each(|operator| {
                self.replace("logical", operator, if operator.kind() == "and" { "or" } else { "and" })
            }),
            "if_statement" | "elif_clause" | "while_statement" => {
                field("condition").into_iter().for_each(|condition| self.negate(condition))
            }
            "conditional_expression" => node
                .named_children(&mut node.walk())
                .filter(|part| !part.is_extra())
                .nth(1)
                .into_iter()
                .for_each(|condition| self.negate(condition)),
            "integer" | "float" => self.number(node),
            "true" => self.replace("constant", node, "False"),
            "false" => self.replace("constant", node, "True"),
            "string" => self.string(node),
            "return_statement" => node
                .named_child(0)
                .filter(|value| value.kind() != "none" && !yields(*value))
                .into_iter()
                .for_each(|value| self.replace("return", value, "None")),
            "expression_statement"
            | "raise_statement"
            | "break_statement"
            | "continue_statement"
            | "delete_statement"
                if !yields(node) =>
            {
                self.replace("deletion", node, "pass");
            }
            _ => {}
        }
    }

    fn arithmetic(&mut self, operator: Node<'_>) {
        match operator.kind().strip_suffix('=') {
            None => {
                arithmetic_swaps(operator.kind()).iter().for_each(|swap| self.replace("arithmetic", operator, swap))
            }
            Some(plain) => {
                for swap in arithmetic_swaps(plain).iter().take(1).chain(&[""]) {
                    self.replace("arithmetic", operator, &format!("{swap}="));
                }
            }
        }
    }

    fn drop_prefix(&mut self, operator: &'static str, node: Node<'_>) {
        let Some(argument) = node.child_by_field_name("argument") else { return };
        // `return-x` must not become `returnx`.
        let after_word = self.source[..node.start_byte()].last().is_some_and(u8::is_ascii_alphanumeric);
        self.propose(
            operator,
            node,
            node.start_byte()..argument.start_byte(),
            "drop",
            if after_word { " " } else { "" },
        );
    }

    /// Comparisons and `not` have their negations already.
    fn negate(&mut self, condition: Node<'_>) {
        if !matches!(condition.kind(), "comparison_operator" | "not_operator" | "true" | "false") {
            let space = if self.source[..condition.start_byte()].last().is_some_and(u8::is_ascii_alphanumeric) {
                " "
            } else {
                ""
            };
            self.propose(
                "logical",
                condition,
                condition.byte_range(),
                "negate",
                &format!("{space}not ({})", text(condition, self.source)),
            );
        }
    }

    fn number(&mut self, node: Node<'_>) {
        let digits = text(node, self.source).replace('_', "").to_lowercase();
        let radix = [("0x", 16), ("0o", 8), ("0b", 2)]
            .into_iter()
            .find_map(|(prefix, radix)| Some((digits.strip_prefix(prefix)?, radix)));
        let (digits, radix) = radix.unwrap_or((&digits, 10));
        let neighbours = match (i128::from_str_radix(digits, radix), digits.parse::<f64>()) {
            (Ok(int), _) => [int.saturating_add(1).to_string(), (int - 1).to_string()],
            (_, Ok(float)) if node.kind() == "float" && float + 1.0 != float => {
                [format!("{:?}", float + 1.0), format!("{:?}", float - 1.0)]
            }
            (_, Ok(float)) if node.kind() == "float" && float.is_finite() => {
                [format!("{:?}", float / 2.0), "0.0".into()]
            }
            _ => return,
        };
        for neighbour in neighbours {
            self.replace(
                "constant",
                node,
                &if neighbour.starts_with('-') { format!("({neighbour})") } else { neighbour },
            );
        }
    }

    /// The wording of an error is no behaviour that a relation could see.
    fn string(&mut self, node: Node<'_>) {
        let in_message = ancestors(node).any(|outer| matches!(outer.kind(), "raise_statement" | "assert_statement"));
        if let Some(opening) = node.child(0).filter(|_| !in_message) {
            self.propose("constant", node, opening.end_byte()..opening.end_byte(), "prefix", "XX");
        }
    }

    fn replace(&mut self, operator: &'static str, node: Node<'_>, replacement: &str) {
        self.propose(operator, node, node.byte_range(), replacement, replacement);
    }

    fn propose(
        &mut self,
        operator: &'static str,
        node: Node<'_>,
        bytes: Range<usize>,
        action: &str,
        replacement: &str,
    ) {
        let is_clause = |outer: &Node<'_>| {
            ["_statement", "_definition", "decorator", "elif_clause", "except_clause", "case_clause"]
                .iter()
                .any(|end| outer.kind().ends_with(end))
        };
        let clause = ancestors(node).find(is_clause).unwrap_or(node);
        // The blocks and further clauses of a compound statement are not part of its own line.
        let own = |part: Node<'_>| {
            !matches!(part.kind(), "block" | "comment" | "elif_clause" | "else_clause" | "line_continuation")
        };
        let tokens: Vec<_> = descendants(clause, own).filter(|part| part.child_count() == 0).collect();
        let spelled: Vec<_> = tokens.iter().map(|&token| text(token, self.source)).collect();
        self.proposals.push(Proposal {
            operator,
            scope: self.scope(node),
            context: (spelled.join(" "), tokens.partition_point(|token| token.start_byte() < node.start_byte())),
            action: action.into(),
            line: line(node),
            bytes,
            replacement: replacement.into(),
        });
    }

    fn scope(&self, node: Node<'_>) -> String {
        let definitions =
            ancestors(node).filter(|outer| matches!(outer.kind(), "function_definition" | "class_definition"));
        let mut names: Vec<_> = definitions
            .filter_map(|outer| outer.child_by_field_name("name"))
            .map(|name| text(name, self.source))
            .collect();
        names.reverse();
        if names.is_empty() { "module".into() } else { names.join(".") }
    }
}

fn ancestors(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    std::iter::successors(Some(node), Node::parent)
}

/// Removing a `yield` can turn a generator into a function, which changes calls that never reach it.
fn yields(node: Node<'_>) -> bool {
    descendants(node, |_| true).any(|part| part.kind() == "yield")
}
