use super::*;
use crate::dialect::Dialect::{Postgres, Sqlite};

#[test]
fn a_semicolon_ends_a_statement_only_outside_of_quotes_comments_and_triggers() {
    let script = "-- a;\r\nINSERT INTO \"a;\" VALUES ('it''s;') /* ; */;; CREATE TRIGGER g AFTER DELETE ON t BEGIN \
        SELECT CASE WHEN 1 THEN 2 END; END;\nSELECT [x;]";
    let trigger = "CREATE TRIGGER g AFTER DELETE ON t BEGIN SELECT CASE WHEN 1 THEN 2 END; END";
    assert_eq!(statements(script, Sqlite).unwrap(), ["INSERT INTO \"a;\" VALUES ('it''s;')", trigger, "SELECT [x;]"]);
    let dump = "\\restrict key\nSELECT $f$ ; $$ $f$, E'\\';', '\\' /* /* */ ; */;\nREVOKE ALL ON DATABASE d FROM PUBLIC;\n\\unrestrict key";
    assert_eq!(statements(dump, Postgres).unwrap(), ["SELECT $f$ ; $$ $f$, E'\\';', '\\'"]);
}

#[test]
fn what_is_not_sql_or_leaves_the_database_is_refused_with_its_line() {
    for (script, dialect, expected) in [
        ("SELECT 1;\n.open other.db", Sqlite, "line 2: this is a command of the shell"),
        ("SELECT 1 \\connect other", Postgres, "line 1: this is a command of the shell"),
        ("\n\ndrop /**/ database other;", Postgres, "line 3: this statement reaches past"),
        ("ATTACH 'other.db' AS other", Sqlite, "line 1: this statement reaches past"),
        ("GRANT a TO b;\nDROP OWNED BY b", Postgres, "line 2: this statement reaches past"),
        ("COPY t FROM stdin;", Postgres, "line 1: COPY is not supported"),
        ("SELECT 'a;\n", Sqlite, "line 1: a quote or a comment is never closed"),
        ("SELECT (1;\nSELECT 2;", Postgres, "line 1: a `(` or a trigger is never closed"),
    ] {
        let why = statements(script, dialect).unwrap_err();
        assert!(why.starts_with(expected), "{script}: {why}");
    }
}

#[test]
fn clauses_are_found_outside_of_brackets_and_strings() {
    let text = "select distinct a, 'from' from (select 1 where 2) t where a is distinct from b group by a having c order by d;";
    let (select, from, filter) = ("a, 'from'", "(select 1 where 2) t", "a is distinct from b");
    let expected = Query { is_distinct: true, select, from, filter, group_by: "a", having: "c", order_by: "d" };
    assert_eq!(Query::read(text, Postgres), Some(expected));
    for other in
        ["SELECT a FROM t LIMIT 1", "SELECT a FROM t UNION SELECT 1", "SELECT DISTINCT ON (a) b FROM t", "SELECT 1"]
    {
        assert_eq!(Query::read(other, Postgres), None, "{other}");
    }
}
