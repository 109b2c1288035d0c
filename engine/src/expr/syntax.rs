//! Reads Starlark without running it, and says what to write where Python habits do not carry over.

use std::ops::Range;
use std::sync::Arc;

use starlark::codemap::{CodeMap, Span};
use starlark::syntax::{AstModule, Dialect};
use starlark_syntax::lexer::{Lexer, Token};
use starlark_syntax::syntax::ast::{AssignOp, AstExpr, AstStmt, Clause, Expr, ForClause, Stmt};

use super::builtins::GLOBALS;
use super::shortcut::Shortcut;
use crate::campaign::{Campaign, Code, Expression};
use crate::group::Name;
use crate::problem::{Document, Placed, Problem};

/// The file name under which expressions are compiled, which tells them from the script in an error.
pub(super) const EXPRESSION_FILE: &str = "";

/// The parser and the compiler recurse on an expression's tree, which these keep within their stacks.
const MAX_EXPRESSION_BYTES: usize = 16 << 10;
const MAX_NESTING: usize = 100;
/// A script may be longer, but not what stands between two of its commas or line ends.
const MAX_RUN_OF_TOKENS: usize = 10_000;

pub(super) const DIALECT: Dialect = Dialect {
    enable_load: false,
    enable_keyword_only_arguments: true,
    enable_top_level_stmt: true,
    ..Dialect::Standard
};

/// Finds the mistakes in a campaign's Starlark that show without running any of it.
pub fn check(campaign: &Campaign, script: Option<String>) -> Result<(), Problem> {
    let script =
        campaign.script.as_ref().zip(script).map(|(path, text)| Script::parse(&path.value, text)).transpose()?;
    for expression in campaign.expressions() {
        if let Code::Starlark(text) = &expression.code {
            names_read(expression, text, script.as_ref())?;
        }
    }
    Ok(())
}

pub(crate) fn is_identifier(name: &str) -> bool {
    // The parser comes second, as other characters could make it recurse without bound.
    name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        && AstModule::parse(EXPRESSION_FILE, name.to_owned(), &DIALECT).is_ok_and(|module| {
            let mut is_name = false;
            module.statement().visit_expr(|expression| is_name = matches!(expression.node, Expr::Identifier(_)));
            is_name
        })
}

pub(super) struct Script {
    document: Arc<Document>,
    defined: Vec<String>,
}

impl Script {
    pub(super) fn parse(name: &str, text: String) -> Result<Self, Problem> {
        let mut script = Self { document: Document::new(name, text), defined: Vec::new() };
        if let Some(offset) = too_deep_at(script.text()) {
            return Err(script
                .document
                .at(offset..offset + 1)
                .problem(format!("brackets nest deeper than the limit of {MAX_NESTING}")));
        }
        if let Some(offset) = too_long_at(script.text()) {
            let place = script.document.at(offset..offset + 1);
            return Err(place.problem(format!("an expression is longer than the limit of {MAX_RUN_OF_TOKENS} tokens")));
        }
        let module =
            AstModule::parse(name, script.text().to_owned(), &DIALECT).map_err(|error| script.problem(&error))?;
        if let Some(span) = shift_in_place(module.statement()) {
            return Err(script.document.at(offsets(span)).problem("`<<=` is not supported").help("write `a = a << b`"));
        }
        top_level_names(module.statement(), &mut script.defined);
        Ok(script)
    }

    pub(super) fn name(&self) -> &str {
        &self.document.name
    }

    pub(super) fn defines(&self, name: &str) -> bool {
        self.defined.iter().any(|defined| defined == name)
    }

    pub(super) fn text(&self) -> &str {
        &self.document.text
    }

    pub(super) fn problem(&self, error: &starlark::Error) -> Problem {
        let span = error.span().map_or(0..0, |at| offsets(at.span));
        advised(
            self.document.at(span.clone()).problem(error.without_diagnostic().to_string()),
            self.text(),
            span,
            error,
        )
    }
}

/// Unlike `<<`, this operator cannot be redirected to our own shift.
fn shift_in_place(statement: &AstStmt) -> Option<Span> {
    let mut found = matches!(statement.node, Stmt::AssignModify(_, AssignOp::LeftShift, _)).then_some(statement.span);
    statement.visit_stmt(|inner| found = found.or_else(|| shift_in_place(inner)));
    found
}

fn top_level_names(statement: &AstStmt, names: &mut Vec<String>) {
    match &statement.node {
        Stmt::Def(def) => return names.push(def.name.ident.clone()),
        Stmt::Assign(assign) => assign.lhs.visit_lvalue(|name| names.push(name.ident.clone())),
        Stmt::For(looped) => looped.var.visit_lvalue(|name| names.push(name.ident.clone())),
        _ => {}
    }
    statement.visit_stmt(|inner| top_level_names(inner, names));
}

pub(super) fn offsets(span: Span) -> Range<usize> {
    span.begin().get() as usize..span.end().get() as usize
}

