//! Algebraic datatypes: their declarations, and `match`.

use super::script::{Checker, Function};
use super::{Fault, Form, Kind, Sexp, Sort};

impl<'t> Checker<'t> {
    pub(super) fn datatype(&mut self, command: Sexp<'t>) -> Result<(), Fault> {
        let [_, name, body] = command.shaped("(declare-datatype NAME (CONSTRUCTOR…))")?;
        let parameters = body.item(1).filter(|_| body.head() == Some("par"));
        let sort = self.declare_sort(name, parameters.map_or(0, |list| list.items().len()))?;
        self.constructors(&sort, body)
    }

    pub(super) fn datatypes(&mut self, command: Sexp<'t>) -> Result<(), Fault> {
        const SHAPE: &str = "(declare-datatypes ((NAME ARITY)…) ((CONSTRUCTOR…)…)), as in SMT-LIB 2.6";
        let [_, heads, bodies] = command.shaped(SHAPE)?;
        if heads.list()?.len() != bodies.list()?.len() {
            return Err(heads.fault(format!("expected {SHAPE}")));
        }
        let sorts = heads.items().map(|head| {
            let [name, arity] = head.shaped(SHAPE)?;
            self.declare_sort(name, arity.index()? as usize)
        });
        let sorts = sorts.collect::<Result<Vec<_>, _>>()?;
        sorts.iter().zip(bodies.items()).try_for_each(|(sort, body)| self.constructors(sort, body))
    }

    fn constructors(&mut self, datatype: &Sort, mut body: Sexp<'t>) -> Result<(), Fault> {
        let mut parameters = Vec::new();
        if body.head() == Some("par") {
            let [_, names, constructors] = body.shaped("(par (PARAMETER…) (CONSTRUCTOR…))")?;
            (parameters, body) = (self.sort_parameters(names)?, constructors);
        }
        for constructor in body.list()? {
            let mut fields = Vec::new();
            for selector in constructor.items().skip(1) {
                let [name, sort] = selector.shaped("(SELECTOR SORT)")?;
                let result = self.sort(sort, &parameters)?;
                fields.push(result.clone());
                self.name_function(
                    name,
                    Function { parameters: vec![datatype.clone()], result, form: Form::Call(None) },
                )?;
            }
            let function = Function { parameters: fields, result: datatype.clone(), form: Form::Constructor };
            self.name_function(constructor.item(0).unwrap_or(constructor), function)?;
        }
        Ok(())
    }

    fn constructor(&self, name: &str) -> Option<&Function> {
        self.functions.get(name).filter(|function| function.form == Form::Constructor)
    }

    /// The function `(_ is NAME)`.
    pub(super) fn tester(&self, name: &str) -> Option<Function> {
        let parameters = vec![self.constructor(name)?.result.clone()];
        Some(Function { parameters, result: Sort::Bool, form: Form::Call(None) })
    }

    pub(super) fn matching(&mut self, node: Sexp<'t>) -> Result<u32, Fault> {
        let [_, subject, cases] = node.shaped("(match TERM ((PATTERN TERM)…))")?;
        let (mut arguments, mut result) = (vec![self.term(subject)?], None::<Sort>);
        let subject = self.terms[arguments[0] as usize].sort.clone();
        for case in cases.list()? {
            let [pattern, body] = case.shaped("(PATTERN TERM)")?;
            let variables = self.pattern(pattern, &subject)?;
            let term = self.under(variables.into_iter().map(|(name, sort)| (name, sort, None)).collect(), body)?;
            let sort = &self.terms[term as usize].sort;
            let joined = result.as_ref().unwrap_or(sort).join(sort);
            result = Some(joined.ok_or_else(|| body.fault("the cases of `match` differ in sort"))?);
            arguments.push(term);
        }
        let sort = result.ok_or_else(|| cases.fault("`match` needs a case"))?;
        Ok(self.add(node, sort, Form::Match, &arguments))
    }

    /// The variables that it binds.
    fn pattern(&mut self, pattern: Sexp<'t>, subject: &Sort) -> Result<Vec<(Sexp<'t>, Sort)>, Fault> {
        let head = pattern.item(0).unwrap_or(pattern);
        let (mut parameters, constructor) = (Vec::new(), self.constructor(head.name()?).cloned());
        let fits = |it: &Function| {
            it.parameters.len() == pattern.items().skip(1).len() && it.result.takes(subject, &mut parameters)
        };
        let Some(Function { parameters: fields, .. }) = constructor.filter(fits) else {
            let unfit = || pattern.fault(format!("this is no pattern of {subject}"));
            return if pattern.kind() == Kind::List { Err(unfit()) } else { Ok(vec![(pattern, subject.clone())]) };
        };
        self.symbols.push(head.id);
        let sorts =
            fields.iter().map(|field| field.with(&parameters).ok_or_else(|| pattern.fault("its sort is not known")));
        pattern.items().skip(1).zip(sorts).map(|(name, sort)| Ok((name, sort?))).collect()
    }
}
