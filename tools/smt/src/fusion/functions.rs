//! Fusion functions: z from x and y, and each of those again from z and the other.

use std::sync::OnceLock;

use morphgrid_engine::campaign::{Entry, Table};
use morphgrid_engine::host::Halt;
use morphgrid_engine::problem::Problem;

use crate::language::{Form, Script, Sort, Template, Theories, framed};
use crate::seeds::Oracle;
use crate::solver::Outcome;

/// The constants are never zero or empty.
pub(super) const CONSTANTS: [&str; 4] = ["c", "c1", "c2", "c3"];
const HOLES: [&str; 7] = ["x", "y", "z", "c", "c1", "c2", "c3"];
/// Ours also have a bit-vector's width, its top bit, and the top bit of one twice as wide.
const OUR_HOLES: [&str; 10] = ["x", "y", "z", "c", "c1", "c2", "c3", "width", "top", "top2"];

type Suits = fn(&Sort) -> bool;
const NUMBER: Suits = Sort::is_number;
const INT: Suits = |sort| *sort == Sort::Int;
const REAL: Suits = |sort| *sort == Sort::Real;
const STRING: Suits = |sort| *sort == Sort::String;
const BOOL: Suits = |sort| *sort == Sort::Bool;
const BITS: Suits = |sort| matches!(sort, Sort::BitVec(..=0xffff));

