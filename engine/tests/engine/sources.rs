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

fn cases(name: &str, bytes: &[u8]) -> Result<String, String> {
    inputs(&format!("file = '{name}'"), &[(name, bytes)])
}

#[test]
fn a_table_reads_the_same_however_it_was_saved() {
    let expected = r#"[{"n":1,"w":2.5,"who":"Zoë"},{"n":-2,"w":null,"who":"7"}]"#;
    let clean = "n,w,who\n1,2.5,Zoë\n-2,,7\n";
    let utf16: Vec<u8> =
        "\u{feff}n\tw\twho\r\n1\t2.5\tZoë\r\n-2\t\t7".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (name, bytes) in [
        ("a.csv", clean.as_bytes()),
        ("a.CSV", "\u{feff}n,w,who\r\n1,2.5,\"Zoë\"\r\n\r\n-2,,7\r\n,,\r\n".as_bytes()),
        ("a.csv", "n;w;who\n1;2,5;Zoë\n-2;;7\n".as_bytes()),
        ("a.csv", "sep=;\nn;w;who;\n1;2,5;Zoë;\n-2;;7;\n".as_bytes()),
        ("a.csv", "Weights of 2024,,\n\n n , w , who\n 1 , 2.5 , Zoë\n−2,,7\n".as_bytes()),
        ("a.csv", b"n,w,who\r1,2.5,Zo\xeb\r-2,,7\r"),
        ("a.tsv", &utf16),
        ("a.tsv", clean.as_bytes()),
        ("a.tsv", "n\tw\twho\n1\t2,5\tZoë\n-2\t\t7".as_bytes()),
        ("a.csv", "\"n\", \"w\", \"who\"\n1, 2.5, \"Zoë\" \n-2, , \"7\"".as_bytes()),
        ("a.csv", "Weights, 2024\nFrom: the scales\nn,w,who\n1,2.5,Zoë\n-2,,7".as_bytes()),
        ("a.csv", "Weights, 2024, by name\n\nn;w;who\n1;2,5;Zoë\n-2;;7".as_bytes()),
        ("a.csv", "n,w,who\r\r\n1,2.5,Zoë\r\r\n-2,,7\r\r\n".as_bytes()),
    ] {
        assert_eq!(cases(name, bytes).as_deref(), Ok(expected), "{}", String::from_utf8_lossy(bytes));
    }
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
        ("a.csv", b"People;\nwho;town\nAnn;Oslo\n", "remove the header if it is only a title"),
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
fn a_small_table_cannot_stand_for_millions_of_cells() {
    let header: String = (0..4_000).map(|column| format!("c{column},")).collect();
    let refusal = cases("a.csv", format!("{header}\n{}", "x\n".repeat(3_000)).as_bytes()).unwrap_err();
    assert!(refusal.contains("limit of 10000000 cells"), "{refusal}");
}

#[test]
fn a_title_that_stands_apart_is_passed_over_and_text_that_only_resembles_numbers_stays_text() {
    for (table, read) in [
        ("Weights\n\nw\n1\n2\n3", r#"[{"w":1},{"w":2},{"w":3}]"#),
        ("Weights, 2024\n\nn,w\n1,2\n3,4\n5,6", r#"[{"n":1,"w":2},{"n":3,"w":4},{"n":5,"w":6}]"#),
        ("People\n\nwho,where\nAnn,Oslo", r#"[{"who":"Ann","where":"Oslo"}]"#),
        ("who\n\nAnn\nBob", r#"[{"who":"Ann"},{"who":"Bob"}]"#),
        ("n;w\n1\u{a0}200,5;0.125", r#"[{"n":1200.5,"w":0.125}]"#),
        ("n;w\n1.250;2.5", r#"[{"n":1.25,"w":2.5}]"#),
        (
            "to,at\n555 123 456,10.0.0.1\n555 654 321,n/a",
            r#"[{"to":"555 123 456","at":"10.0.0.1"},{"to":"555 654 321","at":"n/a"}]"#,
        ),
        ("a,b\n\"x, \"\"y\"\"\n z\",5\" disk", r#"[{"a":"x, \"y\"\n z","b":"5\" disk"}]"#),
    ] {
        assert_eq!(cases("a.csv", table.as_bytes()).as_deref(), Ok(read), "{table}");
    }
}

#[test]
fn a_comma_in_a_header_or_a_title_does_not_part_a_table_with_decimal_commas() {
    for (table, read) in [
        ("Name;Preis, netto\na;1,5\nb;2,5", r#"[{"Name":"a","Preis, netto":1.5},{"Name":"b","Preis, netto":2.5}]"#),
        ("l, mm\tb, mm\n1,5\t2,5", r#"[{"l, mm":1.5,"b, mm":2.5}]"#),
        ("Prix, été 2024;\nnom;prix\na;1,5\nb;2,5", r#"[{"nom":"a","prix":1.5},{"nom":"b","prix":2.5}]"#),
        ("sep=;\nPreis, netto\n1,5", r#"[{"Preis, netto":1.5}]"#),
        ("Prix, été;\nnom;prix, net\na;1,5", r#"[{"nom":"a","prix, net":1.5}]"#),
        ("Sales; 2024\nn,w\n1,2\n3,4", r#"[{"n":1,"w":2},{"n":3,"w":4}]"#),
        ("n,tags\n1,a;b\n2,c;d", r#"[{"n":1,"tags":"a;b"},{"n":2,"tags":"c;d"}]"#),
    ] {
        assert_eq!(cases("a.csv", table.as_bytes()).as_deref(), Ok(read), "{table}");
    }
}

#[test]
fn a_table_that_two_delimiters_suit_is_refused_until_it_names_one() {
    for (table, delimiter, first) in [
        ("who;town, land\nAnn;Oslo, NO", ";", "who"),
        ("who, first\tage\nDoe, Jo\t41\nRoe, Al\t37", "\t", "who, first"),
        ("who,sizes,price\nshirt,S;M,5\nshoe,40;41,7", ",", "who"),
        ("Stock\nwho,sizes,price\nshirt,S;M,5\nshoe,40;41,7", ",", "who"),
        ("who,sizes,price,note\nshirt,S;M,5,new\nshoe,40;41,7", ",", "who"),
        ("who,sizes,price\nhat\nshirt,S;M,5\nshoe,40;41,7", ",", "who"),
        ("id,range (min;max),n\n1,10;20,5\n2,30;40,7", ",", "id"),
        ("Liste, Mai;\nName, Vorname;Alter\nMüller, Hans;41\nMeier, Eva;37", ";", "Name, Vorname"),
        ("Name, Vorname;Alter\nMüller, Hans;41\nMeier, Eva", ";", "Name, Vorname"),
        ("who, sizes, price\nshirt,S;M,5\nshoe,40;41,7", ",", "who"),
    ] {
        let refusal = cases("a.csv", table.as_bytes()).expect_err(table);
        let advice = if delimiter == "\t" { "`sep=` and a tab".into() } else { format!("`sep={delimiter}`") };
        assert!(refusal.contains("could each part") && refusal.contains(&advice), "{refusal}");
        for line in ["sep=?", "sep=???", "sep=? ", "\"sep=?\""] {
            let read = cases("a.csv", format!("{}\n{table}", line.replace('?', delimiter)).as_bytes()).unwrap();
            assert!(read.starts_with(&format!("[{{{first:?}:")), "{read}");
        }
    }
}

#[test]
fn another_delimiter_within_cells_or_a_title_does_not_decide() {
    for (table, first) in [
        ("who,sizes,price\nshirt,S;M,5\nshoe,40;41,7\nhat,L", r#"{"who":"shirt","sizes":"S;M","price":5}"#),
        ("who,sizes,price\nshirt,S;M;L,5\nshoe,40;41,7\nhat,L,3", r#"{"who":"shirt","sizes":"S;M;L","price":5}"#),
        ("a\tb\nx,y\t\n1,2\t", r#"{"a":"x,y","b":null}"#),
        ("n, tags\n1, a;b\n2, c;d", r#"{"n":1,"tags":"a;b"}"#),
        ("who;at\nAnn;Main St, Oslo\nBob;Elm St, 12", r#"{"who":"Ann","at":"Main St, Oslo"}"#),
        ("Export, May\nwho;age\nDoe, Jo;41\nRoe, Al;37", r#"{"who":"Doe, Jo","age":41}"#),
        ("Preise, 2024\nName;Preis, netto\na;1,5\nb;2,25", r#"{"Name":"a","Preis, netto":1.5}"#),
        ("Name;Preis, netto\na;1,5\nb;2\nc;3\nd, grün\ne, rot", r#"{"Name":"a","Preis, netto":1.5}"#),
    ] {
        let read = cases("a.csv", table.as_bytes()).expect(table);
        assert!(read[1..].starts_with(first), "{read}");
    }
}

#[test]
fn a_row_of_totals_a_possible_title_and_a_column_that_is_nearly_numbers_get_a_warning() {
    let warnings = |table: &str| {
        let rest = "[sources]\nfile = 'a.csv'\n[relations.r]\nexpect = 'True'";
        try_lab(rest, &[("a.csv", table.as_bytes())], &[]).unwrap().opened().warnings.clone()
    };
    assert_eq!(
        warnings("who,w\nAnn,1\nBob,(2)\nCy,3\nTotal:,2"),
        [
            "in a.csv, the last row, `Total`, is taken for a case like any other",
            r#"in a.csv, the column `w` is mostly numbers, but is read as strings, since it has "(2)""#
        ]
    );
    for (table, top) in [("Names\n\nname\na\nb", "Names"), ("Made,in May\n,\nwho,where\nAnn,Oslo", "Made,in May")] {
        assert_eq!(warnings(table), [format!("in a.csv, {top:?} is taken for the header; remove it if it is a title")]);
    }
    assert!(warnings("People\nwho;town\nAnn;Oslo")[0].contains("each row is read as one cell, though it has \";\""));
    for table in [
        "tags\na;b\nc",
        "who,w\nAnn,1\n7,2",
        "who,w\n\nAnn,1\nBob,2",
        "who\n\nAnn\n\nBob",
        "People\n\nwho,where\nAnn,Oslo",
    ] {
        assert!(warnings(table).is_empty(), "{table}");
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
