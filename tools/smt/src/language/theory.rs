//! The operators of the theories, and their sorts.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::Sort;
use super::sort::{ARRAY, SEQ};

/// Arguments, `>`, and the result. `+` repeats the letter before it.
///
/// B, I, R, S, L and M are Bool, Int, Real, String, RegLan and RoundingMode. The others stand for one sort throughout:
/// a number N, a bit-vector V, a float F, a sequence or string Q, or anything A. An indexed operator has its number of
/// indices after a colon.
const SIGNATURES: &[(&str, &str)] = &[
    (">B", "true false"),
    ("B>B", "not"),
    ("B+>B", "and or"),
    ("BB+>B", "=> xor"),
    ("AA+>B", "= distinct"),
    ("BAA>A", "ite"),
    ("N+>N", "+ - *"),
    ("NN>N", "^"),
    ("N>N", "abs"),
    ("NN+>B", "< <= > >="),
    ("RR+>R", "/"),
    ("II+>I", "div"),
    ("II>I", "mod rem"),
    ("I>B", "divisible:1"),
    ("R>R", "to_real"),
    ("R>I", "to_int"),
    ("R>B", "is_int"),
    ("V>V", "bvnot bvneg rotate_left:1 rotate_right:1"),
    ("V+>V", "bvand bvor bvxor bvadd bvmul"),
    ("VV+>V", "bvsub bvxnor"),
    ("VV>V", "bvnand bvnor bvudiv bvurem bvsdiv bvsrem bvsmod bvshl bvlshr bvashr"),
    ("VV>B", "bvult bvule bvugt bvuge bvslt bvsle bvsgt bvsge"),
    ("VV>B", "bvuaddo bvsaddo bvumulo bvsmulo bvusubo bvssubo bvsdivo"),
    ("V>B", "bvnego"),
    ("V>I", "bv2nat bv2int ubv_to_int sbv_to_int"),
    (">M", "RNE RNA RTP RTN RTZ roundNearestTiesToEven roundNearestTiesToAway"),
    (">M", "roundTowardPositive roundTowardNegative roundTowardZero"),
    ("F>F", "fp.abs fp.neg"),
    ("MF>F", "fp.sqrt fp.roundToIntegral"),
    ("MFF>F", "fp.add fp.sub fp.mul fp.div"),
    ("MFFF>F", "fp.fma"),
    ("FF>F", "fp.rem fp.min fp.max"),
    ("FF+>B", "fp.leq fp.lt fp.geq fp.gt fp.eq"),
    ("F>B", "fp.isNormal fp.isSubnormal fp.isZero fp.isInfinite fp.isNaN fp.isNegative fp.isPositive"),
    ("F>R", "fp.to_real"),
    ("Q+>Q", "str.++ seq.++"),
    ("Q>I", "str.len seq.len"),
    ("Q>Q", "str.rev seq.rev"),
    ("QI>Q", "str.at seq.at"),
    ("QII>Q", "str.substr seq.extract"),
    ("QIQ>Q", "str.update seq.update"),
    ("QQ>B", "str.prefixof str.suffixof str.contains seq.prefixof seq.suffixof seq.contains"),
    ("QQI>I", "str.indexof seq.indexof"),
    ("QQQ>Q", "str.replace str.replace_all seq.replace seq.replace_all"),
    ("SS+>B", "str.< str.<="),
    ("SLS>S", "str.replace_re str.replace_re_all"),
    ("S>B", "str.is_digit"),
    ("S>I", "str.to_code str.to_int"),
    ("I>S", "str.from_code str.from_int"),
    ("S>L", "str.to_re"),
    ("SL>B", "str.in_re"),
    (">L", "re.none re.all re.allchar"),
    ("L>L", "re.* re.+ re.opt re.comp re.^:1 re.loop:1 re.loop:2"),
    ("LI+>L", "re.loop"),
    ("L+>L", "re.++ re.union re.inter re.diff"),
    ("SS>L", "re.range"),
];

/// Those whose sorts take more than letters to say.
const IRREGULAR: &str = "select store concat extract:2 repeat:1 zero_extend:1 sign_extend:1 bvcomp bvredor bvredand \
    int2bv:1 int_to_bv:1 fp to_fp:2 to_fp_unsigned:2 fp.to_ubv:1 fp.to_sbv:1 +oo:2 -oo:2 +zero:2 -zero:2 NaN:2 \
    seq.unit seq.nth";

/// The standard leaves their value to the solver for some arguments, such as a divisor of zero.
pub(super) const PARTIAL: [&str; 11] =
    ["/", "div", "mod", "rem", "^", "fp.min", "fp.max", "fp.to_ubv", "fp.to_sbv", "fp.to_real", "seq.nth"];

#[derive(Clone, Copy)]
pub(super) struct Operator {
    pub name: &'static str,
    signature: &'static str,
}

