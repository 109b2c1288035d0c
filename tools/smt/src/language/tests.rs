use super::*;

fn printed(text: &str) -> String {
    let body = Formula::read(text).unwrap().body().to_owned();
    assert_eq!(Formula::read(&body).unwrap().body(), body, "printing it again changes it");
    body
}

fn fault(text: &str) -> String {
    Formula::read(text).unwrap_err().to_string()
}

/// Of each use of the Boolean constant `p`.
fn polarities(commands: &str) -> Vec<Polarity> {
    let formula = Formula::read(&format!("(declare-const p Bool)(declare-const q Bool){commands}")).unwrap();
    let terms = formula.terms.iter().zip(&formula.polarities);
    terms.filter(|(term, _)| term.form == Form::Constant(0)).map(|(_, polarity)| *polarity).collect()
}

#[test]
fn declarations_move_before_assertions_and_asides_go() {
    let text = "; note\r\n(set-info :source |two\nlines|)(set-option :x 1)(declare-const a Int)(assert (>\ta 0))\
        (declare-fun |b c| () Int)(assert (< a |b c| -1))(check-sat)(assert false)";
    let expected = "(declare-const a Int)\n(declare-fun |b c| () Int)\n(assert (> a 0))\n(assert (< a |b c| (- 1)))\n";
    assert_eq!(printed(text), expected);
}

#[test]
fn a_label_becomes_a_definition_only_if_it_is_used() {
    let text = "(declare-const p Bool)(assert (! (not p) :named a))(assert (! (or a p) :named b))";
    let expected = "(declare-const p Bool)\n(define-fun a () Bool (not p))\n(assert (not p))\n(assert (or a p))\n";
    assert_eq!(printed(text), expected);
}

#[test]
fn every_theory_and_binder_is_checked() {
    for text in [
        "(define-sort Row (T) (Array Int T))(declare-const a (Row Real))(assert (= (select (store a 1 2.0) 1) 2))",
        "(declare-const v (_ BitVec 8))(assert (= ((_ extract 3 0) v) ((_ zero_extend 2) #b01) (_ bv1 4) #x1))",
        "(declare-const f Float32)(assert (fp.lt f ((_ to_fp 8 24) RNE 0.5) (_ +oo 8 24)))",
        r#"(declare-const s String)(assert (str.in_re s ((_ re.loop 1 3) (re.range "a" "z"))))"#,
        "(declare-const x Int)(assert (let ((x (> x 0)) (y x)) (and x (exists ((x Real)) (< x y)))))",
        "(declare-datatypes ((L 1)) ((par (T) ((nil) (cons (head T) (tail (L T)))))))(declare-const l (L Int))\
         (assert (match l ((nil false) ((cons h t) (and (> h 0) ((_ is nil) t) (= t (as nil (L Int))))))))",
        "(define-fun-rec f ((n Int)) Int (ite (<= n 0) 0 (f (- n 1))))(assert (= (f 2) 0))",
        "(declare-sort U 0)(declare-fun g (U) U)(assert (forall ((u U)) (! (= (g u) u) :pattern ((g u)))))",
        "(assert (= ((as const (Array Int Int)) 0) ((as const (Array Int Int)) 1)))",
    ] {
        assert!(printed(text).contains("(assert "), "{text}");
    }
}

#[test]
fn a_fault_has_its_position_and_cause() {
    for (text, expected) in [
        ("(assert\n  (> x 0))", "2:6: unknown symbol `x`"),
        ("(assert (and true 1))", "1:10: `and` does not take arguments of the sorts (Bool Int)"),
        ("(assert (+ 1 2))", "1:9: expected a term of sort Bool, and this is Int"),
        ("(assert (= #b01 #b1))", "1:10: `=` does not take arguments of the sorts ((_ BitVec 2) (_ BitVec 1))"),
        ("(assert true", "1:1: this `(` is never closed"),
        ("(assert (= \"é\" \"))", "1:16: this string is never closed"),
        ("(declare-const a Int)(declare-const |a| Int)", "1:37: `|a|` is declared twice"),
        ("(assert (let ((b true)) (! b :named p)))(assert p)", "1:49: unknown symbol `p`"),
        ("(push 1)(pop 1)", "1:9: `pop` before the first `check-sat` is not supported"),
        ("(assert (let ((b true)) b))(assert b)", "1:36: unknown symbol `b`"),
    ] {
        assert_eq!(fault(text), expected);
    }
}

