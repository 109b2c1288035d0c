use super::*;

fn validity(formula: &str, model: &str) -> Validity {
    let tree = Tree::read(formula).unwrap();
    Model::read(model, Escapes::Standard).unwrap().check(&Vec::from_iter(tree.roots()), Escapes::Standard)
}

fn truth(term: &str) -> Option<bool> {
    match validity(&format!("(assert {term})"), "()") {
        Validity::Valid => Some(true),
        Validity::Invalid(_) => Some(false),
        Validity::Unknown => None,
    }
}

#[test]
fn a_false_assertion_is_named_beside_the_model() {
    let formula = "(declare-const x Int)(declare-fun f (Int) Int)(assert (> x 0))(assert (= (f x) 7))";
    let model = |x| format!("((define-fun x () Int {x}) (define-fun f ((a Int)) Int (ite (= a 2) 7 0)))");
    assert_eq!(validity(formula, &model(2)), Validity::Valid);
    let Validity::Invalid(why) = validity(formula, &model(3)) else { panic!("it passed") };
    assert!(why.contains("false: (= (f x) 7)") && why.contains("(define-fun x () Int 3)"), "{why}");
}

#[test]
fn what_is_not_known_refutes_nothing() {
    for term in ["(= (div 1 0) 2)", "(not (= (/ 1.0 0.0) 2.0))", "(forall ((x Int)) false)", "(= missing 1)"] {
        assert_eq!(truth(term), None, "{term}");
        assert_eq!(truth(&format!("(and {term} false)")), Some(false), "{term}");
        assert_eq!(truth(&format!("(or {term} true)")), Some(true), "{term}");
    }
}

#[test]
fn arrays_and_datatypes_are_compared_by_content() {
    let zeros = "((as const (Array Int Int)) 0)";
    assert_eq!(truth(&format!("(= (store (store {zeros} 1 5) 1 0) {zeros})")), Some(true));
    assert_eq!(truth(&format!("(= (store {zeros} 1 5) {zeros})")), Some(false));
    let list = "(declare-datatype L ((nil) (cons (head Int) (tail L))))(declare-const l L)";
    let model = "((define-fun l () L (cons 1 nil)))";
    assert_eq!(validity(&format!("{list}(assert (and (= (head l) 1) ((_ is nil) (tail l))))"), model), Validity::Valid);
    assert_eq!(validity(&format!("{list}(assert (= (head (tail l)) 1))"), model), Validity::Unknown);
}

#[test]
fn endless_and_explosive_terms_are_given_up() {
    assert_eq!(validity("(define-fun-rec f ((x Int)) Int (f x))(assert (= (f 1) 2))", "()"), Validity::Unknown);
    let squares = "(let ((x (* x x))) ".repeat(64);
    assert_eq!(truth(&format!("(let ((x 3)) {squares}(= x 0){})", ")".repeat(64))), None);
}

#[test]
fn long_products_literals_and_copies_use_up_the_fuel() {
    let (long, uses) = ("7".repeat(500), "x ".repeat(2_000));
    assert_eq!(truth(&format!("(let ((x {long})) (= 0 (* {uses})))")), None);
    assert_eq!(truth(&format!("(= 0.{} 0)", "0".repeat(30_000))), None);
    let copies = "(let ((y x)) true) ".repeat(2_000);
    assert_eq!(truth(&format!("(let ((x (_ bv1 65536))) (and {copies}))")), None);
    assert_eq!(truth(&format!("(let ((x 7)) (= 14000 (+ {uses})))")), Some(true));
    assert_eq!(truth("(= ((_ repeat 3) #b011) #b011011011)"), Some(true));
}
