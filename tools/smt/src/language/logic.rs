//! Logics as sets of theories, so that two can be joined.

use std::sync::LazyLock;

use super::Sort;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Theories(u16);

/// Those that both z3 and cvc5 know, each before any that holds it. A narrow one spares a solver much set-up.
const STANDARD: &str = "QF_UF QF_BV QF_LIA QF_LRA QF_NIA QF_NRA QF_FP QF_DT QF_S QF_AX QF_SLIA QF_UFBV QF_ABV QF_BVFP \
    QF_UFLIA QF_UFLRA QF_ALIA QF_UFNIA QF_UFNRA QF_ANIA QF_UFDT QF_AUFBV QF_AUFLIA QF_AUFNIA UF BV LIA LRA NIA NRA \
    UFBV UFLIA UFLRA UFNIA AUFLIA AUFLIRA AUFNIRA";

impl Theories {
    pub(crate) const NONE: Self = Self(0);
    const QUANTIFIERS: Self = Self(1);
    const ARRAYS: Self = Self(1 << 1);
    const FUNCTIONS: Self = Self(1 << 2);
    const BIT_VECTORS: Self = Self(1 << 3);
    const FLOATS: Self = Self(1 << 4);
    const DATATYPES: Self = Self(1 << 5);
    const STRINGS: Self = Self(1 << 6);
    pub(crate) const INTEGERS: Self = Self(1 << 7);
    const REALS: Self = Self(1 << 8);
    pub(crate) const NONLINEAR: Self = Self(1 << 9);
    /// Of the logics with arrays and no functions, only `QF_AX` has sorts of the script's own.
    const SORTS: Self = Self(1 << 10);
    pub(crate) const ALL: Self = Self(u16::MAX);

    pub(crate) fn of_logic(name: &str) -> Self {
        let (ints, reals, nonlinear) = (Self::INTEGERS, Self::REALS, Self::NONLINEAR);
        let parts = [
            ("AX", Self::ARRAYS | Self::SORTS),
            ("A", Self::ARRAYS),
            ("UF", Self::FUNCTIONS | Self::SORTS),
            ("BV", Self::BIT_VECTORS),
            ("FP", Self::FLOATS),
            ("DT", Self::DATATYPES),
            ("S", Self::STRINGS),
            ("IDL", ints),
            ("RDL", reals),
            ("LIA", ints),
            ("LRA", reals),
            ("LIRA", ints | reals),
            ("NIA", ints | nonlinear),
            ("NRA", reals | nonlinear),
            ("NIRA", ints | reals | nonlinear),
        ];
        let (mut theories, mut rest) =
            name.strip_prefix("QF_").map_or((Self::QUANTIFIERS, name), |it| (Self::NONE, it));
        while !rest.is_empty() {
            let Some((part, more)) = parts.iter().find(|(part, _)| rest.starts_with(part)) else { return Self::ALL };
            (theories, rest) = (theories | *more, &rest[part.len()..]);
        }
        theories
    }

    /// What it takes to compute with terms of this sort.
    pub(crate) fn of_sort(sort: &Sort) -> Self {
        match sort {
            Sort::Bool => Self::NONE,
            Sort::Int => Self::INTEGERS,
            Sort::Real => Self::REALS,
            Sort::String | Sort::RegLan => Self::STRINGS | Self::INTEGERS,
            Sort::BitVec(_) => Self::BIT_VECTORS,
            Sort::Float(..) | Sort::RoundingMode => Self::FLOATS,
            Sort::Named(..) | Sort::Parameter(_) => Self::ALL,
        }
    }

    pub(crate) fn holds(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    pub(super) fn has_only_reals(self) -> bool {
        self.holds(Self::REALS) && !self.holds(Self::INTEGERS) && !self.holds(Self::STRINGS)
    }

    /// The narrowest that has them all.
    pub(crate) fn logic(self) -> &'static str {
        static LOGICS: LazyLock<Vec<(&str, Theories)>> =
            LazyLock::new(|| STANDARD.split_whitespace().map(|name| (name, Theories::of_logic(name))).collect());
        LOGICS.iter().find(|(_, theories)| theories.holds(self)).map_or("ALL", |(name, _)| name)
    }
}

impl std::ops::BitOr for Theories {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}
