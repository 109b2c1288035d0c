//! The mutation operators for C and C++, and where their mutants can be switched on.
//!
//! Types are unknown here, so a site is something whose type does not matter: a whole statement, a condition, or an
//! initialiser, which is converted to what it initialises.

use tree_sitter::{Node, Tree};

use crate::concurrency;
use crate::language::{CONSTANT, Home, LONGEST_TABLE, MACRO, Reading, SHAPE, TABLE, UNPARSED};
use crate::operators::neighbours;
use crate::schemata::forms::c::{BRANCH, CONDITION, EFFECT, FOREVER, MARK, STATEMENT, VALUE};
use crate::syntax::{self, Grammar, Reader, children, descendants, holds, line};

static GRAMMAR: Grammar = Grammar {
    is_clause: |kind| kind.ends_with("_statement") || kind.ends_with("declaration") || kind == "for_range_loop",
    is_nested: |kind| kind.ends_with("_statement") || matches!(kind, "comment" | "else_clause"),
    name_of: |node| match node.kind() {
        "function_definition" => {
            let declarators = descendants(node.child_by_field_name("declarator")?, |it| it.kind() != "parameter_list");
            declarators.filter(|it| it.kind() == "function_declarator").last()?.child_by_field_name("declarator")
        }
        "class_specifier" | "struct_specifier" | "namespace_definition" => node.child_by_field_name("name"),
        _ => None,
    },
};

const BLOCKS: [&str; 6] =
    ["compound_statement", "case_statement", "preproc_if", "preproc_ifdef", "preproc_else", "preproc_elif"];
const LITERALS: [&str; 3] = ["number_literal", "true", "false"];

pub(crate) fn read(extension: &str, source: &[u8]) -> Reading {
    let (c, cpp) =
        (|| syntax::parse(tree_sitter_c::LANGUAGE, source), || syntax::parse(tree_sitter_cpp::LANGUAGE, source));
    let errors = |tree: &Tree| {
        descendants(tree.root_node(), |it| it.has_error()).filter(|it| it.is_error() || it.is_missing()).count()
    };
    let (tree, is_cpp) = match extension {
        "c" => (c(), false),
        "h" => [(c(), false), (cpp(), true)].into_iter().min_by_key(|(tree, _)| errors(tree)).expect("there are two"),
        _ => (cpp(), true),
    };
    let mut file = Reader::new(source, &GRAMMAR);
    Walk { is_cpp }.visit(&mut file, tree.root_node());
    file.reading
}

#[derive(Clone, Copy)]
struct Walk {
    is_cpp: bool,
}

