//! Changes of predicate. Each is an implication that holds for all values of its terms.

use std::sync::LazyLock;

use crate::language::{Sort, Template};

/// `a` and `b` are the arguments. `t` is any term of their sort, `p` a number above zero, and `r` any language.
const HOLES: [&str; 5] = ["a", "b", "t", "p", "r"];

type Suits = fn(&Sort) -> bool;
const ANY: Suits = |sort| *sort != Sort::RegLan;
const NUMBER: Suits = Sort::is_number;
const BOOL: Suits = |sort| *sort == Sort::Bool;
const STRING: Suits = |sort| *sort == Sort::String;
const BITS: Suits = |sort| matches!(sort, Sort::BitVec(_));
const FLOAT: Suits = |sort| matches!(sort, Sort::Float(..));

/// A predicate, the sort of its first argument, what it implies, and what implies it.
pub(crate) const TABLE: &[(&str, Suits, &[&str], &[&str])] = &[
    ("=", ANY, &["(= (= a t) (= b t))"], &["(= a t b)"]),
    ("distinct", ANY, &["(not (= a t b))"], &["(distinct a t b)"]),
    ("=", BOOL, &["(=> a b)", "(=> b a)"], &["(and a b)", "(not (or a b))"]),
    ("xor", BOOL, &["(or a b)", "(not (and a b))"], &["(and a (not b))", "(and (not a) b)"]),
    ("=", NUMBER, &["(<= a b)", "(>= a b)", "(< (- a b) p)", "(> (+ a p) b)"], &["(<= a b t a)"]),
    ("distinct", NUMBER, &[], &["(< a b)", "(> a b)", "(= (+ a p) b)", "(= a (+ b p))"]),
    ("<", NUMBER, &["(<= a b)", "(distinct a b)", "(< a (+ b p))"], &["(<= (+ a p) b)", "(= (+ a p) b)", "(< a t b)"]),
    ("<=", NUMBER, &["(< a (+ b p))", "(<= (- a p) b)", "(distinct a (+ b p))"], &["(< a b)", "(= a b)", "(<= a t b)"]),
    (">", NUMBER, &["(>= a b)", "(distinct a b)", "(> (+ a p) b)"], &["(>= a (+ b p))", "(= a (+ b p))", "(> a t b)"]),
    (">=", NUMBER, &["(> (+ a p) b)", "(>= a (- b p))", "(distinct (+ a p) b)"], &["(> a b)", "(= a b)", "(>= a t b)"]),
    ("=", BITS, &["(bvule a b)", "(bvuge a b)", "(bvsle a b)", "(bvsge a b)"], &[]),
    ("=", BITS, &["(= (bvand a t) (bvand b t))", "(= (bvlshr a t) (bvlshr b t))"], &["(= (bvor a t) (bvand b t) b a)"]),
    ("distinct", BITS, &[], &["(bvult a b)", "(bvugt a b)", "(bvslt a b)", "(bvsgt a b)", "(= a (bvnot b))"]),
    ("bvult", BITS, &["(bvule a b)", "(distinct a b)", "(bvult (bvand a t) b)"], &["(bvult (bvor a t) b)"]),
    (
        "bvule",
        BITS,
        &["(bvule (bvlshr a t) b)", "(bvule a (bvor b t))"],
        &["(bvult a b)", "(= a b)", "(= a (bvand b t))"],
    ),
    ("bvugt", BITS, &["(bvuge a b)", "(distinct a b)", "(bvugt (bvor a t) b)"], &["(bvugt (bvand a t) b)"]),
    (
        "bvuge",
        BITS,
        &["(bvuge a (bvurem b t))", "(bvuge (bvor a t) b)"],
        &["(bvugt a b)", "(= a b)", "(= a (bvor b t))"],
    ),
    ("bvslt", BITS, &["(bvsle a b)", "(distinct a b)"], &["(and (bvslt a t) (bvsle t b))"]),
    ("bvsle", BITS, &["(or (bvsle a t) (bvsle t b))"], &["(bvslt a b)", "(= a b)"]),
    ("bvsgt", BITS, &["(bvsge a b)", "(distinct a b)"], &["(and (bvsgt a t) (bvsge t b))"]),
    ("bvsge", BITS, &["(or (bvsge a t) (bvsge t b))"], &["(bvsgt a b)", "(= a b)"]),
    (
        "=",
        STRING,
        &["(str.prefixof a b)", "(str.suffixof a b)", "(str.contains a b)", "(= (str.len a) (str.len b))"],
        &[],
    ),
    ("distinct", STRING, &[], &["(not (str.prefixof a b))", "(not (str.contains a b))", "(< (str.len a) (str.len b))"]),
    (
        "str.prefixof",
        STRING,
        &["(str.contains b a)", "(<= (str.len a) (str.len b))"],
        &["(= a b)", "(= (str.++ a t) b)"],
    ),
    (
        "str.suffixof",
        STRING,
        &["(str.contains b a)", "(<= (str.len a) (str.len b))"],
        &["(= a b)", "(= (str.++ t a) b)"],
    ),
    ("str.contains", STRING, &["(>= (str.len a) (str.len b))", "(str.contains (str.++ a t) b)"], &["(= a b)"]),
    ("str.contains", STRING, &[], &["(str.prefixof b a)", "(str.suffixof b a)", "(str.contains a (str.++ t b))"]),
    ("str.<", STRING, &["(str.<= a b)", "(distinct a b)"], &["(str.< (str.++ a t) b)"]),
    ("str.<=", STRING, &["(str.<= a (str.++ b t))"], &["(str.< a b)", "(str.prefixof a b)"]),
    (
        "str.in_re",
        STRING,
        &["(str.in_re a (re.union b r))", "(str.in_re a (re.+ b))"],
        &["(str.in_re a (re.inter b r))"],
    ),
    // NaN is `=` to itself and not `fp.eq`, and the two zeros are the other way round. So those never change places.
    ("fp.eq", FLOAT, &["(fp.leq a b)", "(fp.geq a b)", "(not (fp.isNaN a))"], &["(fp.eq a t b)"]),
    ("fp.lt", FLOAT, &["(fp.leq a b)", "(not (fp.geq a b))", "(distinct a b)"], &["(fp.lt a t b)"]),
    ("fp.leq", FLOAT, &["(not (fp.gt a b))"], &["(fp.lt a b)", "(fp.eq a b)"]),
    ("fp.gt", FLOAT, &["(fp.geq a b)", "(not (fp.leq a b))", "(distinct a b)"], &["(fp.gt a t b)"]),
    ("fp.geq", FLOAT, &["(not (fp.lt a b))"], &["(fp.gt a b)", "(fp.eq a b)"]),
];

/// What a binary predicate can be changed to.
pub(super) fn changes(predicate: &str, sort: &Sort, is_to_weaken: bool) -> Vec<&'static Template> {
    static READ: LazyLock<Vec<[Vec<Template>; 2]>> = LazyLock::new(|| {
        let read = |texts: &[&'static str]| texts.iter().map(|text| Template::of(text, &HOLES)).collect();
        TABLE.iter().map(|(_, _, weaker, stronger)| [read(stronger), read(weaker)]).collect()
    });
    let rows = TABLE.iter().zip(&*READ).filter(|((own, suits, ..), _)| *own == predicate && suits(sort));
    rows.flat_map(|(_, both)| &both[usize::from(is_to_weaken)]).collect()
}
