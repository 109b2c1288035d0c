//! Reserves the cores that `[target] cores` asks for.

use crate::batch::Part;
use crate::expr::Compiled;
use crate::group::Group;
use crate::host::{Halt, Host};
use crate::value::Value;

/// For the widest of the calls that the open groups are about to make. A group fails if its need cannot be told.
pub(crate) fn reserve(
    cores: &Compiled,
    parts: &mut [Part<'_>],
    inputs: fn(&Group) -> &[Value],
    host: &mut dyn Host,
) -> Result<(), Halt> {
    let mut most = 0;
    for group in parts.iter_mut().flat_map(|part| &mut part.groups).filter(|group| group.is_open()) {
        let blank = Group::new(group.index, group.occasion, Default::default());
        let mut calls =
            Vec::from_iter(inputs(group).iter().map(|x| Group { sources: vec![x.clone()], ..blank.clone() }));
        cores.evaluate(&mut calls, host, |_, wanted| {
            let wanted = wanted.into_value()?;
            let whole = wanted.as_f64().filter(|number| *number >= 1.0 && number.fract() == 0.0);
            let whole =
                whole.ok_or_else(|| format!("it must give 1 or more cores, and gave {}", wanted.preview(80)))?;
            most = most.max(whole as u32);
            Ok(())
        })?;
        group.verdict = calls.into_iter().find_map(|call| call.verdict);
    }
    host.reserve_cores(most)
}
