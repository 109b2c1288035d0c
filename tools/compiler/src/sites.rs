//! The places in a program's functions that can be rewritten without knowing a type or expanding a macro.

use std::collections::HashSet;
use std::ops::Range;

use tree_sitter::{Node, Parser, Tree};

/// Each level of a tree takes a frame of the stack.
const DEEPEST: usize = 1_000;

const STATEMENTS: [&str; 11] = [
    "expression_statement",
    "return_statement",
    "if_statement",
    "for_statement",
    "while_statement",
    "do_statement",
    "switch_statement",
    "compound_statement",
    "break_statement",
    "continue_statement",
    "goto_statement",
];

pub(crate) fn parse(text: &str) -> Tree {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_c::LANGUAGE.into()).expect("the grammar suits this tree-sitter");
    parser.parse(text, None).expect("nothing cancels the parser")
}

pub(crate) fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).collect()
}

/// What a statement holds, at any depth.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Holds {
    /// Also that of a `case`.
    pub label: bool,
    /// `break` or `continue`, or a macro that might be one.
    pub jump: bool,
    pub directive: bool,
    /// A macro, or a compound literal, outside of the statements within it.
    pub something_delicate: bool,
}

#[derive(Debug)]
pub(crate) struct Statement {
    pub span: Range<usize>,
    /// Those within it follow it, up to this position.
    pub end: usize,
    pub holds: Holds,
    pub is_an_expression: bool,
}

impl Statement {
    /// A macro on its own may be a declaration, which a block would hide, and a compound literal would end with the block.
    pub(crate) fn can_go_in_a_block(&self) -> bool {
        !(self.holds.directive || (self.holds.something_delicate && self.is_an_expression))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// Only whether it is zero counts.
    Condition,
    /// Of an integer type, and promoted where it stands.
    Integer,
    /// Likewise, but it may be floating.
    Factor,
    /// A binary operator's own token.
    Operator,
    /// An integer constant other than zero, which is also the null pointer.
    Constant,
}

#[derive(Debug)]
pub(crate) struct Part {
    pub span: Range<usize>,
    pub role: Role,
    /// The innermost one around it.
    pub statement: usize,
}

#[derive(Debug, Default)]
pub(crate) struct Sites {
    pub statements: Vec<Statement>,
    pub parts: Vec<Part>,
}

struct Reader<'t> {
    text: &'t str,
    macros: HashSet<&'t str>,
    sites: Sites,
}

impl Sites {
    /// A function that cannot be parsed as it stands is left alone.
    pub(crate) fn of(text: &str) -> Self {
        let definitions =
            text.lines().filter_map(|line| line.trim_start().strip_prefix('#')?.trim_start().strip_prefix("define"));
        let macros = definitions
            .filter_map(|rest| rest.trim_start().split(|it: char| !it.is_alphanumeric() && it != '_').next());
        let (mut reader, tree) = (Reader { text, macros: macros.collect(), sites: Self::default() }, parse(text));
        let mut pending = vec![tree.root_node()];
        while let Some(node) = pending.pop() {
            match node.child_by_field_name("body").filter(|_| node.kind() == "function_definition") {
                Some(body) if !node.has_error() => drop(reader.within(body, None, 0)),
                None if node.parent().is_none() || node.kind().starts_with("preproc_") => {
                    pending.extend(children(node).into_iter().rev())
                }
                _ => {}
            }
        }
        reader.sites
    }
}