/// But for the product's, each inversion gives x or y back for all values: a division is exact and by a constant, and
/// the first place where x occurs in z is at its start.
const TABLE: &[(&str, Suits, [&str; 3])] = &[
    ("sum", NUMBER, ["(+ x y)", "(- z y)", "(- z x)"]),
    ("offset", NUMBER, ["(+ x c y)", "(- z c y)", "(- z c x)"]),
    ("product", INT, ["(* x y)", "(div z y)", "(div z x)"]),
    ("product", REAL, ["(* x y)", "(/ z y)", "(/ z x)"]),
    ("affine", INT, ["(+ (* c1 x) (* c2 y) c3)", "(div (- z (* c2 y) c3) c1)", "(div (- z (* c1 x) c3) c2)"]),
    ("affine", REAL, ["(+ (* c1 x) (* c2 y) c3)", "(/ (- z (* c2 y) c3) c1)", "(/ (- z (* c1 x) c3) c2)"]),
    ("concat", STRING, ["(str.++ x y)", "(str.substr z 0 (str.len x))", "(str.substr z (str.len x) (str.len y))"]),
    ("replace", STRING, ["(str.++ x y)", "(str.substr z 0 (str.len x))", r#"(str.replace z x "")"#]),
    ("infix", STRING, ["(str.++ x c y)", "(str.substr z 0 (str.len x))", r#"(str.replace (str.replace z x "") c "")"#]),
    ("sum", BITS, ["(bvadd x y)", "(bvsub z y)", "(bvsub z x)"]),
    ("offset", BITS, ["(bvadd (bvadd x c) y)", "(bvsub (bvsub z c) y)", "(bvsub (bvsub z c) x)"]),
    ("xor", BITS, ["(bvxor x y)", "(bvxor z y)", "(bvxor z x)"]),
    ("concat", BITS, ["(concat x y)", "((_ extract top2 width) z)", "((_ extract top 0) z)"]),
    ("xor", BOOL, ["(xor x y)", "(xor z y)", "(xor z x)"]),
];

pub(super) struct Function {
    suits: Box<dyn Fn(&Sort) -> bool + Send + Sync>,
    pub fuse: Template,
    /// Of x, and of y.
    pub inversions: [Template; 2],
    pub needs: Theories,
    /// Whether z has the bits of both.
    pub widens: bool,
    exactness: Exactness,
}

/// Whether the inversions give x and y back for all values.
enum Exactness {
    Always,
    UnlessZero,
    /// If the solver finds this formula unsat.
    Claimed(String, OnceLock<bool>),
}

/// What must stand around an inversion for it to equal its variable in any model that has z = f(x, y).
#[derive(Clone, Copy)]
pub(super) enum Guard {
    None,
    /// `(ite (= y 0) x (div z y))`. A product has lost x if y is zero.
    OtherIsZero,
    /// `(ite (= INVERSION x) INVERSION x)`.
    Equal,
}

impl Function {
    /// Those that `name` stands for, or all of ours.
    pub(super) fn ours(name: Option<&str>) -> impl Iterator<Item = Self> {
        TABLE.iter().filter(move |(own, ..)| name.is_none_or(|name| name == *own)).map(|&(name, suits, terms)| {
            let [fuse, x, y] = terms.map(|term| Template::of(term, &OUR_HOLES));
            let (needs, exactness) = match name {
                "product" => (Theories::NONLINEAR, Exactness::UnlessZero),
                _ => (Theories::NONE, Exactness::Always),
            };
            Self {
                suits: Box::new(suits),
                fuse,
                inversions: [x, y],
                needs,
                widens: terms[0] == "(concat x y)",
                exactness,
            }
        })
    }

    /// One item of `functions`.
    pub(super) fn read(entry: &Entry) -> Result<Vec<Self>, Problem> {
        if let Ok(table) = entry.table() {
            return Ok(vec![Self::users(table)?]);
        }
        let mut names = Vec::from_iter(TABLE.iter().map(|&(name, ..)| (name, name)));
        names.sort_unstable();
        names.dedup();
        Ok(Self::ours(Some(entry.choice(&names)?)).collect())
    }

    fn users(table: &Table) -> Result<Self, Problem> {
        const EXAMPLE: &str = r#"write { sort = "Int", z = "(- x y)", x = "(+ z y)", y = "(- x z)" }"#;
        table.allow_only("a fusion function", &["sort", "z", "x", "y"])?;
        let required = |key: &str| {
            table
                .read(key, Entry::string)?
                .ok_or_else(|| table.place().problem(format!("the function has no `{key}`")).help(EXAMPLE))
        };
        let written = required("sort")?;
        let declare = |name: &&str| format!("(declare-const {name} {})\n", written.value);
        let declarations: String = HOLES.iter().map(declare).collect();
        let sort = Script::read(declarations.as_str()).ok().and_then(|it| Some(it.constants.first()?.sort.clone()));
        let sort = sort.filter(crate::literals::exist_for);
        let sort = sort.ok_or_else(|| {
            written.place.problem("`sort` must be Bool, Int, Real, String, or one of bit-vectors or floats")
        })?;

        let mut needs = Theories::NONE;
        let mut read = |key: &str, unknown: &str| {
            let term = required(key)?;
            let unfit = |why: String| term.place.problem(why).help(EXAMPLE);
            let template = Template::read(&term.value, &HOLES).map_err(|fault| unfit(fault.why))?;
            let known: String = HOLES.iter().filter(|name| **name != unknown).map(declare).collect();
            let script =
                Script::read(format!("{known}(assert (= c {}\n))", term.value)).map_err(|fault| unfit(fault.why))?;
            let value = script.assertions().find_map(|(_, equation)| script.arguments(equation).nth(1));
            if value.is_none_or(|value| value.sort != sort) || !script.binders.is_empty() {
                return Err(unfit(format!("`{key}` must be a term of sort {sort} that binds no variable")));
            }
            for term in &script.terms {
                let multiplies = matches!(term.form, Form::Operator("*" | "/" | "div" | "mod"));
                needs = needs
                    | Theories::of_sort(&term.sort)
                    | if multiplies { Theories::NONLINEAR } else { Theories::NONE };
            }
            Ok((template, term.value))
        };
        let ((fuse, z), (x_again, x), (y_again, y)) = (read("z", "z")?, read("x", "")?, read("y", "")?);
        let zero = match sort {
            Sort::Int => Some("0"),
            Sort::Real => Some("0.0"),
            Sort::String => Some("\"\""),
            _ => None,
        };
        let premises: String =
            zero.iter().flat_map(|zero| CONSTANTS.map(|c| format!("(assert (distinct {c} {zero}))\n"))).collect();
        let claim =
            format!("{declarations}{premises}(assert (= z {z}\n))\n(assert (not (and (= x {x}\n) (= y {y}\n))))\n");
        let exactness = Exactness::Claimed(framed(needs.logic(), None, &claim), OnceLock::new());
        Ok(Self {
            suits: Box::new(move |it| *it == sort),
            fuse,
            inversions: [x_again, y_again],
            needs,
            widens: false,
            exactness,
        })
    }

    pub(super) fn suits(&self, sort: &Sort) -> bool {
        (self.suits)(sort)
    }

    pub(super) fn guard(&self, oracle: &mut Oracle<'_>) -> Result<Guard, Halt> {
        Ok(match &self.exactness {
            Exactness::Always => Guard::None,
            Exactness::UnlessZero => Guard::OtherIsZero,
            Exactness::Claimed(claim, proven) => {
                if proven.get().is_none() && !oracle.is_a_mutant {
                    let _ = proven.set(oracle.solve(claim)? == Outcome::Unsat);
                }
                if proven.get() == Some(&true) { Guard::None } else { Guard::Equal }
            }
        })
    }
}
