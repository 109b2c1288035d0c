use crate::support::try_lab;

fn warnings(table: &str) -> Vec<String> {
    let rest = "[sources]\nfile = 'a.csv'\n[relations.r]\nexpect = 'True'";
    try_lab(rest, &[("a.csv", table.as_bytes())], &[]).expect(table).opened().warnings.clone()
}

fn assert_warned(tables: &[(&str, &str)]) {
    for (table, words) in tables {
        let said = warnings(table);
        assert!(said.first().is_some_and(|first| first.contains(words)), "{table}: {said:?}");
    }
}

#[test]
fn a_column_that_may_be_of_another_type_gets_a_warning() {
    assert_warned(&[
        (
            "who,w\nAnn,1\nBob,(2)\nCy,3",
            r#"in a.csv, the column `w` has numbers, but is read as strings, since it has "(2)""#,
        ),
        ("w\n１２\n－３．５", r#"since it has "１２""#),
        ("n,w\n1,2.5\n2,lost\n3,lost\n4,3", r#"since it has "lost""#),
        ("who,sum\nA,(12.50)\nB,13.00\nC,(4.00)\nD,5.00-", r#"since it has "(12.50)""#),
        ("of,conc\na,<0.01\nb,< 0.05\nc,0.25", r#"since it has "<0.01""#),
        ("town,people\nA,\"12,50,000\"\nB,\"1,00,000\"\nC,950", r#"since it has "12,50,000""#),
        ("day;w\n01.02;1\n10.10;3", r#""01.02" loses its leading zero"#),
        ("month;w\n10.2020;1,5\n11.2020;3", r#""10.2020" has a point where others have decimal commas"#),
        ("who,zip\nAnn,10115\nBob,\"01234\"", r#""01234" loses its leading zero"#),
        ("town\tpeople\nUlm\t126.329\nAu\t950", "the mark in `126.329` could part thousands"),
        ("town;people\nUlm;126,329\nAu;950", "the mark in `126,329` could part thousands"),
        ("at;n\n1.1;1.200\n1.2;2.500", "the mark in `1.200` could part thousands"),
        ("town\tpeople\nRome\t2.750.000\nOslo\t1.086.000", r#"read as strings, since it has "2.750.000""#),
    ]);
}

#[test]
fn a_title_is_never_passed_over_without_a_word() {
    assert_warned(&[
        (
            "People\n\nwho,where\nAnn,Oslo\nBob,Rome",
            "line 3 is taken for the header, and what stands above it is passed",
        ),
        ("at\nMain St, Oslo\nElm St, 12", "line 2 is taken for the header, and what stands above it is passed"),
    ]);
}

#[test]
fn a_header_that_may_be_a_title_gets_a_warning() {
    for (table, rival) in [
        ("Names\n\nwho\na\nb", 3),
        ("Made,in May\n,\nwho,where\nAnn,Oslo", 3),
        ("Stock, May\nwho,where\nAnn,Oslo", 2),
        ("Stock; May\nwho;where\nAnn;Oslo", 2),
        ("Stock,2024-05-01\nwho,where\nAnn,Oslo", 2),
        ("Made:,in May\nwho,where\nAnn,Oslo", 2),
        ("# People\nwho\nAnn", 2),
        ("Made,in May\nwho,w\nAnn,1", 2),
        ("Made,in May\nby,the scales\nwho,w\nAnn,1\nBob,2", 3),
        ("Made,in May\nwho,born\nAnn,1990-01-02\nBob,1985-03-04\nCy,1970-05-06", 2),
        ("People\nName\nAnn\nBob", 2),
    ] {
        assert_warned(&[(
            table,
            &format!("line 1 is taken for the header, and line {rival} for a case; remove any title"),
        )]);
    }
}

#[test]
fn a_header_that_may_be_a_case_gets_a_warning() {
    assert_warned(&[
        ("5.1,3.5,setosa\n4.9,3.0,setosa", "its `5.1` is like the cells below; add a header"),
        ("Ann,41\nBob,37", "its `41` is like"),
        ("rent,2000\nfood,450\ncar,320", "its `2000` is like"),
        ("Ann,1990\nBob,1985", "its `1990` is like"),
        ("sep=;\n01.05.2024;Miete;-850,00\n02.05.2024;Lohn;2100,50", "its `-850,00` is like"),
        ("good,pos\nbad,neg\nfine,pos", "its `pos` is like"),
    ]);
}

#[test]
fn a_rule_below_the_header_gets_a_warning() {
    assert_warned(&[
        ("who,at\n----,--\nAnn,Oslo", "line 2 is taken for a case; remove it if it only underlines"),
        (" who \n-----\n Ann\n Bob", "line 2 is taken for a case; remove it if it only underlines"),
    ]);
}

#[test]
fn cells_that_may_be_cut_wrongly_get_a_warning() {
    assert_warned(&[
        ("People\nwho;town\nAnn;Oslo", "each row is read as one cell, though it has ';'"),
        ("id|who\n1|Ann\n2|Bob", "add a first line of `sep=|`"),
        ("| id | who |\n|---|---|\n| 1 | Ann |", "if `|` parts its cells"),
        ("who  w\nAnn  1.5\nBob 12", "if spaces part its cells"),
        ("x y\n1 2\n3 4", "if spaces part its cells"),
        ("Preis, netto\n1,5\n2\n2,25", "if they mark decimals, add a first line of `sep=;`"),
        ("s\tn\n\"Good\t1\nso \"so\" it is\t0", "quotes are read as text, since one on line 2 encloses no cell"),
        ("n\ts\n1\t\"Why\n2\tso\"", "as text, since those on line 2 would enclose a tab"),
        ("s\tn\nok\n\"Good\t1\nfine\t0\nbad\"\t0", "quotes on line 3 enclose a tab"),
    ]);
}

#[test]
fn last_rows_that_may_be_no_cases_get_a_warning() {
    assert_warned(&[
        ("who,w\nAnn,1\nTotal:,2", "line 3 is taken for a case; remove it if it is a total"),
        ("n,who,w\n1,Ann,1\n,TOTAL,1\n,Least,1", "line 3 is taken for a case; remove it if it is a total"),
        (",who,w\n0,Ann,1\n1,Total,2", "line 3 is taken for a case; remove it if it is a total"),
        ("who;w\nA;1,5\nB;2,5\nC;3\nYhteensä;7", "line 5 is taken for a case; remove it if it is a total"),
        ("w,who\n10,a\n20,b\n35,c\n65,All", "line 5 is taken for a case; remove it if it is a total"),
        ("a,b\n1,10\n2,20\n4,35\n7,65", "line 5 is taken for a case; remove it if it is a total"),
        ("w\n10\n20\n35\n65", "line 5 is taken for a case; remove it if it is a total"),
        ("who,w\nAnn,1\n\nNotes,\nA,\nB,\nC,\nD,\nE,", "line 4 is taken for a case"),
        ("who,w\n\nAnn,1\nBob,3\n\nSource,2024", "line 6 is taken for a case"),
        ("who,at,w\nAnn,Oslo,1\nMade by Ann, in May", "line 3 is taken for a case"),
        ("who,w\nAnn,1\nSource: scales,", "line 3 is taken for a case"),
        ("who,w\nAnn,1\nBob,2\n\nSource: scales, 2024", "line 5 is taken for a case; remove it if it begins a note"),
        ("who,w\nAnn,1\nBob,2\n(2 rows)\nTime: 3 ms", "line 4 is taken for a case"),
    ]);
}

#[test]
fn warnings_past_the_limit_are_counted() {
    let said = warnings(&format!("a,b,c,d,e,f,g,h,i,j,k,l\n{}who", "01,".repeat(11)));
    assert_eq!((said.len(), said[9].starts_with("in a.csv, 2 more columns may be misread")), (10, true), "{said:?}");
}

#[test]
fn the_table_of_labels_gets_its_warnings_too() {
    let rest = "[sources]\nfile = 'a.txt'\nlabels = 'b.csv'\n[relations.r]\nexpect = 'True'";
    let lab = try_lab(rest, &[("a.txt", b"a\nb"), ("b.csv", b"label\n01\n02")], &[]).unwrap();
    assert!(lab.opened().warnings[0].starts_with("in b.csv, the column `label`"));
}

#[test]
fn an_ordinary_table_gets_no_warning() {
    for table in [
        "tags\na;b\nc",
        "a,b\n1,10\n2,20\n4,35\n7,66",
        "land,area,2024\nNorway,385,5\nItaly,302,59",
        "price\n$5\n$7",
        "flag,w\n--all,1\n-,2",
        "at;w\n192.168.178.100;1,5\n192.168.178.101;2",
        "n;w\n1;0.5\n2;10.25",
        ",0,1\n0,3.5,1\n1,2.5,0",
        "s\n\"\"\nabc\nde",
        "who,w\nAnn,1\n7,2",
        "who,w\nAnn,\nBob,2",
        "who,w\n\nAnn,1\nBob,2",
        "who\n\nAnn\n\nBob",
        "who, where\nAnn, Oslo\nBob, Rome",
        "who, w\nAnn,1\nBob,2",
        "x, y\n1, 5\n2, 3",
        "land,2023,2024\nNorway,1,2\nItaly,3,4",
        "who,at\nAnn,Main St\nBob,Elm St 12",
        "field\nid\nname\nsize",
        "word\ntext\ntable",
        "name,version\nfoo,latest\nbar,1.2.3\nbaz,2.0.1\nqux,3.1.4",
        "query\nSELECT 1;\nSELECT 2;",
        "pattern\na|b\nc|d",
        "full name\nAnn Lee\nBob Roe",
        "w\n0\n0.125\n1.250\n2",
        "x,y\n1,1\n2,1.414\n4,2",
        "who,note\nAnn,a\nBob,",
        "who,w\nAnn,1\nBob,2\nCy,3",
        "land,2019_rank\nA,x\nB,z",
        "product name\nPhone 15\nPad 8",
        "w\n1.125\n2.250",
        "s\tn\n\"two\nlines\"\t1",
        "who,note\nAnn\nBob,moved\nCy",
    ] {
        assert_eq!(warnings(table), [""; 0], "{table}");
    }
}