impl Reader<'_> {
    /// One from a header is known only by its capitals. `assert` prints its argument's text.
    fn is_a_macro(&self, node: Node<'_>) -> bool {
        let name = &self.text[node.byte_range()];
        let looks_like_one = name.len() > 1 && !name.contains(char::is_lowercase) && name != "NULL";
        node.kind() == "identifier"
            && (looks_like_one || name == "assert" || name.starts_with("__") || self.macros.contains(name))
    }

    fn visit(&mut self, node: Node<'_>, around: Option<usize>, depth: usize) -> Holds {
        // The body of a switch cannot be entered at its start, and a block within an expression gives its last value.
        let is_bound = node
            .parent()
            .is_some_and(|it| matches!(it.kind(), "switch_statement" | "parenthesized_expression" | "argument_list"));
        match node.kind() {
            _ if depth == DEEPEST => Holds { label: true, jump: true, directive: true, something_delicate: true },
            "compound_statement" if is_bound && node.parent().is_some_and(|it| it.kind() != "switch_statement") => {
                self.without_sites(node, depth)
            }
            kind if STATEMENTS.contains(&kind) && !is_bound => self.statement(node, depth),
            "declaration"
            | "type_definition"
            | "sizeof_expression"
            | "alignof_expression"
            | "offsetof_expression"
            | "generic_expression"
            | "gnu_asm_expression"
            | "type_descriptor"
            | "subscript_designator" => self.without_sites(node, depth),
            _ => self.within(node, around, depth),
        }
    }

    fn without_sites(&mut self, node: Node<'_>, depth: usize) -> Holds {
        let (statements, parts) = (self.sites.statements.len(), self.sites.parts.len());
        let holds = self.within(node, None, depth);
        self.sites.statements.truncate(statements);
        self.sites.parts.truncate(parts);
        holds
    }

    fn statement(&mut self, node: Node<'_>, depth: usize) -> Holds {
        let (position, parts) = (self.sites.statements.len(), self.sites.parts.len());
        let is_an_expression = node.kind() == "expression_statement";
        self.sites.statements.push(Statement {
            span: node.byte_range(),
            end: 0,
            holds: Holds::default(),
            is_an_expression,
        });
        let holds = self.within(node, Some(position), depth);
        (self.sites.statements[position].end, self.sites.statements[position].holds) =
            (self.sites.statements.len(), holds);
        // A macro need not be one whole operand, and may even be a declaration.
        if holds.something_delicate {
            let nested = self.sites.parts.split_off(parts).into_iter().filter(|part| part.statement != position);
            self.sites.parts.extend(nested);
        }
        holds
    }

    fn within(&mut self, node: Node<'_>, around: Option<usize>, depth: usize) -> Holds {
        let (kind, is_a_macro) = (node.kind(), self.is_a_macro(node));
        let mut holds = Holds {
            label: matches!(kind, "labeled_statement" | "case_statement"),
            jump: matches!(kind, "break_statement" | "continue_statement") || is_a_macro,
            directive: kind.starts_with("preproc_"),
            something_delicate: is_a_macro || kind == "compound_literal_expression",
        };
        around.inspect(|&statement| self.note_parts(node, statement));
        let constant = node.child_by_field_name(if kind == "case_statement" { "value" } else { "condition" });
        for child in children(node) {
            let own = match constant.filter(|_| kind == "case_statement" || holds.directive) {
                Some(constant) if constant == child => self.without_sites(child, depth + 1),
                _ => self.visit(child, around, depth + 1),
            };
            holds.label |= own.label;
            holds.jump |= own.jump;
            holds.directive |= own.directive;
            holds.something_delicate |= own.something_delicate && !STATEMENTS.contains(&child.kind());
        }
        holds
    }

    fn note_parts(&mut self, node: Node<'_>, statement: usize) {
        let text = self.text;
        let mut note = |node: Option<Node<'_>>, role| {
            self.sites.parts.extend(node.map(|node| Part { span: node.byte_range(), role, statement }));
        };
        let field = |name| node.child_by_field_name(name);
        match node.kind() {
            "if_statement" | "while_statement" | "do_statement" => {
                note(field("condition").and_then(|it| it.named_child(0)).filter(|it| !it.is_extra()), Role::Condition)
            }
            "for_statement" | "conditional_expression"
                if field("consequence").is_some() || node.kind() == "for_statement" =>
            {
                note(field("condition"), Role::Condition);
            }
            "number_literal" => {
                let digits = text[node.byte_range()].trim_start_matches("0x").trim_end_matches(['u', 'U', 'l', 'L']);
                let is_an_integer =
                    text[node.byte_range()].starts_with("0x") || digits.bytes().all(|it| it.is_ascii_digit());
                note(
                    Some(node).filter(|_| is_an_integer && u64::from_str_radix(digits, 16).is_ok_and(|it| it > 0)),
                    Role::Constant,
                );
            }
            "binary_expression" => {
                let (left, right) = (field("left"), field("right"));
                // `(name) * p` and `(name) & x` may be casts.
                let may_be_a_cast =
                    left.is_some_and(|it| text[it.byte_range()].ends_with(')') && ends_with_a_bracketed_name(it));
                let operator = field("operator").filter(|_| !may_be_a_cast);
                note(operator, Role::Operator);
                let role = match operator.map_or("", |it| it.kind()) {
                    "%" | "&" | "|" | "^" | "<<" | ">>" => Role::Integer,
                    "*" | "/" => Role::Factor,
                    "&&" | "||" => Role::Condition,
                    "<" | "<=" | ">" | ">=" | "==" | "!=" => return note(Some(node), Role::Integer),
                    _ => return,
                };
                [left, right].into_iter().for_each(|operand| note(operand, role));
            }
            _ => {}
        }
    }
}

fn ends_with_a_bracketed_name(mut node: Node<'_>) -> bool {
    while node.kind() != "parenthesized_expression" {
        let Some(last) = children(node).pop() else { return false };
        node = last;
    }
    node.named_child(0).is_some_and(|inside| inside.kind() == "identifier")
}
