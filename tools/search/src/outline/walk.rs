//! Follows control through a syntax tree. The two grammars name most things alike; `c` and `python` have the rest.
//!
//! Each step takes the point at which control enters a node, and gives the one at which it leaves.

use std::collections::BTreeMap;
use std::ops::Range;

use morphgrid_engine::text::clipped;
use tree_sitter::{Node, Parser};

use super::{Edit, File, Home, Language, Outline, Point, Role, Sign, Site, Word};

/// Deeper nodes are left as they are.
const MAX_DEPTH: usize = 400;
const TEXT_BYTES: usize = 120;
const WORD_BYTES: usize = 24;

pub(super) struct Walk<'a> {
    pub language: Language,
    pub outline: &'a mut Outline,
    pub file: &'a mut File,
    pub position: usize,
    pub home: Home,
    /// Where `break` and `continue` lead, the innermost last.
    pub breaks: Vec<Point>,
    pub continues: Vec<Point>,
    /// Where functions begin, by name; and labels, by file, function and name.
    named: &'a mut BTreeMap<String, Point>,
    depth: usize,
}

pub(super) fn walk(language: Language, files: &mut [File], outline: &mut Outline) {
    let (mut parser, named) = (Parser::new(), &mut BTreeMap::new());
    let grammar = if language == Language::C { tree_sitter_c::LANGUAGE } else { tree_sitter_python::LANGUAGE };
    parser.set_language(&grammar.into()).expect("the grammar suits this version");
    for (position, file) in files.iter_mut().enumerate() {
        let tree = parser.parse(&file.source, None).expect("nothing cancels it");
        outline.statements.push(Vec::new());
        outline.words.extend(words(tree.root_node(), &file.source).map(|(at, text)| Word { file: position, at, text }));
        let (home, breaks, continues, depth) = Default::default();
        Walk { language, outline, file, position, home, breaks, continues, named, depth }
            .find_functions(tree.root_node());
    }
}

fn words(root: Node<'_>, source: &[u8]) -> impl Iterator<Item = (usize, String)> {
    let mut waiting = vec![root];
    let nodes =
        std::iter::from_fn(move || waiting.pop().inspect(|&node| waiting.extend(children(node).into_iter().rev())));
    let is_a_word =
        |it: &Node<'_>| matches!(it.kind(), "string_content" | "character") && it.byte_range().len() <= WORD_BYTES;
    nodes.filter(is_a_word).map(|node| {
        let text = String::from_utf8_lossy(&source[node.byte_range()]).into_owned();
        let escapes = [(r"\n", "\n"), (r"\t", "\t"), (r"\r", "\r"), (r"\'", "'"), (r#"\""#, "\""), (r"\\", r"\")];
        (node.start_byte(), escapes.iter().fold(text, |text, (escape, letter)| text.replace(escape, letter)))
    })
}

pub(crate) fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).filter(|child| !child.is_extra()).collect()
}

pub(super) fn field<'t>(node: Node<'t>, name: &str) -> Option<Node<'t>> {
    node.child_by_field_name(name)
}

pub(super) fn line_of(node: Node<'_>) -> u32 {
    node.start_position().row as u32 + 1
}

