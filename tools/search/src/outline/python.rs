//! What is particular to Python. The names that are woven in are the built-ins of `python/search/tracing.py`.

use tree_sitter::Node;

use super::walk::{Walk, children, field};
use super::{Home, Point, Role, Sign};

/// Dunders are not mangled inside classes.
fn hook(name: &str) -> String {
    format!("__morphgrid_{name}__")
}

fn hook_of(operator: &str) -> String {
    hook(match operator {
        "<" => "lt",
        "<=" => "le",
        "==" => "eq",
        "!=" => "ne",
        ">=" => "ge",
        ">" => "gt",
        "not in" => "not_in",
        "is not" => "is_not",
        other => other,
    })
}

impl Walk<'_> {
    pub(super) fn python_mark(&mut self, node: Node<'_>, site: u32) -> &'static str {
        let (start, call) = (node.start_byte(), format!("{}({site})", hook("mark")));
        let is_compound = node.kind() == "decorated_definition" || children(node).iter().any(|it| it.kind() == "block");
        let indent = String::from_utf8_lossy(&self.file.source[start - node.start_position().column..start]);
        self.insert(node, start, if is_compound { format!("{call}\n{indent}") } else { format!("{call}; ") });
        ""
    }

    pub(super) fn python_node(&mut self, node: Node<'_>, from: Point) -> Option<Point> {
        Some(match (node.kind(), &children(node)[..]) {
            ("string" | "type" | "decorator" | "case_pattern" | "lambda_parameters", _) => from,
            ("comparison_operator", _) => {
                let ways = self.python_test(node, from, Role::Value);
                self.join(ways)
            }
            ("conditional_expression", &[chosen, condition, otherwise]) => {
                let [no, yes] = self.test(condition, from);
                let ends = [self.visit(chosen, yes), self.visit(otherwise, no)];
                self.join(ends)
            }
            // These two are not evaluated in the order of their text.
            ("assignment", _) => {
                let assigned = self.visit_any(field(node, "right"), from);
                self.visit_any(field(node, "left"), assigned)
            }
            ("argument_list", arguments) if arguments.iter().any(|it| it.kind() == "list_splat") => {
                let start = self.join([from]);
                let end = self.visit_children(node, start);
                self.link(end, start);
                end
            }
            ("assert_statement", &[condition, ..]) => self.test(condition, from)[1],
            ("if_clause", &[condition]) => {
                let ways = self.test(condition, from);
                self.join(ways)
            }
            ("for_statement", _) => {
                let (items, is_async) = (field(node, "right")?, node.child(0)?.kind() == "async");
                if is_async {
                    return Some(self.repeat(node, from, |_, head| [head; 2]));
                }
                self.repeat(node, from, |walk, head| {
                    let site = walk.site(node, node.start_byte()..items.end_byte(), Sign::Unequal, Role::Branch);
                    let evaluated = walk.wrap(items, &format!(" {}({site}, (", hook("loop")), "))", head);
                    walk.pass(site, evaluated)
                })
            }
            ("try_statement", clauses) => {
                let (mut done, mut handled) = (self.visit_any(field(node, "body"), from), Vec::new());
                for &clause in clauses.iter().filter(|clause| clause.kind().ends_with("_clause")) {
                    let Some(&block) = children(clause).last() else { continue };
                    if clause.kind() == "finally_clause" {
                        done = self.join(handled.drain(..).chain([done, from]));
                    }
                    match clause.kind() {
                        "else_clause" => done = self.marked_block(block, done),
                        "finally_clause" => done = self.visit(block, done),
                        _ => handled.push(self.marked_block(block, from)),
                    }
                }
                self.join(handled.into_iter().chain([done]))
            }
            ("case_clause", _) => {
                let guarded = self.visit_any(field(node, "guard"), from);
                let end = self.marked_block(field(node, "consequence")?, guarded);
                self.join([end, from])
            }
            (kind, _)
                if kind.ends_with("comprehension")
                    || matches!(kind, "lambda" | "generator_expression" | "class_definition") =>
            {
                let inner = Home { function: None, ..self.home.clone() };
                let outer = std::mem::replace(&mut self.home, inner);
                let end = self.visit_children(node, from);
                self.home = outer;
                self.join([from, end])
            }
            _ => return None,
        })
    }

    fn wrap(&mut self, node: Node<'_>, before: &str, after: &str, from: Point) -> Point {
        self.insert(node, node.start_byte(), before);
        let end = self.visit(node, from);
        self.insert(node, node.end_byte(), after);
        end
    }

    pub(super) fn python_test(&mut self, node: Node<'_>, from: Point, role: Role) -> [Point; 2] {
        if let Some(ways) = self.comparison(node, from, role) {
            return ways;
        }
        if role == Role::Value {
            return [self.visit_children(node, from); 2];
        }
        let method = field(node, "function").and_then(|it| Some((it, self.text(field(it, "attribute")?.byte_range()))));
        let (site, evaluated);
        if let Some((method, _)) = method.filter(|(_, name)| name == "startswith" || name == "endswith") {
            site = self.site(node, node.byte_range(), Sign::Equal, role);
            let found = self.wrap(method, &format!("({}({site}, ", hook("affix")), "))", from);
            evaluated = self.visit_any(field(node, "arguments"), found);
        } else {
            site = self.site(node, node.byte_range(), Sign::Unequal, role);
            evaluated = self.wrap(node, &format!("({}({site}, (", hook("truth")), ")))", from);
        }
        self.pass(site, evaluated)
    }

    /// `a < b < c` becomes `(chain(lt, 1, a, b) and lt(2, held(), c))`.
    fn comparison(&mut self, node: Node<'_>, mut from: Point, role: Role) -> Option<[Point; 2]> {
        let operators = Vec::from_iter(node.children_by_field_name("operators", &mut node.walk()));
        let signs: Vec<_> = operators.iter().map(|operator| Sign::of(operator.kind())).collect::<Option<_>>()?;
        let operands = Some(children(node)).filter(|it| !signs.is_empty() && it.len() == signs.len() + 1)?;
        let mut failures = Vec::new();
        for (position, (operator, sign)) in operators.iter().zip(&signs).enumerate() {
            let (left, right, is_last) = (operands[position], operands[position + 1], position + 1 == signs.len());
            let (site, compare) =
                (self.site(left, left.start_byte()..right.end_byte(), *sign, role), hook_of(operator.kind()));
            let call =
                if is_last { format!("{compare}({site}, ") } else { format!("{}({compare}, {site}, ", hook("chain")) };
            if position == 0 {
                self.insert(node, node.start_byte(), format!("({call}"));
                from = self.visit(left, from);
                self.edit(node, operator.byte_range(), ",");
            } else {
                self.edit(node, operator.byte_range(), format!(" and {call}{}(),", hook("held")));
            }
            from = self.visit(right, from);
            self.insert(node, right.end_byte(), if is_last { "))" } else { ")" });
            let [no, yes] = self.pass(site, from);
            failures.push(no);
            from = yes;
        }
        Some([self.join(failures), from])
    }
}