impl Walk {
    fn visit<'t>(self, file: &mut Reader<'t>, node: Node<'t>) {
        file.enter(node, |file| self.look(file, node));
    }

    fn visit_all<'t>(self, file: &mut Reader<'t>, nodes: impl IntoIterator<Item = Node<'t>>) {
        nodes.into_iter().for_each(|node| self.visit(file, node));
    }

    fn look<'t>(self, file: &mut Reader<'t>, node: Node<'t>) {
        let field = |name| node.child_by_field_name(name);
        let all_but = |names: &[&str]| {
            let parts = children(node).into_iter();
            Vec::from_iter(parts.filter(|&part| names.iter().all(|name| node.child_by_field_name(name) != Some(part))))
        };
        concurrency::look(file, node);
        match node.kind() {
            "ERROR" => {
                let (whole, rest): (Vec<_>, Vec<_>) =
                    children(node).into_iter().partition(|it| it.kind() == "function_definition");
                // A macro among a declaration's specifiers is an error too, and hides nothing.
                if has_code(&file.text(node)) && (whole.is_empty() || rest.iter().any(|&it| has_code(&file.text(it)))) {
                    file.leave_out(UNPARSED, node);
                }
                self.visit_all(file, whole);
            }
            "preproc_def" | "preproc_function_def" if field("value").is_some_and(|it| has_code(&file.text(it))) => {
                file.leave_out(MACRO, node)
            }
            "preproc_if" | "preproc_ifdef" | "preproc_elif" | "preproc_elifdef" => {
                // One that holds most of the file is an include guard or the like.
                file.setting.is_conditional |=
                    is_in_a_function(file) || node.byte_range().len() < file.source.len() / 2;
                self.visit_all(file, all_but(&["condition", "name"]));
            }
            "function_definition" | "lambda_expression" => {
                if is_marked(file, node, &["constexpr", "consteval"]) {
                    file.setting.home = Home::Apart(CONSTANT);
                }
                file.reading.functions.push(node.byte_range());
                self.visit_all(file, all_but(&["type"]));
            }
            "field_initializer" => children(node).pop().into_iter().for_each(|values| self.value(file, values)),
            "parameter_list" => {
                let defaults = children(node).into_iter().filter_map(|it| it.child_by_field_name("default_value"));
                defaults.for_each(|default| self.apart(file, Some(default), CONSTANT));
            }
            "expression_statement"
            | "return_statement"
            | "break_statement"
            | "continue_statement"
            | "goto_statement"
            | "throw_statement" => self.simple_statement(file, node),
            "declaration" | "field_declaration" => self.declaration(file, node),
            "if_statement" | "while_statement" | "do_statement" => {
                if is_marked(file, node, &["constexpr"]) {
                    self.apart(file, field("condition"), CONSTANT);
                } else if let Some(clause) = field("condition") {
                    self.condition(file, clause);
                    file.setting.is_conditional |=
                        node.kind() == "if_statement" && matches!(&*file.text(clause), "(0)" | "(false)");
                }
                self.visit_all(file, all_but(&["condition"]));
            }
            "for_statement" => self.for_loop(file, node),
            "switch_statement" | "for_range_loop" | "case_statement" => {
                let subject = field("condition")
                    .and_then(|it| it.child_by_field_name("value").or(children(it).pop()))
                    .or(field("right"));
                self.opening(file, field("condition").unwrap_or(node));
                subject.into_iter().for_each(|subject| self.value(file, subject));
                field("value").filter(|&label| holds(label, &LITERALS)).inspect(|&label| file.leave_out(SHAPE, label));
                self.visit_all(file, all_but(&["condition", "right", "value", "declarator", "type", "initializer"]));
            }
            "enumerator" => self.apart(file, field("value"), CONSTANT),
            "array_declarator" | "template_argument_list" | "bitfield_clause" | "subscript_designator" => {
                if holds(node, &LITERALS) {
                    file.leave_out(SHAPE, node);
                }
            }
            "initializer_list" if is_a_table(node) => file.leave_out(TABLE, node),
            "sizeof_expression"
            | "alignof_expression"
            | "offsetof_expression"
            | "static_assert_declaration"
            | "type_descriptor"
            | "type_definition"
            | "alias_declaration"
            | "template_parameter_list"
            | "attribute_specifier"
            | "attribute_declaration"
            | "gnu_asm_expression"
            | "decltype"
            | "noexcept"
            | "requires_clause"
            | "concept_definition" => {}
            _ => self.expression(file, node),
        }
    }

    fn simple_statement<'t>(self, file: &mut Reader<'t>, node: Node<'t>) {
        let (value, whole) = (children(node).pop(), node.byte_range());
        let callee =
            value.filter(|it| it.kind() == "call_expression").and_then(|it| it.child_by_field_name("function"));
        let callee = callee.map(|name| file.text(name)).unwrap_or_default();
        // Outside a function, it is a macro that stands for a declaration.
        if !is_in_a_function(file) {
            return;
        }
        if node.has_error() {
            return file.leave_out(UNPARSED, node);
        }
        if file.above(2).is_some_and(|it| it.kind() == "parenthesized_expression") {
            // It may give the value of a statement expression, and stays part of the site around that.
        } else if holds(node, &["compound_literal_expression"]) && node.kind() != "return_statement" && !self.is_cpp {
            file.setting.home = Home::Apart("a block around its compound literal would end that too soon");
        } else if self.is_cpp && !callee.is_empty() && !callee.contains(char::is_lowercase) {
            file.setting.home =
                Home::Apart("its macro may declare an object, which a block around it would end too soon");
        } else {
            file.settle(&STATEMENT, node);
        }
        // A failed assertion kills, but taking one away changes nothing that a relation could see.
        if callee.to_lowercase().ends_with("assert") {
            return;
        }
        match (node.kind(), value) {
            ("return_statement", Some(value))
                if !self.is_cpp && !LITERALS.contains(&value.kind()) && value.kind() != "null" =>
            {
                file.replace_apart("return", value, value.byte_range(), "0")
            }
            ("return_statement", _) | ("expression_statement", None) => {}
            _ if file.text(node).starts_with("(void)") => {}
            _ => file.propose(concurrency::deletion(file, node), node, whole, ";", ";"),
        }
        self.visit_all(file, value);
    }

    fn declaration<'t>(self, file: &mut Reader<'t>, node: Node<'t>) {
        let is_local = is_in_a_function(file) && node.kind() == "declaration";
        let initialised: Vec<_> = children(node).into_iter().filter(|it| it.kind() == "init_declarator").collect();
        if node.has_error() && is_local {
            if has_code(&file.text(node)) {
                file.leave_out(UNPARSED, node);
            }
            return;
        }
        let names_a_variable = |node| {
            descendants(node, |_| true)
                .any(|it| it.kind() == "identifier" && file.text(it).contains(char::is_lowercase))
        };
        let values = initialised.iter().filter_map(|it| it.child_by_field_name("value"));
        let is_constant = !is_local
            || is_marked(
                file,
                node,
                &["static", "constexpr", "constinit", "thread_local", "_Thread_local", "__thread"],
            )
            || (self.is_cpp && is_marked(file, node, &["const"]) && !values.clone().any(names_a_variable));
        if is_constant {
            file.setting.home = Home::Apart(CONSTANT);
        } else if !initialised.is_empty() && file.is_in(&BLOCKS) && node.prev_sibling().is_none_or(|it| !it.has_error())
        {
            file.mark(&MARK, node);
        }
        self.visit_all(file, node.child_by_field_name("type"));
        for declarator in node.children_by_field_name("declarator", &mut node.walk()) {
            let name = declarator.child_by_field_name("declarator").filter(|_| declarator.kind() == "init_declarator");
            self.visit(file, name.unwrap_or(declarator));
            let value = name.and(declarator.child_by_field_name("value")).or(node.child_by_field_name("default_value"));
            let is_null =
                |value: &Node<'_>| name.is_some_and(|it| it.kind() == "pointer_declarator") && file.text(*value) == "0";
            value.filter(|value| !is_null(value)).into_iter().for_each(|value| self.value(file, value));
        }
    }

    /// It is a site only if something in it is mutated, as a string or a function's name must stay as it is.
    fn value<'t>(self, file: &mut Reader<'t>, node: Node<'t>) {
        match node.kind() {
            "initializer_list" if is_a_table(node) => file.leave_out(TABLE, node),
            "initializer_list" | "argument_list" => children(node).into_iter().for_each(|part| self.value(file, part)),
            "initializer_pair" => node.child_by_field_name("value").into_iter().for_each(|part| self.value(file, part)),
            "declaration" => self.visit(file, node),
            _ => file.enter(node, |file| {
                file.settle(&VALUE, node);
                self.look(file, node);
            }),
        }
    }

    fn apart<'t>(self, file: &mut Reader<'t>, node: Option<Node<'t>>, why: &'static str) {
        let outer = std::mem::replace(&mut file.setting.home, Home::Apart(why));
        self.visit_all(file, node);
        file.setting.home = outer;
    }

    fn for_loop<'t>(self, file: &mut Reader<'t>, node: Node<'t>) {
        let field = |name| node.child_by_field_name(name);
        for effect in [field("initializer"), field("update")].into_iter().flatten() {
            file.enter(effect, |file| {
                if effect.kind() != "declaration" && !effect.has_error() {
                    file.settle(&EFFECT, effect);
                }
                self.look(file, effect);
            });
        }
        let last_semicolon = node.children(&mut node.walk()).filter(|it| it.kind() == ";" && !it.is_missing()).last();
        match (field("condition"), last_semicolon) {
            (Some(condition), _) => self.test(file, condition),
            (None, Some(end)) => drop(file.add_site(&FOREVER, end.start_byte()..end.start_byte(), line(node))),
            _ => {}
        }
        self.visit_all(file, field("body"));
    }

    /// With its brackets.
    fn condition<'t>(self, file: &mut Reader<'t>, clause: Node<'t>) {
        match clause.child_by_field_name("value").or(children(clause).pop()) {
            _ if clause.has_error() => file.leave_out(UNPARSED, clause),
            Some(test) if test.kind() != "declaration" => self.test(file, test),
            declared => {
                declared.and_then(|it| it.child_by_field_name("value")).into_iter().for_each(|it| self.value(file, it))
            }
        }
        self.opening(file, clause);
    }

    /// As in `if (int rest = a % b; rest > 1)`.
    fn opening<'t>(self, file: &mut Reader<'t>, clause: Node<'t>) {
        for part in clause.child_by_field_name("initializer").into_iter().flat_map(children) {
            match part.kind() {
                "declaration" => self.visit(file, part),
                _ => self.apart(file, children(part).pop(), "no switch can stand there"),
            }
        }
    }

    fn test<'t>(self, file: &mut Reader<'t>, node: Node<'t>) {
        file.enter(node, |file| {
            // As in `while (1)` and `do … while (0)`, which decide nothing.
            if LITERALS.contains(&node.kind()) {
                return file.mark(&CONDITION, node);
            }
            file.mark(&BRANCH, node);
            file.settle(&CONDITION, node);
            negate(file, node);
            self.look(file, node);
        });
    }

    fn expression<'t>(self, file: &mut Reader<'t>, node: Node<'t>) {
        let field = |name| node.child_by_field_name(name);
        match (node.kind(), field("operator")) {
            ("binary_expression" | "assignment_expression" | "update_expression", Some(sign)) => {
                let is_of_a_stream = self.is_cpp
                    && matches!(sign.kind(), "<<" | ">>")
                    && holds(node, &["string_literal", "qualified_identifier"]);
                file.swap(sign, |_| !is_of_a_stream)
            }
            ("unary_expression", Some(sign)) if sign.kind() != "+" => {
                let operator = if matches!(sign.kind(), "-" | "~") { "arithmetic" } else { "logical" };
                let outer = file.setting.home;
                let is_a_value =
                    matches!(outer, Home::Site(site) if std::ptr::eq(file.reading.sites[site].form, &VALUE));
                if self.is_cpp && is_a_value {
                    file.setting.home = Home::Apart("beside the original, one of the two would change its type");
                }
                file.replace_apart(operator, node, sign.byte_range(), "");
                file.setting.home = outer;
            }
            ("conditional_expression", _)
                if field("consequence").is_some() && matches!(file.setting.home, Home::Site(_)) =>
            {
                field("condition").into_iter().for_each(|condition| self.test(file, condition));
                return self.visit_all(file, [field("consequence"), field("alternative")].into_iter().flatten());
            }
            ("number_literal", _) => {
                for neighbour in neighbours(&file.text(node), "0") {
                    file.replace_apart("constant", node, node.byte_range(), &neighbour);
                }
            }
            ("true" | "false", _) => {
                let opposite =
                    [["true", "false"], ["TRUE", "FALSE"]].into_iter().find_map(|[yes, no]| match &*file.text(node) {
                        word if word == yes => Some(no),
                        word => (word == no).then_some(yes),
                    });
                opposite.into_iter().for_each(|opposite| file.replace("constant", node, opposite));
            }
            _ => {}
        }
        self.visit_all(file, children(node));
    }
}

