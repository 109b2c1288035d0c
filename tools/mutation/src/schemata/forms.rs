//! The text that is woven around a site.
//!
//! `{p}` is its probe, `{q}` the one after that, `{k}` an alternative's number, and `{at}` the way to the prelude.

pub(crate) struct Form {
    pub role: Role,
    /// Before and after the original.
    pub around: [&'static str; 2],
    /// Before and after each alternative, which come next.
    pub each: [&'static str; 2],
    /// With two parts, a plain copy of the original stands between them.
    pub end: &'static [&'static str],
    /// Whether an alternative has the very context that it would have in a build of its own. In C a macro may
    /// hold half a block, and in C++ a type may be deduced from the original.
    pub is_exact: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    /// Its probe stands for a line.
    Line,
    /// It is woven only if it has alternatives.
    Switch,
    /// Its probes stand for so many branches.
    Branches(u32),
}

impl Form {
    pub(crate) fn probes(&self) -> u32 {
        if let Role::Branches(count) = self.role { count } else { 1 }
    }
}

const fn wrapping(role: Role, before: &'static str, after: &'static str) -> Form {
    Form { role, around: [before, after], each: ["", ""], end: &[], is_exact: false }
}

pub(crate) mod c {
    use super::{Form, Role, wrapping};

    pub(crate) static MARK: Form = wrapping(Role::Line, "morphgrid_at({p}); ", "");
    pub(crate) static FOREVER: Form = wrapping(Role::Line, "!morphgrid_at({p})", "");
    pub(crate) static BRANCH: Form =
        wrapping(Role::Branches(2), "((", ") ? !morphgrid_at({p}) : (int)morphgrid_at({q}))");
    pub(crate) static STATEMENT: Form = Form {
        role: Role::Line,
        around: ["{ if (!morphgrid_at({p})) { ", " }"],
        each: ["else if (morphgrid_is({k})) { ", " }"],
        end: &[" }"],
        is_exact: false,
    };
    pub(crate) static CONDITION: Form = Form {
        role: Role::Line,
        around: ["(!morphgrid_at({p}) ? ((", ") ? 1 : 0) :"],
        each: ["morphgrid_is({k}) ? ((", ") ? 1 : 0) :"],
        end: &[" 0)"],
        is_exact: false,
    };
    pub(crate) static EFFECT: Form = Form {
        role: Role::Switch,
        around: ["(!morphgrid_at({p}) ? (void)(", ") :"],
        each: ["morphgrid_is({k}) ? (void)(", ") :"],
        end: &[" (void)0)"],
        is_exact: false,
    };
    pub(crate) static VALUE: Form = Form {
        role: Role::Switch,
        around: ["(!morphgrid_at({p}) ? (", ") :"],
        each: ["morphgrid_is({k}) ? (", ") :"],
        end: &[" (", "))"],
        is_exact: false,
    };
}

pub(crate) mod rust {
    use super::{Form, Role, wrapping};

    pub(crate) static MARK: Form = wrapping(Role::Line, "{at}::at({p}); ", "");
    pub(crate) static BRANCH: Form = wrapping(Role::Branches(2), "{at}::branch({p}, ", ")");
    pub(crate) static WAY: Form = wrapping(Role::Branches(1), "{ {at}::at({p}); ", " }");
    pub(crate) static MISSING_ELSE: Form = wrapping(Role::Branches(1), "", " else { {at}::at({p}); }");
    pub(crate) static STATEMENT: Form = Form {
        role: Role::Line,
        around: [" match {at}::at({p}) { 0 => { ", " }"],
        each: ["{k} => { ", " }"],
        end: &[" _ => loop {} };"],
        is_exact: true,
    };
    pub(crate) static CHAIN: Form = Form {
        role: Role::Switch,
        around: ["(match {at}::at({p}) { 0 => ", ","],
        each: ["{k} => ", ","],
        end: &[" _ => loop {} })"],
        is_exact: false,
    };
}
