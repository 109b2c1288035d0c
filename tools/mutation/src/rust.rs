//! The mutation operators for Rust, and where their mutants can be switched on.
//!
//! A site is a whole chain of operators, since a swap can change which of them binds first.

use tree_sitter::Node;

use crate::c::has_code;
use crate::language::{CONSTANT, Home, LONGEST_TABLE, MACRO, Reading, SHAPE, TABLE, UNPARSED};
use crate::operators::neighbours;
use crate::schemata::forms::rust::{BRANCH, CHAIN, MARK, MISSING_ELSE, STATEMENT, WAY};
use crate::syntax::{self, Grammar, Reader, children, descendants, holds, line};

static GRAMMAR: Grammar = Grammar {
    is_clause: |kind| {
        let heads = ["expression_statement", "let_declaration", "match_arm", "if_expression", "while_expression"];
        heads.contains(&kind) || kind.ends_with("_item")
    },
    is_nested: |kind| matches!(kind, "block" | "match_block" | "else_clause" | "line_comment" | "block_comment"),
    name_of: |node| match node.kind() {
        "function_item" | "mod_item" | "trait_item" => node.child_by_field_name("name"),
        "impl_item" => node.child_by_field_name("type").map(|it| it.child_by_field_name("type").unwrap_or(it)),
        _ => None,
    },
};

const LITERALS: [&str; 3] = ["integer_literal", "float_literal", "boolean_literal"];
/// A cast is a link too, as it gives a literal its type.
const LINKS: [&str; 4] =
    ["binary_expression", "compound_assignment_expr", "type_cast_expression", "parenthesized_expression"];
const NUMBERS: [&str; 12] = ["u8", "u16", "u32", "u64", "u128", "usize", "i8", "i16", "i32", "i64", "i128", "isize"];

pub(crate) fn read(source: &[u8]) -> Reading {
    let (tree, mut file) = (syntax::parse(tree_sitter_rust::LANGUAGE, source), Reader::new(source, &GRAMMAR));
    visit(&mut file, tree.root_node());
    file.reading
}

fn visit<'t>(file: &mut Reader<'t>, node: Node<'t>) {
    file.enter(node, |file| look(file, node));
}

/// An attribute is the sibling of what it belongs to.
fn visit_all<'t>(file: &mut Reader<'t>, nodes: impl IntoIterator<Item = Node<'t>>) {
    let mut attributes = Vec::new();
    for node in nodes {
        if node.kind() == "attribute_item" {
            attributes.push(file.text(node).replace(char::is_whitespace, ""));
            continue;
        }
        let own = std::mem::take(&mut attributes);
        if !own.iter().any(|it| is_for_tests(it) || it.contains("mutants::skip")) {
            file.enter(node, |file| {
                // A whole item that is compiled and never used is dropped by the linker, and would seem compiled out.
                file.setting.is_conditional |= own.iter().any(|it| it.contains("cfg(")) && file.is_in(&["block"]);
                if own.is_empty() && file.is_in(&["block"]) {
                    statement(file, node);
                }
                look(file, node);
            });
        }
    }
}

/// As `#[test]`, `#[tokio::test(…)]`, `#[cfg(test)]` and `#[cfg(all(unix, test))]` are.
fn is_for_tests(attribute: &str) -> bool {
    let (name, arguments) = attribute.split_once(['(', ']']).unwrap_or_default();
    let mut depth = 0;
    let mut conditions = arguments.strip_prefix("all(").unwrap_or(arguments).split(|it| {
        depth += i32::from(it == '(') - i32::from(it == ')');
        depth < 0 || (depth == 0 && it == ',')
    });
    name.ends_with("test") || (name == "#[cfg" && conditions.any(|it| it == "test"))
}

