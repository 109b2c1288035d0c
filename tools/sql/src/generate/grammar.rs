//! The forms of expressions, each with the initials of the dialects that have it and a weight.
//!
//! `$B`, `$I`, `$R` and `$T` are expressions of a type, and `$X` of the type that is wanted. `$A` is one of any type, which is
//! the same throughout a form; `$c` is a column and `$k` a constant of that type. `$D`, `$d` and `$j` are the same for a second
//! type. `$O` is a comparison, `$N` may be NOT, `$C` is a collation, `$Y` a type's name, and `$L` and `$G` are patterns for LIKE and
//! GLOB. `$F` is the FROM and WHERE of a subquery, `$s` a column there of the first type, and `$p` one that has an exact maximum.

use std::sync::LazyLock;

use crate::catalog::Type;
use crate::dialect::Dialect;

type Forms = &'static [(&'static str, usize, &'static str)];

const PREDICATES: Forms = &[
    ("SDP", 14, "$c $O $k"),
    ("SDP", 3, "$k $O $c"),
    ("SDP", 6, "$c $O $c"),
    ("SDP", 8, "$A $O $A"),
    ("SDP", 8, "$B AND $B"),
    ("SDP", 8, "$B OR $B"),
    ("SDP", 4, "NOT $B"),
    ("SDP", 3, "$A IS $NNULL"),
    ("SDP", 2, "$c IS $NNULL"),
    ("SDP", 1, "$B IS $NTRUE"),
    ("SDP", 1, "$B IS $NFALSE"),
    ("SDP", 3, "$A $NBETWEEN $A AND $A"),
    ("SDP", 2, "$c $NBETWEEN $k AND $k"),
    ("SDP", 2, "$A $NIN ($A)"),
    ("SDP", 2, "$A $NIN ($A, $A)"),
    ("SDP", 2, "$c $NIN ($k, $k, $k)"),
    ("SDP", 5, "$T $NLIKE $L"),
    ("SDP", 1, "$T $NLIKE $L ESCAPE '/'"),
    ("SDP", 1, "$T LIKE $T"),
    ("SD", 2, "$T GLOB $G"),
    ("DP", 1, "$T $NILIKE $L"),
    ("SDP", 3, "($T COLLATE $C) $O $T"),
    ("SDP", 2, "($A, $D) $O ($A, $D)"),
    ("SDP", 2, "($c, $d) $O ($k, $j)"),
    ("SP", 1, "($c, $d) $NBETWEEN ($k, $j) AND ($A, $D)"),
    ("SP", 1, "($c, $d) $NIN (VALUES ($k, $j), ($k, $j))"),
    ("S", 1, "($A, $D) $NIN (SELECT $s, $j$F)"),
    ("SDP", 3, "$A $NIN (SELECT $s$F)"),
    ("SDP", 2, "$NEXISTS (SELECT 1$F)"),
    ("DP", 1, "$A < ANY (SELECT $s$F)"),
    ("DP", 1, "$A >= ALL (SELECT $s$F)"),
    ("S", 1, "$A $NIN ()"),
    ("S", 3, "$A"),
    ("DP", 1, "CAST(CAST($I % 2 AS INTEGER) AS BOOLEAN)"),
];

const INTEGERS: Forms = &[
    ("SDP", 3, "$I + $I"),
    ("SDP", 3, "$I - $I"),
    ("SDP", 2, "$I * $I"),
    ("SDP", 2, "- $I"),
    ("SDP", 1, "abs($I)"),
    ("SDP", 1, "$I & $I"),
    ("SDP", 1, "$I | $I"),
    ("SDP", 1, "~ $I"),
    ("SDP", 1, "length($T)"),
    ("SD", 1, "$I % $I"),
    ("S", 1, "$I / $I"),
    ("S", 1, "$I << $I"),
    ("S", 1, "$I >> $I"),
    ("SD", 1, "instr($T, $T)"),
    ("D", 1, "$I // $I"),
    ("D", 1, "TRY_CAST($A AS BIGINT)"),
    ("P", 1, "$I / NULLIF($I, 0)"),
    ("P", 1, "$I % NULLIF($I, 0)"),
    ("DP", 1, "CAST($B AS INTEGER)"),
    ("DP", 2, "CAST($I AS BIGINT)"),
    ("SDP", 1, "SELECT count(*)$F"),
    ("SDP", 1, "SELECT max($p)$F"),
];

const REALS: Forms = &[
    ("SDP", 2, "$R + $R"),
    ("SDP", 1, "$R - $I"),
    ("SDP", 1, "$R * $R"),
    ("SDP", 1, "$R / NULLIF($R, 0)"),
    ("SDP", 1, "- $R"),
    ("SDP", 1, "abs($R)"),
    ("SDP", 1, "round($R)"),
    ("SDP", 2, "CAST($I AS DOUBLE PRECISION)"),
    ("D", 1, "TRY_CAST($A AS DOUBLE)"),
];

const TEXTS: Forms = &[
    ("SDP", 3, "$T || $T"),
    ("SDP", 1, "lower($T)"),
    ("SDP", 1, "upper($T)"),
    ("SDP", 1, "trim($T)"),
    ("SDP", 1, "substr($T, 2)"),
    ("SDP", 1, "replace($T, $T, $T)"),
    ("SDP", 2, "CAST($A AS TEXT)"),
    ("S", 1, "typeof($A)"),
    ("S", 1, "quote($A)"),
];

const OF_ANY_TYPE: Forms = &[
    ("SDP", 1, "CASE WHEN $B THEN $X ELSE $X END"),
    ("SDP", 1, "CASE $A WHEN $A THEN $X END"),
    ("SDP", 1, "coalesce($X, $X)"),
    ("SDP", 1, "nullif($X, $X)"),
    ("DP", 1, "greatest($X, $X)"),
    ("S", 4, "CAST($X AS $Y)"),
    ("S", 3, "$X COLLATE $C"),
    ("S", 1, "+ $X"),
    ("S", 1, "likely($X)"),
    ("S", 1, "unlikely($X)"),
];

pub(super) const COMPARISONS: &[(&str, &str)] = &[
    ("SDP", "="),
    ("SDP", "="),
    ("SDP", "="),
    ("SDP", "<>"),
    ("SDP", "<"),
    ("SDP", "<="),
    ("SDP", ">"),
    ("SDP", ">="),
    ("S", "IS"),
    ("S", "IS NOT"),
    ("DP", "IS DISTINCT FROM"),
    ("DP", "IS NOT DISTINCT FROM"),
];

pub(super) const COLLATIONS: &[(&str, &str)] =
    &[("SD", "NOCASE"), ("S", "NOCASE"), ("S", "RTRIM"), ("S", "BINARY"), ("P", "\"C\"")];

/// Each as many times as its weight.
pub(super) fn forms(dialect: Dialect, of: Type) -> &'static [&'static str] {
    static ALL: LazyLock<[[Vec<&str>; 5]; 3]> = LazyLock::new(|| {
        [Dialect::Sqlite, Dialect::Duckdb, Dialect::Postgres].map(|dialect| {
            [PREDICATES, INTEGERS, REALS, TEXTS, &[]].map(|own| {
                let forms = own.iter().chain(OF_ANY_TYPE).filter(|(letters, ..)| dialect.is_among(letters));
                forms.flat_map(|&(_, weight, form)| std::iter::repeat_n(form, weight)).collect()
            })
        })
    });
    &ALL[dialect as usize][of as usize]
}