fn too_deep_at(code: &str) -> Option<usize> {
    let mut depth = 0usize;
    code.bytes().position(|byte| {
        match byte {
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth > MAX_NESTING
    })
}

/// Each operator deepens the tree, whereas the items of a list lie side by side.
fn too_long_at(code: &str) -> Option<usize> {
    let (mut run, mut at_brackets) = (0, Vec::new());
    let mut tokens = Lexer::new(code, &DIALECT, CodeMap::new(String::new(), code.into())).map_while(Result::ok);
    tokens.find_map(|(offset, token, _)| {
        run += 1;
        match token {
            Token::OpeningRound | Token::OpeningSquare | Token::OpeningCurly => at_brackets.push(run),
            Token::ClosingRound | Token::ClosingSquare | Token::ClosingCurly => run = at_brackets.pop().unwrap_or(run),
            Token::Comma | Token::Newline => run = at_brackets.last().copied().unwrap_or(0),
            Token::Comment(_) => run -= 1,
            _ => {}
        }
        (run > MAX_RUN_OF_TOKENS).then_some(offset)
    })
}

/// The part of its scope that an expression reads. Any other unknown name is an error.
pub(super) fn names_read(
    expression: &Expression,
    text: &Placed<String>,
    script: Option<&Script>,
) -> Result<Vec<(String, Name)>, Problem> {
    if text.value.trim().is_empty() {
        return Err(text.place.problem("the expression is empty"));
    }
    if text.value.len() > MAX_EXPRESSION_BYTES || too_deep_at(&text.value).is_some() {
        let limits =
            format!("an expression has at most {MAX_EXPRESSION_BYTES} bytes and {MAX_NESTING} levels of brackets");
        return Err(text.place.problem(limits).help("move the work into a function of a `script`"));
    }
    // The brackets let it span lines. They shift every offset by one.
    let code = format!("({}\n)", text.value);
    let place =
        |span: Range<usize>| text.place.within(&text.value, span.start.saturating_sub(1)..span.end.saturating_sub(1));
    let module = AstModule::parse(EXPRESSION_FILE, code.clone(), &DIALECT).map_err(|error| {
        let span = error.span().map_or(0..0, |at| offsets(at.span));
        let message = match code.get(span.clone()) {
            _ if span.start > text.value.len() => "the expression ends too early".to_owned(),
            Some(token) if error.without_diagnostic().to_string().contains("unexpected") => {
                format!("unexpected `{token}` in the expression")
            }
            _ => error.without_diagnostic().to_string(),
        };
        advised(place(span.clone()).problem(message), &code, span, &error)
    })?;
    // Or else `a) or (b` would pass, by closing our own bracket.
    if AstModule::parse(EXPRESSION_FILE, format!("[{}\n]", text.value), &DIALECT).is_err() {
        return Err(text.place.problem("the expression closes a bracket that it has not opened"));
    }

    let mut uses = Vec::new();
    module.statement().visit_expr(|inner| free_names(inner, &mut Vec::new(), &mut uses));
    let reads = expression.scope.iter().filter(|(name, _)| uses.iter().any(|used| used.name == name));
    let reads: Vec<_> = reads.cloned().collect();
    // A shortcut knows all of its names, and Starlark's built-ins take milliseconds to set up.
    if Shortcut::of(&text.value, &reads, script).is_some() {
        return Ok(reads);
    }
    let in_scope = expression.scope.iter().map(|(name, _)| name.as_str());
    let own: Vec<_> = in_scope.chain(script.iter().flat_map(|script| &script.defined).map(String::as_str)).collect();
    for used in uses.iter().filter(|used| !own.contains(&used.name)) {
        check_builtin(used, &own).map_err(|(span, message, help)| place(offsets(span)).problem(message).help(help))?;
    }
    Ok(reads)
}

struct Use<'a> {
    name: &'a str,
    span: Span,
    attribute: Option<(&'a str, Span)>,
}

fn check_builtin(used: &Use<'_>, own: &[&str]) -> Result<(), (Span, String, String)> {
    let nearest = |word, known: &[&str]| {
        crate::text::nearest(word, known.iter().copied()).map(|near| format!("did you mean `{near}`?"))
    };
    let Some((_, builtin)) = GLOBALS.iter().find(|(name, _)| *name == used.name) else {
        let known: Vec<_> = own.iter().copied().chain(GLOBALS.iter().map(|(name, _)| name)).collect();
        let help = match used.name {
            "y" | "ys" | "fy" | "fys" if own.contains(&"x") => {
                "it has a value only in `expect` and `cause`, and only with a `followup`".into()
            }
            "x" | "xs" | "fx" | "fxs" => "it has a value only in a relation".into(),
            "label" => "it has a value only in a relation, and only with `labels` in [sources]".into(),
            "null" => "write `None`".into(),
            "random" => "call the draw directly, as in `uniform(0, 1)` or `randint(1, 6)`".into(),
            "np" | "numpy" => {
                r#"for Python libraries, write { python = "module:function" } in place of the expression"#.into()
            }
            name if math_names().iter().any(|known| known == name) && name.len() > 1 => format!("write `math.{name}`"),
            name => nearest(name, &known)
                .unwrap_or_else(|| "a `let` name is known only below its own line, and not in `when`".into()),
        };
        return Err((used.span, format!("unknown name `{}`", used.name), help));
    };
    match used.attribute {
        Some((attribute, span))
            if builtin.to_value().get_type() == "namespace"
                && !builtin.to_value().dir_attr().iter().any(|known| known == attribute) =>
        {
            let known = builtin.to_value().dir_attr();
            let known: Vec<_> = known.iter().map(String::as_str).collect();
            Err((
                span,
                format!("`{}` has no `{attribute}`", used.name),
                nearest(attribute, &known).unwrap_or_else(|| format!("it has {}", known.join(", "))),
            ))
        }
        _ => Ok(()),
    }
}

fn math_names() -> Vec<String> {
    GLOBALS.iter().filter(|(name, _)| *name == "math").flat_map(|(_, math)| math.to_value().dir_attr()).collect()
}

fn free_names<'a>(expression: &'a AstExpr, bound: &mut Vec<&'a str>, uses: &mut Vec<Use<'a>>) {
    let outer = bound.len();
    match &expression.node {
        Expr::Identifier(name) if !bound.contains(&name.ident.as_str()) => {
            uses.push(Use { name: &name.ident, span: name.span, attribute: None })
        }
        Expr::Dot(object, attribute) => {
            let before = uses.len();
            free_names(object, bound, uses);
            if let (Expr::Identifier(_), Some(used)) = (&object.node, uses.get_mut(before)) {
                used.attribute = Some((&attribute.node, attribute.span));
            }
        }
        Expr::Lambda(lambda) => {
            lambda.params.iter().for_each(|parameter| parameter.visit_expr(|default| free_names(default, bound, uses)));
            bound.extend(
                lambda.params.iter().filter_map(|parameter| parameter.split().0).map(|name| name.ident.as_str()),
            );
            free_names(&lambda.body, bound, uses);
        }
        Expr::ListComprehension(_, first, clauses) | Expr::DictComprehension(_, first, clauses) => {
            // Only what the first `for` runs over is outside the comprehension's own scope.
            free_names(&first.over, bound, uses);
            let later =
                clauses.iter().filter_map(|clause| if let Clause::For(each) = clause { Some(each) } else { None });
            [&**first]
                .into_iter()
                .chain(later)
                .for_each(|each: &ForClause| each.var.visit_lvalue(|name| bound.push(&name.ident)));
            expression.visit_expr(|inner| free_names(inner, bound, uses));
        }
        _ => expression.visit_expr(|inner| free_names(inner, bound, uses)),
    }
    bound.truncate(outer);
}