fn look<'t>(file: &mut Reader<'t>, node: Node<'t>) {
    let field = |name| node.child_by_field_name(name);
    match node.kind() {
        "ERROR" => {
            file.leave_out(UNPARSED, node);
            visit_all(file, children(node).into_iter().filter(|it| it.kind().ends_with("_item")));
        }
        "macro_definition" | "macro_invocation" => {
            let is_an_assertion = field("macro").is_some_and(|name| file.text(name).contains("assert"));
            if !is_an_assertion && has_code(&file.text(node)) {
                file.leave_out(MACRO, node);
            }
        }
        "function_item" => function(file, node),
        "const_item" | "static_item" | "enum_variant" | "const_block" => {
            file.setting.home = Home::Apart(CONSTANT);
            visit_all(file, field("value").or(field("body").filter(|_| node.kind() == "const_block")));
        }
        "array_expression"
            if descendants(node, |_| true).filter(|it| LITERALS.contains(&it.kind())).count() > LONGEST_TABLE =>
        {
            file.leave_out(TABLE, node)
        }
        "array_expression" | "array_type" => {
            field("length").filter(|&it| holds(it, &LITERALS)).inspect(|&length| file.leave_out(SHAPE, length));
            visit_all(file, children(node).into_iter().filter(|&it| Some(it) != field("length")));
        }
        "reference_expression" if !holds(node, &["identifier", "self"]) => {
            // A reference to a constant lives for ever, and one to a switch would not.
            file.setting.home = Home::Apart(CONSTANT);
            visit_all(file, field("value"));
        }
        "field_expression" | "let_condition" => visit_all(file, field("value")),
        "let_declaration" => visit_all(file, [field("value"), field("alternative")].into_iter().flatten()),
        "for_expression" => visit_all(file, [field("value"), field("body")].into_iter().flatten()),
        "if_expression" | "while_expression" => decision(file, node),
        "match_arm" => {
            let (pattern, value) = (field("pattern"), field("value"));
            let guard = pattern.and_then(|pattern| pattern.child_by_field_name("condition"));
            let mut labels = pattern.into_iter().flat_map(children).filter(|&it| Some(it) != guard);
            labels.find(|&it| holds(it, &LITERALS)).inspect(|&label| file.leave_out(SHAPE, label));
            file.setting.is_conditional |= children(node).iter().any(|it| it.kind() == "attribute_item");
            guard.into_iter().for_each(|guard| test(file, guard));
            let arms = file.above(2).map_or(line(node), line);
            value.inspect(|value| _ = file.add_site(&WAY, value.byte_range(), arms));
            value.filter(|value| value.kind() != "block").inspect(|&value| file.mark(&MARK, value));
            visit_all(file, value);
        }
        "inner_attribute_item"
        | "type_arguments"
        | "type_parameters"
        | "parameters"
        | "closure_parameters"
        | "type_item" => {}
        _ => expression(file, node),
    }
}

fn function<'t>(file: &mut Reader<'t>, node: Node<'t>) {
    let Some(body) = node.child_by_field_name("body") else { return };
    let modifiers = children(node).into_iter().find(|it| it.kind() == "function_modifiers");
    let is_constant = modifiers.is_some_and(|it| file.text(it).contains("const"));
    file.setting.home = if is_constant { Home::Apart(CONSTANT) } else { Home::Open };
    file.reading.functions.push(node.byte_range());

    let (outer, entry) = (file.setting, body.start_byte() + 1..body.start_byte() + 1);
    file.add_site(&STATEMENT, entry.clone(), line(node)).inspect(|&site| file.setting.home = Home::Site(site));
    let returns = node.child_by_field_name("return_type").map(|it| file.text(it)).unwrap_or_default();
    for value in plain_values(&returns).iter().filter(|_| !children(body).is_empty()) {
        let statement = format!(" return {value}").trim_end().to_owned() + ";";
        file.propose("return", body, entry.clone(), &statement, &statement);
    }
    file.setting = outer;
    visit(file, body);
}

/// Values that a function can return at once, where its type's name is enough to tell.
fn plain_values(returns: &str) -> &'static [&'static str] {
    let (name, arguments) = returns.split_once('<').unwrap_or((returns, ""));
    match name.rsplit("::").next().unwrap_or_default() {
        "" => &[""],
        "bool" => &["true", "false"],
        "f32" | "f64" => &["0.0", "1.0"],
        "Option" => &["None"],
        "String" | "Vec" | "HashMap" | "HashSet" | "BTreeMap" | "BTreeSet" | "VecDeque" => &["Default::default()"],
        "Result" if arguments.is_empty() || arguments.starts_with("()") => &["Ok(())"],
        name if NUMBERS.contains(&name) => &["0", "1"],
        name if name.starts_with('&') && (name == "&str" || name.ends_with(" str")) => &["\"\""],
        _ => &[],
    }
}

/// A deleted statement stays in the text, so that types and moves are checked as before.
fn statement<'t>(file: &mut Reader<'t>, node: Node<'t>) {
    if node.has_error()
        || node.kind().ends_with("_item")
        || ["use_declaration", "empty_statement", "label", "macro_definition"].contains(&node.kind())
    {
        return;
    }
    let effect =
        children(node).pop().filter(|_| node.kind() == "expression_statement" && file.text(node).ends_with(';'));
    let can_go = effect.is_some_and(|effect| match effect.kind() {
        "assignment_expression" => !is_a_first_value(file, effect),
        kind => ["call_expression", "try_expression", "compound_assignment_expr"].contains(&kind),
    });
    if !can_go {
        return file.mark(&MARK, node);
    }
    let outer = file.setting;
    file.settle(&STATEMENT, node);
    file.propose("deletion", node, node.byte_range(), "", &format!("if false {{ {} }}", file.text(node)));
    file.setting = outer;
}