/// Comparisons and `!` have their negations already.
fn negate(file: &mut Reader<'_>, condition: Node<'_>) {
    let inner = std::iter::successors(Some(condition), |it| {
        children(*it).pop().filter(|_| it.kind() == "parenthesized_expression")
    });
    let sign = inner.last().and_then(|it| it.child_by_field_name("operator")).map_or("", |sign| sign.kind());
    if !matches!(sign, "!" | "<" | "<=" | ">" | ">=" | "==" | "!=") {
        file.propose("logical", condition, condition.byte_range(), "negate", &format!("!({})", file.text(condition)));
    }
}

/// A head that does not parse can leave a body on its own.
fn is_in_a_function(file: &Reader<'_>) -> bool {
    file.trail.iter().any(|outer| outer.kind() == "compound_statement")
}

fn is_marked(file: &Reader<'_>, node: Node<'_>, words: &[&str]) -> bool {
    node.children(&mut node.walk()).any(|part| part.byte_range().len() < 16 && words.contains(&&*file.text(part)))
}

fn is_a_table(list: Node<'_>) -> bool {
    descendants(list, |_| true).filter(|it| LITERALS.contains(&it.kind())).nth(LONGEST_TABLE).is_some()
}

/// Whether text without a syntax tree has anything that an operator would change.
pub(crate) fn has_code(text: &str) -> bool {
    let code = text.split('"').step_by(2).collect::<String>();
    let mut words = code.split(|it: char| !it.is_alphanumeric() && it != '_');
    words.any(|word| word.starts_with(|it: char| it.is_ascii_digit()))
        || [" + ", " - ", " * ", " / ", " % ", " < ", " > ", "==", "!=", "<=", ">=", "&&", "||", "<<", "++", "+="]
            .iter()
            .any(|sign| code.contains(sign))
}
