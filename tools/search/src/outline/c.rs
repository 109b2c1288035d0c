//! What is particular to C. The macros that are woven in are those of `prelude.h`, and keep every line's number.

use tree_sitter::Node;

use super::walk::{Walk, children, field};
use super::{Point, Role, Sign};

pub(crate) const TRACE_VARIABLE: &str = "MORPHGRID_TRACE";
pub(crate) const TRACE_CAPACITY: usize = 4_096;

pub(super) fn prelude(ways: usize) -> String {
    let sizes = format!("#define MORPHGRID_WAYS {ways}\n#define MORPHGRID_CAPACITY {TRACE_CAPACITY}\n");
    format!("{sizes}{}#line 1\n", include_str!("prelude.h"))
}

/// The macros that a file defines with `#` or `##`, whose arguments are more than expressions to them.
pub(super) fn quoting_macros(source: &[u8]) -> Vec<String> {
    let text = String::from_utf8_lossy(source).replace("\\\r\n", "").replace("\\\n", "");
    let definitions =
        text.lines().filter_map(|line| line.trim().strip_prefix('#')?.trim().strip_prefix("define")?.split_once('('));
    definitions.filter(|(_, body)| body.contains('#')).map(|(name, _)| name.trim().into()).collect()
}

impl Walk<'_> {
    /// Gives what is to follow the statement.
    pub(super) fn c_mark(&mut self, node: Node<'_>, site: u32) -> &'static str {
        let has_company = node.parent().is_some_and(|it| matches!(it.kind(), "compound_statement" | "case_statement"));
        let (opening, ending) = if has_company || node.kind() == "declaration" { ("", "") } else { ("{", "}") };
        self.insert(node, node.start_byte(), format!("{opening} MORPHGRID_MARK({site}); "));
        ending
    }

    pub(super) fn c_node(&mut self, node: Node<'_>, from: Point) -> Option<Point> {
        let operator = field(node, "operator").map(|it| it.kind());
        let is_static = |walk: &Self| children(node).iter().any(|it| walk.text(it.byte_range()) == "static");
        Some(match node.kind() {
            // What the compiler must work out cannot be a call.
            "sizeof_expression" | "array_declarator" | "enum_specifier" | "struct_specifier" | "type_definition" => {
                from
            }
            "call_expression" if self.quotes_its_arguments(field(node, "function")?) => from,
            "declaration" if is_static(self) => from,
            "preproc_if" | "preproc_elif" => {
                let parts = children(node).into_iter().filter(|&it| Some(it) != field(node, "condition"));
                let end = parts.fold(from, |from, part| self.visit_any(Some(part), from));
                self.join([from, end])
            }
            "binary_expression" if matches!(operator, Some("&&" | "||")) => {
                let ways = self.test(node, from);
                self.join(ways)
            }
            "binary_expression" if operator.and_then(Sign::of).is_some() && !node.has_error() => {
                let ways = self.c_test(node, from, Role::Value);
                self.join(ways)
            }
            "conditional_expression" => {
                let (chosen, otherwise) = (field(node, "consequence")?, field(node, "alternative")?);
                let [no, yes] = self.test(field(node, "condition")?, from);
                let ends = [self.visit(chosen, yes), self.visit(otherwise, no)];
                self.join(ends)
            }
            "for_statement" => {
                let start = field(node, "initializer").map_or(from, |it| self.visit(it, from));
                self.repeat(node, start, |walk, head| walk.test_any(field(node, "condition"), head))
            }
            "do_statement" => self.repeat(node, from, |walk, head| {
                let [done, again] = walk.test_any(field(node, "condition"), head);
                [done, walk.join([again, from])]
            }),
            "goto_statement" | "labeled_statement" => {
                let name = self.text(field(node, "label")?.byte_range());
                let label = self.named(format!("{} {} {name}", self.position, self.home.function_start));
                let after = self.jump(from, Some(label));
                if node.kind() == "goto_statement" { after } else { self.visit_children(node, label) }
            }
            "switch_statement" => self.switch(node, from)?,
            "case_statement" => {
                let statements = children(node).into_iter().filter(|&it| Some(it) != field(node, "value"));
                statements.fold(from, |from, statement| self.visit_any(Some(statement), from))
            }
            _ => return None,
        })
    }

    fn quotes_its_arguments(&self, callee: Node<'_>) -> bool {
        self.outline.quoting_macros.contains(&self.text(callee.byte_range()))
    }

    /// Its value is compared with each case in turn, before the real switch is made.
    fn switch(&mut self, node: Node<'_>, from: Point) -> Option<Point> {
        let (value, body) = (field(node, "condition").filter(|it| !it.has_error())?, field(node, "body")?);
        self.insert(node, value.start_byte(), "(MORPHGRID_SWITCH(");
        let (mut unmatched, mut tests, mut entries) = (self.visit(value, from), String::new(), Vec::new());
        for case in children(body) {
            let constant = field(case, "value").filter(|it| case.kind() == "case_statement" && !it.has_error());
            entries.push(constant.map(|constant| {
                let site = self.site(case, case.start_byte()..constant.end_byte(), Sign::Equal, Role::Branch);
                tests += &format!("MORPHGRID_CASE({site}, ({})) || ", self.text(constant.byte_range()));
                let [no, yes] = self.pass(site, unmatched);
                unmatched = no;
                yes
            }));
        }
        self.insert(node, value.end_byte(), format!(", ({tests}0)))"));
        let (end, mut falling) = (self.point(), self.point());
        self.breaks.push(end);
        for (case, entry) in children(body).into_iter().zip(entries) {
            let start = self.join([falling, entry.unwrap_or(unmatched)]);
            falling = self.visit_any(Some(case), start);
        }
        self.breaks.pop();
        Some(self.join([falling, end, unmatched]))
    }

    pub(super) fn c_test(&mut self, node: Node<'_>, from: Point, role: Role) -> [Point; 2] {
        let operator = field(node, "operator").filter(|_| node.kind() == "binary_expression");
        let compared =
            operator.and_then(|it| Some((it, Sign::of(it.kind())?, field(node, "left")?, field(node, "right")?)));
        let site = self.site(node, node.byte_range(), compared.map_or(Sign::Unequal, |it| it.1), role);
        self.outline.sites[site as usize].is_a_truth_test = compared.is_none();
        let evaluated = if let Some((operator, _, left, right)) = compared {
            self.insert(node, node.start_byte(), format!(" MORPHGRID_COMPARE({site}, {}, (", operator.kind()));
            let between = self.visit(left, from);
            self.edit(node, operator.byte_range(), "), (");
            self.visit(right, between)
        } else {
            self.insert(node, node.start_byte(), format!(" MORPHGRID_TRUTH({site}, ("));
            self.visit(node, from)
        };
        self.insert(node, node.end_byte(), "))");
        self.pass(site, evaluated)
    }
}