/// Adds what to write instead, where the code at `span` is Python that Starlark lacks.
fn advised(problem: Problem, code: &str, span: Range<usize>, error: &starlark::Error) -> Problem {
    let token = code.get(span.clone()).unwrap_or_default();
    let after_digit = code.get(..span.start).is_some_and(|before| before.ends_with(|last: char| last.is_ascii_digit()));
    problem.help(match token {
        _ if !matches!(error.kind(), starlark::ErrorKind::Parser(_) | starlark::ErrorKind::Other(_)) => "the script is Starlark, which reads like Python but has fewer built-in names",
        "**" => "for a power write `pow(a, b)`, and to join dicts `a | b`",
        "*" => "to join lists write `a + b`",
        "is" => "write `==` or `!=`, as in `x == None`",
        "while" => "write `for _ in range(LIMIT):`, and leave it with `break`",
        "for" => "a generator must be a list: write `sum([… for v in x])`; for a set, `set([…])`",
        "<" | "<=" | ">" | ">=" | "==" | "!=" => "comparisons do not chain: write `a < b and b < c`",
        _ if token.starts_with("f\"") || token.starts_with("f'") => r#"write `"{}".format(x)`"#,
        "=" => "to compare, write `==`",
        "," | "}" if code.contains('{') => "for a set write `set([1, 2])`",
        "&" | "|" | "!" => "write `and`, `or` and `not`",
        "import" | "from" => r#"`math` is always there; for Python libraries, write { python = "module:function" } in place of an expression"#,
        "raise" | "assert" => r#"write `fail("why")`"#,
        _ if after_digit && token.starts_with('_') => "write numbers without `_`, as in `1000000`",
        _ => "expressions are Starlark, which reads like Python; check the brackets and quotes",
    })
}

/// An error at run time, with its line if it lies in the script.
pub(super) fn explain(error: &starlark::Error) -> String {
    let mut message = error.without_diagnostic().to_string();
    if message.contains("(iter)") && message.contains("`string`") {
        message.push_str("; for the characters of a string, write `s.elems()`");
    } else if message.contains("Immutable") {
        message = "inputs, outputs and `let` values are frozen; change a copy, such as `list(x)` or `dict(x)`".into();
    }
    match error.span().filter(|at| at.filename() != EXPRESSION_FILE) {
        Some(at) => format!("{message} ({}:{})", at.filename(), at.resolve_span().begin.line + 1),
        None => message,
    }
}
