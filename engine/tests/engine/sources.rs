use morphgrid_engine::target::Answer;
use morphgrid_engine::value::Value;

use crate::support::{Closure, tally, try_lab};

/// The inputs that the target is given, as JSON.
fn inputs(sources: &str, files: &[(&str, &[u8])]) -> Result<String, String> {
    let lab = try_lab(&format!("[sources]\n{sources}\n[relations.r]\nexpect = 'True'"), files, &[])?;
    let mut seen = Vec::new();
    tally(
        &lab,
        &mut Closure(|input: &Value| {
            seen.push(input.clone());
            Answer::Output(Value::Null)
        }),
    );
    Ok(Value::from_iter(seen).to_json())
}

pub fn cases(name: &str, bytes: &[u8]) -> Result<String, String> {
    inputs(&format!("file = '{name}'"), &[(name, bytes)])
}

#[test]
fn a_file_that_cannot_be_read_rightly_is_refused_with_the_cause() {
    for (name, bytes, said) in [
        ("a.csv", &b"a,b\n1,2\n1,2,3\n"[..], "line 3 has 3 cells"),
        ("a.csv", b"name\nSmith, John\nDoe, Jane\n", "line 2 has 2 cells"),
        ("a.csv", b"a,b\n\"1,2\n3,4\n", "line 2 is never closed"),
        ("a.csv", b"n;w\n1.200;2,5\n", "could mark thousands"),
        ("a.csv", b"a,a\n1,2\n", "`a` twice"),
        ("a.csv", b"Export, May\nwho;town\nDoe, Jo;Oslo\nRoe, Al;Rome\n", "could each part the cells of line 2"),
        ("a.csv", b"People\nwho,town\nAnn,Oslo\n", "remove the header if it is only a title"),
        ("a.csv", b"price\n1,5\n2,25\n", "if its commas mark decimals"),
        ("a.csv", b"1,2\n3,4\n", "add a header"),
        ("a.csv", b"a,b\n\"1,234\",2\n", "decimals or thousands"),
        ("a.csv", b"a,b\n", "no cases"),
        ("a.csv", b"n;w\n950;a\n1.200;b\n", "`1.200` on line 3 could mark thousands"),
        ("a.csv", b"n\n950\n1 200\n", "`1 200` on line 3 looks like a number with separators"),
        ("a.csv", b"n,w\n1,2\n\n3,N/A\n", "`N/A` on line 4 stands among numbers"),
        ("a.csv", b"Weights\nw\n1\n2\n3\n", "lines 1 and 2 could each be the header"),
        ("a.csv", b"n,w\npieces,kg\n1,2\n3,4\n5,6\n", "lines 1 and 2 could each be the header"),
        ("a.csv", b"n,w\n1,2\nn,w\n3,4\n", "line 3 repeats the header"),
        ("a.csv", b"n,w\n1,2\n3,4\n5,6\n\nSource: the scales\n", "line 6 holds only `Source: the scales`"),
        ("a.csv", b"n\nNA\n1\n2\n3\n", "`NA` on line 2 stands among numbers"),
        ("a.jsonl", b"1\n\n[2\n", "line 3"),
        ("a.jsonl", b"[1,\n2]\n", "name it .json"),
        ("a.json", b"{\"a\": 1}", "list of cases"),
        ("a.json", b"1\n2\n", ".jsonl"),
        ("a.xlsx", b"PK\x03\x04\0\0", "not text"),
        ("a.npy", b"\x93NUMPY\x01\0\xff", "cut short"),
    ] {
        let refusal = cases(name, bytes).unwrap_err();
        assert!(refusal.contains(said) && refusal.contains(name), "{refusal}");
    }
}

#[test]
fn a_glob_ignores_the_case_of_extensions_and_the_files_that_windows_leaves() {
    let files: [(&str, &[u8]); 4] =
        [("in/A.JSON", b"1"), ("in/Thumbs.db", b"no"), ("in/b.json", b"2"), ("in/~$b.json", b"no")];
    for glob in ["in/*.json", "in/*.{json,txt}", "in"] {
        assert_eq!(inputs(&format!("files = '{glob}'"), &files).unwrap(), "[1,2]");
    }
}

#[test]
fn json_and_text_files_give_their_cases() {
    assert_eq!(cases("a.jsonl", b"\xef\xbb\xbf1\r\n\r\n{\"$float\": \"inf\"}").unwrap(), r#"[1,{"$float":"inf"}]"#);
    assert_eq!(
        cases("a.json", b"[1.0, 123456789012345678901234567890]").unwrap(),
        "[1.0,123456789012345678901234567890]"
    );
    assert_eq!(cases("a.csv", b"text\na; b\nc; d").unwrap(), r#"[{"text":"a; b"},{"text":"c; d"}]"#);
    assert_eq!(
        cases("a.csv", b"name,n\nNan,1\nInf,inf").unwrap(),
        r#"[{"name":"Nan","n":1},{"name":"Inf","n":{"$float":"inf"}}]"#
    );
    assert_eq!(cases("a.txt", b" a \r\n\r\n12\r\n").unwrap(), r#"[" a ","12"]"#);
}

#[test]
fn npy_is_read_in_any_byte_order_and_layout() {
    let npy = |header: &str, data: &[u8]| {
        [b"\x93NUMPY\x01\0", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data].concat()
    };
    let row_major =
        npy("{'descr': '<i2', 'fortran_order': False, 'shape': (2, 3), }", &[1, 0, 2, 0, 3, 0, 4, 0, 5, 0, 6, 0]);
    let column_major =
        npy("{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3), }", &[0, 1, 0, 4, 0, 2, 0, 5, 0, 3, 0, 6]);
    let rows = Value::from_json(&cases("a.npy", &row_major).unwrap()).unwrap();
    assert_eq!(rows.to_string(), r#"[tensor([1, 2, 3], "int16"), tensor([4, 5, 6], "int16")]"#);
    assert_eq!(cases("a.npy", &column_major), cases("a.npy", &row_major));
}

#[test]
fn a_glob_gives_one_case_a_file_in_order_and_count_wraps_around() {
    let files: [(&str, &[u8]); 4] =
        [("in/.hidden", b"no"), ("in/a.json", b"[1]"), ("in/b.txt", b"b\r\n"), ("in/c.bin", b"\xff\xfd\0")];
    assert_eq!(inputs("files = 'in/*'\ncount = 4", &files).unwrap(), r#"[[1],"b\n",{"$bytes":"//0A"},[1]]"#);
}
