//! A transform's picture, as it is given and as planes of floats to work on.

use std::sync::Arc;

use morphgrid_engine::campaign::Layout;
use morphgrid_engine::expr::Call;
use morphgrid_engine::value::{Dtype, Tensor, Value};

use super::frame::{Frame, to_interleaved, to_planes};
use crate::arguments::{Arguments, must_be};
use crate::levels::{Span, narrowed};

/// From black to white, in the order in which they are tried on a picture of floats.
pub(crate) const USUAL_SPANS: [Span; 2] = [Span::UNIT, Span::BYTE];

pub(super) struct Picture {
    pub tensor: Arc<Tensor>,
    pub frame: Frame,
}

impl Picture {
    pub fn of(call: &Call<'_>) -> Result<Self, String> {
        let tensor = call.tensor("x")?;
        let layout = call.one_of("layout", &[Layout::Chw, Layout::Hwc].map(|layout| (layout.name(), layout)))?;
        Ok(Self { frame: Frame::of(tensor.shape(), layout.or(call.setting.media().layout))?, tensor })
    }

    pub fn is_empty(&self) -> bool {
        self.tensor.data().is_empty()
    }

    pub fn unchanged(self) -> Value {
        Value::Tensor(self.tensor)
    }

    /// Skips `paint` if it would change nothing, which keeps even the bits that an `f32` lacks.
    pub fn painted(self, changes: bool, paint: impl FnOnce(&mut Canvas)) -> Value {
        if !changes || self.is_empty() {
            return self.unchanged();
        }
        let (frame, dtype, mut planes) = (self.frame, self.tensor.dtype(), self.tensor.floats());
        if frame.is_interleaved() {
            planes = to_planes(&planes, frame.channels);
        }
        let mut canvas = Canvas { frame, dtype, bounds: bounds(dtype, &planes), planes };
        paint(&mut canvas);
        let Canvas { mut planes, bounds, .. } = canvas;
        // `from_floats` keeps integers within their type.
        if dtype.is_float() {
            bounds.clip(&mut planes);
        }
        let numbers = if frame.is_interleaved() { to_interleaved(&planes, frame.channels) } else { planes };
        Tensor::from_floats(dtype, self.tensor.shape().to_vec(), &numbers).into()
    }
}

/// What results are clipped to.
pub(super) fn bounds(dtype: Dtype, numbers: &[f32]) -> Span {
    match dtype {
        Dtype::Uint8 => Span::BYTE,
        _ if dtype.is_float() => Span::of(numbers).fitting(&USUAL_SPANS).unwrap_or(Span::ANY),
        _ => Span::ANY,
    }
}

/// Never empty.
pub(super) struct Canvas {
    pub frame: Frame,
    /// One channel after another.
    pub planes: Vec<f32>,
    pub bounds: Span,
    dtype: Dtype,
}

impl Canvas {
    /// The planes but for alpha.
    pub fn colours(&mut self) -> &mut [f32] {
        &mut self.planes[..self.frame.colours() * self.frame.area()]
    }

    /// In a picture of no usual span, such as a normalised one, it is the brightest that there is.
    pub fn white(&self) -> f32 {
        if self.dtype == Dtype::Uint8 {
            return Span::BYTE.high;
        }
        let span = Span::of(&self.planes);
        span.fitting(&USUAL_SPANS).unwrap_or(span).high
    }
}

/// The levels for what is uncovered or hidden: one for all channels, or one for each.
pub(super) struct Fill(Vec<f32>);

impl Fill {
    pub fn of(call: &Call<'_>, frame: Frame) -> Result<Self, String> {
        let Some(given @ Value::List(levels)) = call.given("fill") else {
            return Ok(Self(vec![narrowed(call.number("fill", Some(0.0))?)]));
        };
        let finite = |level: &Value| level.as_f64().filter(|level| level.is_finite()).map(narrowed);
        let levels = levels.iter().map(finite).collect::<Option<Vec<_>>>();
        levels.filter(|levels| levels.len() == frame.channels).map(Self).ok_or_else(|| {
            must_be("fill", &format!("a number, or a list of {} with one for each channel", frame.channels), given)
        })
    }

    pub fn level(&self, channel: usize, bounds: Span) -> f32 {
        self.0[channel.min(self.0.len() - 1)].clamp(bounds.low, bounds.high)
    }
}
