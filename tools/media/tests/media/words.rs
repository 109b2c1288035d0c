use std::collections::BTreeSet;

use crate::support::*;

fn words(call: &str, text: &str) -> String {
    apply(&format!("words.{call}"), &text.into()).as_str().unwrap().into()
}

/// All that many draws make of `text`.
fn outcomes(call: &str, text: &str) -> BTreeSet<String> {
    let transform = Transform::new(&format!("words.{call}"));
    (0..300).map(|index| transform.at(index, &text.into()).unwrap().as_str().unwrap().into()).collect()
}

fn set<const N: usize>(texts: [&str; N]) -> BTreeSet<String> {
    texts.into_iter().map(String::from).collect()
}

#[test]
fn a_typo_doubles_swaps_drops_or_hits_a_neighbour() {
    let slips = ["QQp", "Qpp", "pQ", "p", "Q", "Wp", "Ap", "Qo", "Ql"];
    assert_eq!(outcomes("typo(x)", "a 12, Qp!"), slips.iter().map(|word| format!("a 12, {word}!")).collect());
}

#[test]
fn a_typo_keeps_accents_on_their_letters() {
    let made = set(["e\u{301}e\u{301}ж 👍🏽", "e\u{301}жж 👍🏽", "жe\u{301} 👍🏽", "ж 👍🏽", "e\u{301} 👍🏽"]);
    assert_eq!(outcomes("typo(x)", "e\u{301}ж 👍🏽"), made);
}

#[test]
fn typos_go_into_as_many_words_as_are_asked_for_and_there() {
    let text = "the quick brown fox";
    for (count, wanted) in [("0", 0), ("2", 2), ("1e300", 4)] {
        for made in outcomes(&format!("typos(x, {count})"), text) {
            assert_eq!(
                made.split(' ').zip(text.split(' ')).filter(|(made, word)| made != word).count(),
                wanted,
                "{made}"
            );
        }
    }
}

#[test]
fn each_style_of_case_is_as_named() {
    let styled = |style| words(&format!("case(x, '{style}')"), "it's ÉTÉ, Straße");
    let wanted = ["it's été, straße", "IT'S ÉTÉ, STRASSE", "It's Été, Straße", "IT'S été, sTRASSE"];
    assert_eq!(["lower", "upper", "title", "swap"].map(styled), wanted);
    assert_eq!(outcomes("case(x, 'random')", "a-b"), set(["a-b", "A-b", "a-B", "A-B"]));
}

#[test]
fn a_drawn_style_is_one_that_changes_the_text() {
    assert_eq!(outcomes("case(x)", "ab"), set(["Ab", "aB", "AB"]));
}

#[test]
fn punctuation_keeps_questions_and_numbers() {
    assert_eq!(outcomes("punctuation(x)", "Good. \n"), set(["Good \n", "Good! \n", "Good... \n"]));
    assert_eq!(outcomes("punctuation(x)", "好。"), set(["好", "好！"]));
    let made =
        ["So, it's 1,000.5??", "So, it's 1,000.5?!", "So it's 1,000.5?", "So , it's 1,000.5?", "So, it’s 1,000.5?"];
    assert_eq!(outcomes("punctuation(x)", "So, it's 1,000.5?"), set(made));
}

#[test]
fn a_tape_of_zeros_gives_the_mildest_change() {
    for (call, wanted) in [("typo(x)", "GGood film"), ("case(x)", "good film"), ("punctuation(x)", "Good film.")] {
        assert_eq!(Transform::new(&format!("words.{call}")).mildest(&"Good film".into()), wanted.into());
    }
}

#[test]
fn a_text_without_words_stays() {
    for call in ["typo(x)", "case(x)", "punctuation(x)", "substitute(x, {'a': 'b', '': 'c'})"] {
        for text in ["", " \r\n", "?!"] {
            assert_eq!(words(call, text), text);
        }
    }
}

#[test]
fn substitution_takes_whole_words_and_keeps_their_case() {
    let made = words("substitute(x, {'john': 'émile', 'don': 'sir'})", "John's JOHN, (john) Johnson don't");
    assert_eq!(made, "Émile's ÉMILE, (émile) Johnson don't");
}

#[test]
fn an_accent_matches_however_it_is_encoded() {
    assert_eq!(words("substitute(x, {'José': 'Al'})", "Jose\u{301} José Jose"), "Al Al Jose");
}

#[test]
fn the_longest_phrase_is_taken_and_a_replacement_is_not_replaced() {
    let table = r#"{"new": "old", "new york": "los angeles", "old": "new", "isn't": "ain't", "北京": "上海"}"#;
    let made = words(&format!("substitute(x, {table})"), "New \n York isn’t new or old. 我爱北京");
    assert_eq!(made, "Los Angeles ain't old or new. 我爱上海");
}

#[test]
fn one_word_gets_one_replacement_and_two_names_stay_two() {
    assert_eq!(outcomes("substitute(x, {'a': ['b', 'c']})", "a a"), set(["b b", "c c"]));
    let names = "[['Al', 'Bo', 'Cy', 'Di']]";
    assert_eq!(outcomes(&format!("substitute(x, {names})"), "Al Bo Al"), set(["Cy Di Cy", "Di Cy Di"]));
    assert_eq!(outcomes("substitute(x, [['he', 'she']])", "He, she"), set(["She, he"]));
}

#[test]
fn count_limits_the_distinct_words_that_are_replaced() {
    assert_eq!(outcomes("substitute(x, {'a': 'x', 'b': 'y'}, 1)", "a b a"), set(["x b x", "a y a"]));
}

#[test]
fn a_table_is_read_as_spreadsheets_save_it() {
    let utf16: Vec<_> = "\u{feff}film\tmovie\r\ncafé\tbar, inn\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let files: [Named<'_>; 5] = [
        ("plain.csv", "film, movie,,\n\ncafé,\"bar, inn\"".as_bytes()),
        ("excel.csv", b"film;movie\r\ncaf\xe9;bar, inn\r\n"),
        ("padded.csv", "sep=||\nfilm|movie\ncafé|bar, inn".as_bytes()),
        ("named.csv", "\u{feff}sep=|\nfilm|movie\ncafé|bar, inn".as_bytes()),
        ("wide.tsv", &utf16),
    ];
    for (name, _) in files {
        let made = Transform::within("", &files, &format!("words.substitute(x, '{name}')")).of(&"Movie café".into());
        assert_eq!(made, Ok("Film bar, inn".into()), "{name}");
    }
}

#[test]
fn a_bad_argument_or_table_is_named() {
    let files: [Named<'_>; 2] = [("column.csv", b"a\nb\n"), ("open.csv", b"a,b\nc,\"d\ne,f\n")];
    for (call, why) in [
        ("typo(3)", "`x` must be a string"),
        ("typo(x, -1)", "`count` must be a whole number"),
        ("case(x, 'camel')", "\"lower\" or \"title\""),
        ("substitute(x, ['a', 'b'])", "a list of lists of words"),
        ("substitute(x, {'a': 1})", "must map strings to strings"),
        ("substitute(x, 'gone.csv')", "there is no file `gone.csv`"),
        ("substitute(x, 'column.csv')", "no row of column.csv has two words"),
        ("substitute(x, 'open.csv')", "a quote on line 2 of open.csv"),
    ] {
        assert_refused(Transform::within("", &files, &format!("words.{call}")).of(&"a".into()), &[why]);
    }
}
