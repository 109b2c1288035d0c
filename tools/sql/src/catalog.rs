//! What a database has for a query to use, and how that is read from a script.

use crate::dialect::Dialect;
use crate::text::{Kind, Token, items, nodes, tokens};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Type {
    Bool,
    Int,
    Real,
    Text,
    /// Any other. It is selected and tested for NULL, and in SQLite used as any column is.
    Other,
}

impl Type {
    pub(crate) const KNOWN: [Self; 4] = [Self::Bool, Self::Int, Self::Real, Self::Text];
}

#[derive(Clone, Debug)]
pub(crate) struct Column {
    pub name: String,
    pub of: Type,
    /// Whether values of it that are equal are also identical, unlike `1` and `1.0`, or `'a'` and `'A'` under NOCASE.
    pub is_plain: bool,
}

impl Column {
    /// From what follows its name in CREATE TABLE.
    pub(crate) fn declared(name: &str, declaration: &str) -> Self {
        let declaration = declaration.to_uppercase();
        let first = declaration.split([' ', '(', '\n', '\t', '\r']).next().unwrap_or_default();
        let has = |parts: &[&str]| parts.iter().any(|part| first.contains(part));
        let of = match first {
            _ if declaration.contains('[') || has(&["INTERVAL", "POINT", "RANGE"]) => Type::Other,
            _ if has(&["INT", "SERIAL"]) => Type::Int,
            _ if has(&["CHAR", "TEXT", "CLOB"]) => Type::Text,
            _ if has(&["REAL", "FLOA", "DOUB", "NUMERIC", "DECIMAL"]) => Type::Real,
            _ if has(&["BOOL"]) => Type::Bool,
            _ => Type::Other,
        };
        let is_plain =
            matches!(of, Type::Bool | Type::Int | Type::Text) && !declaration.contains("COLLATE") && first != "CITEXT";
        Self { name: name.into(), of, is_plain }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Table {
    pub name: String,
    /// Never empty.
    pub columns: Vec<Column>,
    /// At most.
    pub rows: usize,
}

#[derive(Debug, Default)]
pub(crate) struct Catalog {
    pub tables: Vec<Table>,
    /// Each with its table.
    pub indexes: Vec<(String, String)>,
    /// Literals that its rows were made from, by their types.
    pub values: [Vec<String>; 5],
}

const MOST_VALUES: usize = 1_000;
const LONGEST_VALUE: usize = 100;

impl Catalog {
    /// Views are left out, as only the engine knows their columns.
    pub(crate) fn read(statements: &[&str], dialect: Dialect) -> Self {
        let mut catalog = Self::default();
        for statement in statements {
            let nodes = Vec::from_iter(nodes(statement, dialect));
            let after = |word: &str| {
                let rest = &nodes[nodes.iter().position(|it| it.is(word))? + 1..];
                Some(&rest[rest.iter().take_while(|it| it.is_any(&["IF", "NOT", "EXISTS", "ONLY"])).count()..])
            };
            match (after("TABLE"), after("INDEX"), after("ON"), after("INTO")) {
                (Some([name, body, ..]), ..) if nodes[0].is("CREATE") => {
                    catalog.tables.extend(body.inside().and_then(|body| table(name.text, body, dialect)));
                }
                (Some([name, ..]), ..) if nodes[0].is("DROP") => {
                    catalog.tables.retain(|it| !is_named(&it.name, name.text))
                }
                (_, Some([name, ..]), Some([table, ..]), _) if nodes[0].is("CREATE") && !name.is("ON") => {
                    // An index lies in the schema of its table.
                    let schema = table.text.rfind('.').map_or("", |dot| &table.text[..=dot]);
                    catalog.indexes.push(([schema, name.text].concat(), table.text.into()));
                }
                (.., Some([name, rest @ ..])) if nodes[0].is_any(&["INSERT", "REPLACE"]) => {
                    catalog.note_rows(name, rest, dialect)
                }
                _ => {}
            }
        }
        catalog
    }

    fn note_rows(&mut self, table: &Token<'_>, rest: &[Token<'_>], dialect: Dialect) {
        /// For rows that a query makes.
        const GUESS: usize = 1_000;
        let rows = Vec::from_iter(rest.iter().skip_while(|it| !it.is("VALUES")).filter_map(Token::inside));
        if let Some(table) = self.tables.iter_mut().find(|it| is_named(&it.name, table.text)) {
            table.rows += if rows.is_empty() { GUESS } else { rows.len() };
        }
        for literal in rows.into_iter().flat_map(|row| tokens(row, dialect)).filter(|it| it.kind == Kind::Literal) {
            let of = match literal.text.as_bytes()[0] {
                b'\'' => Type::Text,
                _ if literal.text.parse::<i64>().is_ok() => Type::Int,
                b'0'..=b'9' => Type::Real,
                _ => Type::Other,
            };
            self.note_value(of, literal.text);
        }
    }

    pub(crate) fn note_value(&mut self, of: Type, literal: &str) {
        let values = &mut self.values[of as usize];
        if values.len() < MOST_VALUES && literal.len() <= LONGEST_VALUE {
            values.push(literal.into());
        }
    }
}

pub(crate) fn is_named(name: &str, written: &str) -> bool {
    fn bare(name: &str) -> &str {
        name.rsplit('.').next().unwrap_or(name).trim_matches(['"', '`', '[', ']'])
    }
    bare(name).eq_ignore_ascii_case(bare(written))
}

fn table(name: &str, body: &str, dialect: Dialect) -> Option<Table> {
    let columns = items(body, dialect).into_iter().filter_map(|span| {
        let item = &body[span];
        let first = tokens(item, dialect).next().filter(|it| it.kind == Kind::Word)?;
        let is_a_constraint = first.is_any(&["PRIMARY", "UNIQUE", "CHECK", "FOREIGN", "CONSTRAINT", "EXCLUDE", "LIKE"]);
        (!is_a_constraint).then(|| Column::declared(first.text, item[first.span().end..].trim_start()))
    });
    let columns = Vec::from_iter(columns);
    (!columns.is_empty() && !name.starts_with("sqlite_")).then(|| Table { name: name.into(), columns, rows: 0 })
}
