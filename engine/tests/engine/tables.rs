use crate::sources::cases;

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
        ("a.csv", "```csv\nn,w,who\n1,2.5,Zoë\n-2,,7\n```\n".as_bytes()),
        ("a.csv", "\n```\nsep=|\nn|w|who\n1|2.5|Zoë\n-2||7\n```".as_bytes()),
        ("a.tab", &utf16),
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
fn a_small_table_cannot_stand_for_millions_of_cells() {
    let header: String = (0..4_000).map(|column| format!("c{column},")).collect();
    let refusal = cases("a.csv", format!("{header}\n{}", "x\n".repeat(3_000)).as_bytes()).unwrap_err();
    assert!(refusal.contains("limit of 10000000 cells"), "{refusal}");
}

#[test]
fn a_title_is_passed_over_and_text_that_only_resembles_numbers_stays_text() {
    for (table, read) in [
        ("Weights\n\nw\n1\n2\n3", r#"[{"w":1},{"w":2},{"w":3}]"#),
        ("Weights, 2024\n\nn,w\n1,2\n3,4\n5,6", r#"[{"n":1,"w":2},{"n":3,"w":4},{"n":5,"w":6}]"#),
        ("People\n\nwho,where\nAnn,Oslo", r#"[{"who":"Ann","where":"Oslo"}]"#),
        ("People;\nwho;where\nAnn;Oslo", r#"[{"who":"Ann","where":"Oslo"}]"#),
        ("People\nwho,born\nAnn,1990-01-02", r#"[{"who":"Ann","born":"1990-01-02"}]"#),
        ("People\nland,2024\nNorway,5", r#"[{"land":"Norway","2024":5}]"#),
        ("who\n\nAnn\nBob", r#"[{"who":"Ann"},{"who":"Bob"}]"#),
        ("markup\n*a*\n```", r#"[{"markup":"*a*"},{"markup":"```"}]"#),
        ("n;w\n1\u{a0}200,5;0.125", r#"[{"n":1200.5,"w":0.125}]"#),
        ("at;n\n192.168.178.100;1", r#"[{"at":"192.168.178.100","n":1}]"#),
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
fn what_pandas_writes_is_read_whole() {
    for (table, read) in [
        ("s\n\"\"\nabc\n\n\"\"\n", r#"[{"s":null},{"s":"abc"},{"s":null}]"#),
        ("\"\"\nw\r\n1.5\r\n\"\"\r\n2", r#"[{"w":1.5},{"w":null},{"w":2}]"#),
        ("a,b\n\"\"\n1,2\n\"\",\"\"", r#"[{"a":1,"b":2}]"#),
        (",0\n0,3.5\n1,2.5", r#"[{"":0,"0":3.5},{"":1,"0":2.5}]"#),
    ] {
        assert_eq!(cases("a.csv", table.as_bytes()).as_deref(), Ok(read), "{table}");
    }
    assert!(cases("a.csv", b",1\n0,3.5").unwrap_err().contains("add a header"));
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
fn quotes_between_tabs_are_text_once_one_of_them_encloses_no_cell() {
    for (table, read) in [
        ("s\tn\n\"Good\t1\nso \"so\" it is\t0", r#"[{"s":"\"Good","n":1},{"s":"so \"so\" it is","n":0}]"#),
        ("s\tn\n\"Good\"\t1\n\"Bad\t0", r#"[{"s":"\"Good\"","n":1},{"s":"\"Bad","n":0}]"#),
        ("a\tb\tn\n\"\t\"\t1", r#"[{"a":"\"","b":"\"","n":1}]"#),
        ("a\tb\n\"Why\tso\nHow\t5\"", r#"[{"a":"\"Why","b":"so"},{"a":"How","b":"5\""}]"#),
        ("n\ts\n1\t\"if x:\n\tgo\"\n2\tpass", r#"[{"n":1,"s":"if x:\n\tgo"},{"n":2,"s":"pass"}]"#),
        ("s\tn\n\"a\tb \"\"c\"\"\"\t1", r#"[{"s":"a\tb \"c\"","n":1}]"#),
    ] {
        assert_eq!(cases("a.tsv", table.as_bytes()).as_deref(), Ok(read), "{table}");
    }
}

#[test]
fn a_table_that_would_lose_or_garble_cells_is_refused() {
    for (table, cause) in [
        ("in,out\nfoo,FOO\nbar,BAR,todo\nabc,ABC\n42,42\nx,X", "line 3 has 3 cells"),
        ("in,out\nbar,BAR,todo\n1,1\n2,2", "line 2 has 3 cells"),
        ("who,town,\nAnn,Oslo,moved\nBob,Rome,\nCy,10115,\nDi,Bern,", "line 2 has 3 cells"),
        ("at\nMain St, Oslo\nElm St, 12\nHigh St, Rome", "line 2 has 2 cells"),
        ("who,\nAnn,\nBob,moved\nCy,", "line 3 has 2 cells"),
        ("who\nAnn,1990\nBob,1985", "line 2 has 2 cells"),
        ("who\nAnn,1990-01-02\nBob,1985-03-04", "line 2 has 2 cells"),
        ("Text\nHallo, Welt\nfoo\nbar", "`sep=;` if each line is one cell"),
        ("x\ty\nr1\t1\t2", "names 2; name every column"),
        ("id|at\n1|Main St, Oslo", "add a first line of `sep=|`"),
        ("s,n\nfine,0\n\"Hi\" he said,1", "a quote on line 3 is closed before its cell ends"),
        ("n,s\n1,\"say \\\"hi\\\" now\"", "a quote on line 2 is closed before its cell ends"),
        ("Here it is:\n\n```csv\nwho,w\nAnn,3\nBob,4\n```\nEnjoy", "line 7 ends a Markdown block"),
        ("\n```csv\nsep=;\nwho;w\nA;NA\nB;1\n```", "`NA` on line 5 stands among numbers"),
        ("who;w\nA;1,500\nB;2,250\nC;3.5", "`1,500` on line 2 looks like a number whose comma could mark"),
        ("n\tw\n1\t2.5\n2\t\\N\n3\t\\N", "`\\N` on line 3 stands among numbers"),
    ] {
        let refusal = cases("a.csv", table.as_bytes()).expect_err(table);
        assert!(refusal.contains(cause), "{refusal}");
    }
}
