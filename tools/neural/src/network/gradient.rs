//! Asks a torch module which way to change its inputs.

use morphgrid_engine::campaign::Layout;
use morphgrid_engine::host::Halt;
use morphgrid_engine::value::{Dtype, Tensor, Value};

use super::{Network, fit, process};
use crate::scores::{as_tensor, scores};

/// A weighted sum of outputs and neurons, each by its position.
#[derive(Default)]
pub(crate) struct Objective {
    pub outputs: Vec<(usize, f32)>,
    pub neurons: Vec<(usize, f32)>,
}

pub(crate) struct Slope {
    pub scores: Vec<f32>,
    pub neurons: Vec<f32>,
    /// Laid out as the input is.
    pub gradient: Vec<f32>,
}

impl Network {
    pub(crate) fn has_gradients(&self) -> bool {
        self.site.options.onnx.is_none()
    }

    /// For each input its slope, or else why it has none.
    pub(crate) fn slopes(&self, asked: &[(Value, Objective)]) -> Result<Vec<Result<Slope, String>>, Halt> {
        let (calibration, mut slopes) = (self.calibration()?, Vec::new());
        let fitted = |input| fit::fit(input, &self.site.options, &calibration.reading).unwrap_or(Value::Null);
        let asked: Vec<_> = asked.iter().map(|(input, objective)| (fitted(input), objective)).collect();
        let is_usual = |(input, _): &(Value, _)| process::has_form(input, &calibration.usual);
        for run in asked.chunk_by(|a, b| is_usual(a) && is_usual(b)) {
            for together in run.chunks(calibration.together) {
                slopes.extend(self.slopes_together(together, if is_usual(&run[0]) { calibration.batch } else { 1 })?);
            }
        }
        Ok(slopes)
    }

    fn slopes_together(&self, asked: &[(Value, &Objective)], size: usize) -> Result<Vec<Result<Slope, String>>, Halt> {
        let terms = |part: fn(&Objective) -> &Vec<(usize, f32)>| {
            let term = |row: usize, &(at, weight): &(usize, f32)| {
                Value::from_iter([Value::Int(row as i64), Value::Int(at as i64), Value::Float(weight.into())])
            };
            asked.iter().enumerate().flat_map(|(row, (_, it))| part(it).iter().map(move |it| term(row, it))).collect()
        };
        let request = Value::record([
            ("inputs", process::stack(&Vec::from_iter(asked.iter().map(|(input, _)| input)), size)),
            ("scaling", self.site.options.scaling.to_value()),
            ("objective", Value::from_iter([terms(|it| &it.outputs), terms(|it| &it.neurons)])),
        ]);
        let whole = match self.ask(request)? {
            Ok(whole) => whole,
            Err(reply) if asked.len() == 1 => return Ok(vec![Err(reply.answer.summary())]),
            Err(_) => return asked.chunks(1).map(|one| Ok(self.slopes_together(one, size)?.remove(0))).collect(),
        };
        let slope = |at: usize| {
            let part = |key: &str| process::row(whole.field(key)?, at, size);
            let mut gradient = as_tensor(&part("gradient")?).filter(|it| it.dtype() == Dtype::Float32)?.clone();
            if self.site.calibration.get()?.reading.layout == Some(Layout::Hwc) {
                gradient = fit::turned(&gradient, Layout::Chw);
            }
            let neurons = part("neurons").as_ref().and_then(as_tensor).map(Tensor::floats).unwrap_or_default();
            Some(Slope { scores: scores(&part("outputs")?)?, neurons, gradient: gradient.floats() })
        };
        Ok((0..asked.len()).map(|at| slope(at).ok_or_else(|| "it gives no scores with a gradient".into())).collect())
    }
}