impl Walk<'_> {
    pub(super) fn text(&self, span: Range<usize>) -> String {
        Vec::from_iter(String::from_utf8_lossy(&self.file.source[span]).split_whitespace()).join(" ")
    }

    pub(super) fn point(&mut self) -> Point {
        self.outline.before.push(Vec::new());
        self.outline.after.push(Vec::new());
        self.outline.after.len() - 1
    }

    pub(super) fn named(&mut self, name: String) -> Point {
        let fresh = self.point();
        *self.named.entry(name).or_insert(fresh)
    }

    fn edge(&mut self, from: Point, to: Point, passes_a_site: bool) {
        self.outline.after[from].push((to, passes_a_site));
        self.outline.before[to].push((from, passes_a_site));
    }

    pub(super) fn link(&mut self, from: Point, to: Point) {
        self.edge(from, to, false);
    }

    pub(super) fn join(&mut self, points: impl IntoIterator<Item = Point>) -> Point {
        let joined = self.point();
        points.into_iter().for_each(|point| self.link(point, joined));
        joined
    }

    /// Gives a point that nothing leads to.
    pub(super) fn jump(&mut self, from: Point, to: Option<Point>) -> Point {
        to.into_iter().for_each(|to| self.link(from, to));
        self.point()
    }

    /// Its number is needed for the text before its operands, and so before control has come to it.
    pub(super) fn site(&mut self, node: Node<'_>, span: Range<usize>, sign: Sign, role: Role) -> u32 {
        let (text, ways) = (clipped(&self.text(span.clone()), TEXT_BYTES), [self.point(), self.point()]);
        let (file, line, home) = (self.position, line_of(node), self.home.clone());
        self.outline.sites.push(Site { file, line, span, text, sign, role, is_a_truth_test: false, home, ways });
        self.outline.sites.len() as u32 - 1
    }

    /// Gives the points for false and for true.
    pub(super) fn pass(&mut self, site: u32, from: Point) -> [Point; 2] {
        let (ways, entry) = (self.outline.sites[site as usize].ways, self.join([from]));
        ways.into_iter().for_each(|way| self.edge(entry, way, true));
        ways
    }

    /// `owner` is the node whose edits go or stay together.
    pub(super) fn edit(&mut self, owner: Node<'_>, span: Range<usize>, text: impl Into<String>) {
        self.outline.edits.push(Edit { file: self.position, line: line_of(owner), span, text: text.into() });
    }

    pub(super) fn insert(&mut self, owner: Node<'_>, at: usize, text: impl Into<String>) {
        self.edit(owner, at..at, text);
    }

    fn find_functions(&mut self, root: Node<'_>) {
        let mut waiting = vec![root];
        while let Some(node) = waiting.pop() {
            match node.kind() {
                "function_definition" => self.function(node, node.parent() == Some(root)),
                _ => waiting.extend(children(node).into_iter().rev()),
            }
        }
    }

    fn function(&mut self, node: Node<'_>, is_at_the_top: bool) {
        let named = std::iter::successors(field(node, "declarator"), |&it| field(it, "declarator")).last();
        let name = field(node, "name").or(named).map(|it| self.text(it.byte_range())).unwrap_or_default();
        let Some(body) = field(node, "body").filter(|it| self.language == Language::C || !it.has_error()) else {
            return;
        };
        let inner = Home { function: is_at_the_top.then(|| name.clone()), function_start: node.start_byte() };
        let outer = std::mem::replace(&mut self.home, inner);
        let entry = self.named(name);
        self.marked_block(body, entry);
        self.home = outer;
    }

    /// For a block that no condition of ours leads to.
    pub(super) fn marked_block(&mut self, block: Node<'_>, mut from: Point) -> Point {
        let statements = children(block);
        let is_a_docstring = |it: Node<'_>| it.named_child(0).is_some_and(|it| it.kind().ends_with("string"));
        let first = statements.iter().position(|&it| it.kind() != "expression_statement" || !is_a_docstring(it));
        for (position, &statement) in statements.iter().enumerate() {
            from = self.statement(statement, from, Some(position) == first);
        }
        from
    }

    pub(super) fn statement(&mut self, node: Node<'_>, mut from: Point, is_marked: bool) -> Point {
        let kind = node.kind();
        let holds_others = matches!(kind, "compound_statement" | "block" | "case_statement" | "labeled_statement");
        let can_be_marked = !holds_others && !kind.starts_with("preproc");
        let is_a_goal = can_be_marked && self.file.marked_lines.get(&line_of(node)) == Some(&None);
        let mut ending = "";
        if is_a_goal || is_marked && (can_be_marked || self.language == Language::C && !kind.starts_with("preproc")) {
            let site = self.site(node, node.start_byte()..node.start_byte(), Sign::Unequal, Role::Mark);
            self.file.marked_lines.extend(is_a_goal.then_some((line_of(node), Some(site))));
            from = self.pass(site, from)[1];
            ending = if self.language == Language::C { self.c_mark(node, site) } else { self.python_mark(node, site) };
        }
        from = self.join([from]);
        self.outline.statements[self.position].push((node.byte_range(), from));
        let end = self.visit(node, from);
        self.insert(node, node.end_byte(), ending);
        end
    }

    /// A statement or an expression whose value is used, or else nothing.
    pub(super) fn visit_any(&mut self, node: Option<Node<'_>>, from: Point) -> Point {
        match node {
            Some(node) if is_a_statement(node) => self.statement(node, from, false),
            Some(node) => self.visit(node, from),
            None => from,
        }
    }

    pub(super) fn visit_children(&mut self, node: Node<'_>, from: Point) -> Point {
        children(node).into_iter().fold(from, |from, child| self.visit_any(Some(child), from))
    }

    fn deeper<T>(&mut self, node: Node<'_>, otherwise: T, step: impl FnOnce(&mut Self) -> T) -> T {
        if self.depth >= MAX_DEPTH || node.is_error() {
            return otherwise;
        }
        self.depth += 1;
        let outcome = step(self);
        self.depth -= 1;
        outcome
    }

    pub(super) fn visit(&mut self, node: Node<'_>, from: Point) -> Point {
        self.deeper(node, from, |walk| {
            let own = if walk.language == Language::C { walk.c_node(node, from) } else { walk.python_node(node, from) };
            own.unwrap_or_else(|| walk.common_node(node, from))
        })
    }

    fn common_node(&mut self, node: Node<'_>, from: Point) -> Point {
        match node.kind() {
            "function_definition" => {
                self.function(node, false);
                from
            }
            "if_statement" => {
                let alternatives = Vec::from_iter(node.children_by_field_name("alternative", &mut node.walk()));
                let (mut otherwise, mut ends) = (from, Vec::new());
                for clause in [node].into_iter().chain(alternatives) {
                    let Some(condition) = field(clause, "condition") else {
                        otherwise = self.visit_children(clause, otherwise);
                        continue;
                    };
                    let [no, yes] = self.test(condition, otherwise);
                    ends.push(self.visit_any(field(clause, "consequence"), yes));
                    otherwise = no;
                }
                self.join(ends.into_iter().chain([otherwise]))
            }
            "while_statement" => self.repeat(node, from, |walk, head| walk.test_any(field(node, "condition"), head)),
            "return_statement" | "raise_statement" => {
                let end = self.visit_children(node, from);
                self.jump(end, None)
            }
            "break_statement" => self.jump(from, self.breaks.last().copied()),
            "continue_statement" => self.jump(from, self.continues.last().copied()),
            "call" | "call_expression" => {
                let called =
                    field(node, "function").map(|it| self.text(field(it, "attribute").unwrap_or(it).byte_range()));
                let (end, entry) = (self.visit_children(node, from), self.named(called.unwrap_or_default()));
                self.link(end, entry);
                end
            }
            _ => self.visit_children(node, from),
        }
    }

    /// A loop, whose head gives the points for leaving it and for entering its body.
    pub(super) fn repeat(
        &mut self,
        node: Node<'_>,
        from: Point,
        head: impl FnOnce(&mut Self, Point) -> [Point; 2],
    ) -> Point {
        let (top, next, end) = (self.join([from]), self.point(), self.point());
        let [done, body] = head(self, top);
        self.breaks.push(end);
        self.continues.push(next);
        let last = self.visit_any(field(node, "body"), body);
        self.breaks.pop();
        self.continues.pop();
        self.link(last, next);
        let updated = self.visit_any(field(node, "update"), next);
        self.link(updated, top);
        let done = self.visit_any(field(node, "alternative"), done);
        self.link(done, end);
        end
    }

    /// No condition is always true.
    pub(super) fn test_any(&mut self, node: Option<Node<'_>>, from: Point) -> [Point; 2] {
        match node {
            Some(node) => self.test(node, from),
            None => [self.point(), from],
        }
    }

    /// An expression of which only the truth is used. Gives the points for false and for true.
    pub(super) fn test(&mut self, node: Node<'_>, from: Point) -> [Point; 2] {
        self.deeper(node, [from; 2], |walk| {
            let (inner, operator) = (children(node), field(node, "operator").map(|it| it.kind()));
            match (node.kind(), operator, &inner[..]) {
                _ if node.has_error() => [from; 2],
                ("parenthesized_expression", _, &[only]) if only.kind() != "compound_statement" => {
                    walk.test(only, from)
                }
                ("not_operator", _, &[only]) | (_, Some("!"), &[only]) => {
                    let [no, yes] = walk.test(only, from);
                    [yes, no]
                }
                (_, Some(operator @ ("and" | "&&" | "or" | "||")), &[left, right]) => {
                    let goes_on = usize::from(matches!(operator, "and" | "&&"));
                    let first = walk.test(left, from);
                    let mut ways = walk.test(right, first[goes_on]);
                    ways[1 - goes_on] = walk.join([first[1 - goes_on], ways[1 - goes_on]]);
                    ways
                }
                ("true" | "false" | "none" | "integer" | "number_literal", ..) => [from; 2],
                _ if walk.language == Language::C => walk.c_test(node, from, Role::Branch),
                _ => walk.python_test(node, from, Role::Branch),
            }
        })
    }
}

fn is_a_statement(node: Node<'_>) -> bool {
    node.kind().ends_with("_statement") || node.kind().ends_with("_definition") || node.kind() == "declaration"
}