/// Whether it assigns to a name that was declared without a value.
fn is_a_first_value(file: &Reader<'_>, assignment: Node<'_>) -> bool {
    let name = assignment.child_by_field_name("left").map(|it| file.text(it));
    let mut declarations = file.trail.iter().filter(|it| it.kind() == "block").flat_map(|&block| children(block));
    declarations.any(|it| {
        it.kind() == "let_declaration"
            && it.child_by_field_name("value").is_none()
            && it.child_by_field_name("pattern").map(|it| file.text(it)) == name
    })
}

fn decision<'t>(file: &mut Reader<'t>, node: Node<'t>) {
    let field = |name| node.child_by_field_name(name);
    let Some(condition) = field("condition").filter(|_| !node.has_error()) else {
        return visit_all(file, children(node));
    };
    let otherwise = field("alternative").and_then(|clause| children(clause).pop());
    // A pattern has no value to wrap, so its ways are marked where they lead.
    if condition.kind().starts_with("let_") && node.kind() == "if_expression" {
        field("consequence").inspect(|block| _ = file.add_site(&WAY, block.byte_range(), line(node)));
        let (form, bytes) = otherwise.map_or((&MISSING_ELSE, node.byte_range()), |it| (&WAY, it.byte_range()));
        file.add_site(form, bytes, line(node));
    }
    test(file, condition);
    file.setting.is_conditional |= file.text(condition) == "false" || file.text(condition).starts_with("cfg!");
    visit_all(file, [field("consequence"), field("body"), otherwise].into_iter().flatten());
}

fn test<'t>(file: &mut Reader<'t>, node: Node<'t>) {
    if node.kind().starts_with("let_") {
        return visit(file, node);
    }
    file.enter(node, |file| {
        file.mark(&BRANCH, node);
        file.settle(&CHAIN, node);
        // Comparisons, `!` and literals have their negations already.
        let sign = node.child_by_field_name("operator").or(node.child(0)).map_or("", |sign| sign.kind());
        if !matches!(sign, "!" | "<" | "<=" | ">" | ">=" | "==" | "!=" | "true" | "false") {
            file.propose("logical", node, node.byte_range(), "negate", &format!("!({})", file.text(node)));
        }
        look(file, node);
    });
}

fn is_a_link(node: Node<'_>) -> bool {
    LINKS.contains(&node.kind())
        || (node.kind() == "unary_expression" && node.child(0).is_some_and(|it| it.kind() != "*"))
}

fn expression<'t>(file: &mut Reader<'t>, node: Node<'t>) {
    let is_mutable = (is_a_link(node) && !matches!(node.kind(), "parenthesized_expression" | "type_cast_expression"))
        || LITERALS.contains(&node.kind());
    if is_mutable && node.has_error() {
        return file.leave_out(UNPARSED, node);
    }
    let is_settled =
        matches!(file.setting.home, Home::Site(site) if file.reading.sites[site].bytes == node.byte_range());
    if (is_mutable || is_a_link(node)) && !is_settled && !file.above(1).is_some_and(is_a_link) {
        file.settle(&CHAIN, node);
    }
    match (node.kind(), node.child_by_field_name("operator")) {
        ("binary_expression" | "compound_assignment_expr", Some(sign)) => {
            // After a type, `<` would open its arguments.
            let mut ends = std::iter::successors(node.child_by_field_name("left"), |it| {
                children(*it).pop().filter(|last| last.end_byte() == it.end_byte())
            });
            let follows_a_type = ends.any(|it| it.kind() == "type_cast_expression");
            file.swap(sign, |swap| !(follows_a_type && matches!(swap, "<" | "<<")));
        }
        ("unary_expression", _) if is_mutable => {
            let operator = if file.text(node).starts_with('-') { "arithmetic" } else { "logical" };
            file.replace_apart(operator, node, node.start_byte()..node.start_byte() + 1, "");
        }
        ("integer_literal" | "float_literal", _) => {
            neighbours(&file.text(node), "0o").iter().for_each(|neighbour| file.replace("constant", node, neighbour))
        }
        ("boolean_literal", _) => {
            file.replace("constant", node, if file.text(node) == "true" { "false" } else { "true" })
        }
        _ => {}
    }
    visit_all(file, children(node));
}