#[test]
fn a_term_may_be_far_deeper_than_the_stack() {
    let depth = 100_000;
    let text = format!("(declare-const p Bool)\n(assert {}p{})\n", "(not ".repeat(depth), ")".repeat(depth));
    assert_eq!(Formula::read(&text).unwrap().body(), text);
}

#[test]
fn a_sort_that_doubles_with_each_line_is_refused() {
    let lines = (1..60).map(|n| format!("(define-sort S{n} () (Array S{0} S{0}))", n - 1));
    assert!(fault(&format!("(define-sort S0 () Int){}", String::from_iter(lines))).contains("at most 200 parts"));
}

#[test]
fn old_strings_are_read_as_the_standard_writes_them() {
    let old = r#"(assert (= (str.to.int "\x31\n") 1))"#;
    assert_eq!(printed(old), "(assert (= (str.to_int \"1\\u{a}\") 1))\n");
    assert_eq!(printed(r#"(assert (= "\x31" "a""b"))"#), "(assert (= \"\\u{5c}x31\" \"a\"\"b\"))\n");
}

#[test]
fn a_numeral_stays_a_real_when_its_logic_is_raised() {
    let formula = Formula::read("(set-logic QF_LRA)(declare-const r Real)(assert (= r 1))").unwrap();
    assert!(formula.body().contains("(= r 1.0)"));
}

#[test]
fn polarity_follows_negations_names_and_definitions() {
    use Polarity::{Both, Negative, Positive, Unused};
    assert_eq!(polarities("(assert (=> p (not p) (forall ((x Int)) p)))"), [Negative, Positive, Positive]);
    assert_eq!(polarities("(assert (ite p p (xor p q)))"), [Both, Positive, Both]);
    assert_eq!(polarities("(assert (let ((a p) (b p) (c p)) (and (not a) b (not b))))"), [Negative, Both, Unused]);
    assert_eq!(polarities("(define-fun f ((b Bool)) Bool (or b p))(assert (not (f p)))"), [Negative, Both]);
    assert_eq!(polarities("(assert (= (ite p 1 0) 0))(assert (= (ite p 1 0) 2))"), [Negative, Both]);
}

#[test]
fn logics_join_to_the_narrowest_that_holds_both() {
    let joined = |a, b| (Theories::of_logic(a) | Theories::of_logic(b)).logic();
    assert_eq!(joined("QF_LIA", "QF_UF"), "QF_UFLIA");
    assert_eq!(joined("QF_IDL", "QF_NIA"), "QF_NIA");
    assert_eq!(joined("QF_S", "QF_LIA"), "QF_SLIA");
    assert_eq!(joined("LIA", "QF_BV"), "ALL");
    assert_eq!(joined("HORN", "QF_LIA"), "ALL");
}

#[test]
fn only_a_divisor_that_may_be_zero_leaves_a_value_open() {
    let is_open = |term| {
        let text = format!("(declare-const x Int)(assert (= x {term}))");
        Formula::read(&text).unwrap().may_choose_open_values()
    };
    assert_eq!(["(div x 2)", "(mod x (- 3))", "(div 1 0)", "(mod 1 x)"].map(is_open), [false, false, true, true]);
}

#[test]
fn a_late_logic_cannot_change_what_was_read_before_it() {
    assert_eq!(fault("(define-fun two () Int 2)\n(set-logic QF_LRA)"), "2:1: `set-logic` must come before any term");
    assert_eq!(printed("(assert (< 1 2))(set-logic QF_LIA)"), "(assert (< 1 2))\n");
}
