//! Random terms and formulas over what is in scope at one place in a seed.

use std::sync::LazyLock;

use morphgrid_engine::draws::Draws;

use crate::language::{Sort, Template, Theories};
use crate::literals;

/// `T` is a term of the row's sort, `k` a constant of it that is not zero, `n` a small position, `B` a formula and `L` a
/// language.
const HOLES: [&str; 5] = ["T", "k", "n", "B", "L"];

#[derive(Clone, Copy, PartialEq)]
enum Family {
    Bool,
    Int,
    Real,
    String,
    Language,
    Bits,
    Float,
    Other,
}

/// Its terms, its further terms in a nonlinear logic, and its predicates.
const GRAMMAR: [(Family, &str, &str, &str); 8] = [
    (Family::Bool, "(not T); (and T T); (or T T); (=> T T); (xor T T)", "", "T; (not T); (= T T)"),
    (
        Family::Int,
        "(+ T T); (- T T); (- T); (* k T); (div T k); (mod T k); (abs T); (ite B T T)",
        "(* T T); (div T T); (mod T T)",
        "(= T T); (distinct T T); (< T T); (<= T T); (> T T); (>= T T)",
    ),
    (
        Family::Real,
        "(+ T T); (- T T); (- T); (* k T); (/ T k); (ite B T T)",
        "(* T T); (/ T T)",
        "(= T T); (distinct T T); (< T T); (<= T T); (> T T); (>= T T)",
    ),
    (
        Family::String,
        "(str.++ T T); (str.at T n); (str.substr T n n); (str.substr T n (str.len T)); (str.replace T T T); (ite B T T)",
        "",
        "(= T T); (distinct T T); (str.contains T T); (str.prefixof T T); (str.suffixof T T); (str.in_re T L); \
         (< (str.len T) n); (= (str.len T) (str.len T)); (= (str.indexof T T n) n); (= (str.to_int T) n)",
    ),
    (Family::Language, "(re.++ T T); (re.union T T); (re.* T); (re.+ T); (re.opt T)", "", ""),
    (
        Family::Bits,
        "(bvadd T T); (bvsub T T); (bvand T T); (bvor T T); (bvxor T T); (bvnot T); (bvneg T); (bvshl T T); \
         (bvlshr T T); (bvashr T T); (bvmul k T); (bvudiv T k); (bvurem T k); (bvsdiv T k); (bvsmod T k); (ite B T T)",
        "",
        "(= T T); (distinct T T); (bvult T T); (bvule T T); (bvslt T T); (bvsge T T)",
    ),
    (
        Family::Float,
        "(fp.abs T); (fp.neg T); (fp.add RNE T T); (fp.roundToIntegral RTZ T); (ite B T T)",
        "",
        "(= T T); (fp.eq T T); (fp.lt T T); (fp.leq T T); (fp.isNaN T); (fp.isZero T); (fp.isNormal T)",
    ),
    (Family::Other, "(ite B T T)", "", "(= T T); (distinct T T)"),
];

fn rows_of(sort: &Sort) -> &'static [Vec<Template>; 3] {
    static READ: LazyLock<Vec<[Vec<Template>; 3]>> = LazyLock::new(|| {
        let read = |row: &'static str| row.split_terminator(';').map(|text| Template::of(text, &HOLES)).collect();
        GRAMMAR.iter().map(|&(_, terms, nonlinear, predicates)| [terms, nonlinear, predicates].map(read)).collect()
    });
    let family = match sort {
        Sort::Bool => Family::Bool,
        Sort::Int => Family::Int,
        Sort::Real => Family::Real,
        Sort::String => Family::String,
        Sort::RegLan => Family::Language,
        Sort::BitVec(_) => Family::Bits,
        Sort::Float(..) => Family::Float,
        _ => Family::Other,
    };
    &READ[GRAMMAR.iter().position(|(own, ..)| *own == family).unwrap_or_default()]
}

/// A term that can be written at the place, by its text.
pub(super) type Leaf<'a> = (&'a str, &'a Sort);

pub(super) struct Snippets<'a> {
    /// The arguments of the atom there.
    pub near: Vec<Leaf<'a>>,
    pub constants: &'a [Leaf<'a>],
    /// Of the seed, and then with those that the snippets need.
    pub theories: &'a mut Theories,
    pub draws: &'a mut Draws,
}

impl Snippets<'_> {
    pub(super) fn formula(&mut self, depth: u32, out: &mut String) {
        let leaves = if self.constants.is_empty() || (!self.near.is_empty() && self.draws.index(2) == 0) {
            &self.near
        } else {
            self.constants
        };
        let leaf = (!leaves.is_empty()).then(|| leaves[self.draws.index(leaves.len())]);
        match leaf.filter(|(_, sort)| **sort != Sort::RegLan) {
            Some((_, sort)) if *sort != Sort::Bool || depth > 0 => {
                let predicates = &rows_of(sort)[2];
                let predicate = &predicates[self.draws.index(predicates.len())];
                self.fill(predicate, sort, depth.saturating_sub(u32::from(*sort == Sort::Bool)), out);
            }
            Some((name, _)) => out.push_str(name),
            None => literals::any(&Sort::Bool, self.draws, out),
        }
    }

    /// There must be a leaf or a literal of this sort.
    pub(super) fn term(&mut self, sort: &Sort, depth: u32, out: &mut String) {
        let [terms, nonlinear, _] = rows_of(sort);
        let nonlinear = if self.theories.holds(Theories::NONLINEAR) { &nonlinear[..] } else { &[] };
        if depth > 0 && self.draws.index(3) > 0 {
            let which = self.draws.index(terms.len() + nonlinear.len());
            return self.fill(
                terms.get(which).unwrap_or_else(|| &nonlinear[which - terms.len()]),
                sort,
                depth - 1,
                out,
            );
        }
        let mut leaves = self.near.iter().chain(self.constants).filter(|(_, own)| *own == sort);
        let (count, has_literals) = (leaves.clone().count(), literals::exist_for(sort));
        match sort {
            Sort::Bool => self.formula(0, out),
            Sort::RegLan if self.draws.index(3) == 0 => {
                out.push_str(["re.allchar", r#"(re.range "0" "9")"#][self.draws.index(2)])
            }
            Sort::RegLan => {
                out.push_str("(str.to_re ");
                literals::any(&Sort::String, self.draws, out);
                out.push(')');
            }
            _ if has_literals && (count == 0 || self.draws.index(4) == 0) => literals::any(sort, self.draws, out),
            _ => out.push_str(leaves.nth(self.draws.index(count)).map_or("", |(text, _)| text)),
        }
    }

    fn fill(&mut self, template: &Template, sort: &Sort, depth: u32, out: &mut String) {
        if literals::exist_for(sort) {
            *self.theories = *self.theories | Theories::of_sort(sort);
        }
        template.write(out, |hole, out| match hole {
            "T" => self.term(sort, depth, out),
            "k" => literals::not_zero(sort, self.draws, out),
            "n" => out.push_str(["0", "1", "2", "3", "(- 1)"][self.draws.index(5)]),
            "B" => self.formula(0, out),
            _ => self.term(&Sort::RegLan, depth + 1, out),
        });
    }
}