pub(super) fn operator(name: &str, indices: usize) -> Option<Operator> {
    static ALL: LazyLock<HashMap<(&str, usize), Operator>> = LazyLock::new(|| {
        let rows = SIGNATURES.iter().copied().chain([("", IRREGULAR)]);
        let operators = rows.flat_map(|(signature, names)| names.split_whitespace().map(move |it| (it, signature)));
        let entries = operators.map(|(word, signature)| {
            let (name, indices) = word.split_once(':').unwrap_or((word, "0"));
            ((name, indices.parse().expect("the table is well-formed")), Operator { name, signature })
        });
        entries.collect()
    });
    ALL.get(&(name, indices)).copied()
}

impl Operator {
    /// None if it does not take such arguments.
    pub(super) fn result(self, indices: &[u32], arguments: &[Sort]) -> Option<Sort> {
        let Some((wanted, result)) = self.signature.split_once('>') else {
            return irregular(self.name, indices, arguments);
        };
        let letters = wanted.trim_end_matches('+').as_bytes();
        if arguments.len() < letters.len() || (arguments.len() > letters.len() && !wanted.ends_with('+')) {
            return None;
        }
        let mut open: Option<Sort> = None;
        for (position, given) in arguments.iter().enumerate() {
            let letter = letters[position.min(letters.len() - 1)];
            match fixed(letter) {
                Some(wanted) => wanted.takes(given, &mut Vec::new()).then_some(())?,
                None if is_of_family(letter, given) => open = Some(open.as_ref().unwrap_or(given).join(given)?),
                None => return None,
            }
        }
        fixed(result.as_bytes()[0]).or(open)
    }
}

fn fixed(letter: u8) -> Option<Sort> {
    Some(match letter {
        b'B' => Sort::Bool,
        b'I' => Sort::Int,
        b'R' => Sort::Real,
        b'S' => Sort::String,
        b'L' => Sort::RegLan,
        b'M' => Sort::RoundingMode,
        _ => return None,
    })
}

fn is_of_family(letter: u8, sort: &Sort) -> bool {
    match letter {
        b'N' => sort.is_number(),
        b'V' => matches!(sort, Sort::BitVec(_)),
        b'F' => matches!(sort, Sort::Float(..)),
        b'Q' => *sort == Sort::String || sort.arguments_of(SEQ).is_some(),
        _ => true,
    }
}

fn irregular(name: &str, indices: &[u32], arguments: &[Sort]) -> Option<Sort> {
    use Sort::{BitVec, Float, Int, Real, RoundingMode};
    let fits = |wanted: &Sort, given| wanted.takes(given, &mut Vec::new()).then_some(());
    let width = |sort: &Sort| if let BitVec(width) = sort { Some(*width) } else { None };
    Some(match (name, indices, arguments) {
        ("select", _, [array, index]) => {
            let [from, to] = array.arguments_of(ARRAY)? else { return None };
            fits(from, index).map(|()| to.clone())?
        }
        ("store", _, [array, index, value]) => {
            let [from, to] = array.arguments_of(ARRAY)? else { return None };
            fits(from, index).and(fits(to, value)).map(|()| array.clone())?
        }
        ("concat", _, [_, ..]) => BitVec(arguments.iter().try_fold(0, |sum: u32, it| sum.checked_add(width(it)?))?),
        ("extract", &[high, low], &[BitVec(width)]) if low <= high && high < width => BitVec(high - low + 1),
        ("repeat", &[times @ (1..)], &[BitVec(width)]) => BitVec(width.checked_mul(times)?),
        ("zero_extend" | "sign_extend", &[more], &[BitVec(width)]) => BitVec(width.checked_add(more)?),
        ("bvcomp", _, [BitVec(a), BitVec(b)]) if a == b => BitVec(1),
        ("bvredor" | "bvredand", _, [BitVec(_)]) => BitVec(1),
        ("int2bv" | "int_to_bv", &[width @ (1..)], [Int]) => BitVec(width),
        ("fp.to_ubv" | "fp.to_sbv", &[width @ (1..)], [RoundingMode, Float(..)]) => BitVec(width),
        ("fp", _, &[BitVec(1), BitVec(exponent), BitVec(stored)]) => Float(exponent, stored.checked_add(1)?),
        ("to_fp", &[a, b], &[BitVec(width)]) if a.checked_add(b) == Some(width) => Float(a, b),
        ("to_fp", &[a, b], [RoundingMode, Float(..) | Real | Int | BitVec(_)])
        | ("to_fp_unsigned", &[a, b], [RoundingMode, BitVec(_)])
        | ("+oo" | "-oo" | "+zero" | "-zero" | "NaN", &[a, b], []) => Float(a, b),
        ("seq.unit", _, [element]) => Sort::named(SEQ, vec![element.clone()])?,
        ("seq.nth", _, [sequence, Int]) => sequence.arguments_of(SEQ)?.first()?.clone(),
        _ => return None,
    })
}
