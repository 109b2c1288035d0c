//! Gives an input the shape and type that its network takes, where that leaves no doubt, or says how to mend it.

use std::sync::Arc;

use morphgrid_engine::campaign::Layout;
use morphgrid_engine::value::{Dtype, Tensor, Value};
use serde::{Deserialize, Serialize};

use super::options::Options;
use crate::onnx::graph::Input;
use crate::scores::{as_tensor, is_a_feature};

pub(super) struct Misfit {
    pub what: String,
    pub mend: String,
}

/// What the sources are like, which says how to read any input.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Reading {
    pub layout: Option<Layout>,
    /// If they are a table's rows: the features, in the order in which the network takes them.
    columns: Vec<String>,
    /// Whether a torch module gets a list of integers as they are, such as tokens, or else as floats.
    pub keeps_integers: bool,
}

impl Reading {
    pub(super) fn of(source: Option<&Value>, layout: Option<Layout>, has_labels: bool) -> Self {
        let is_feature = |name: &&str| is_a_feature(name, has_labels);
        let columns = match source {
            Some(Value::Dict(cells)) => {
                let features = cells.iter().filter_map(|(name, cell)| Some((name.as_str().filter(is_feature)?, cell)));
                features
                    .map(|(name, cell)| cell.as_f64().map(|_| name.into()))
                    .collect::<Option<_>>()
                    .unwrap_or_default()
            }
            _ => Vec::new(),
        };
        let keeps_integers =
            source.and_then(as_tensor).is_some_and(|it| matches!(it.dtype(), Dtype::Int32 | Dtype::Int64));
        Self { layout, columns, keeps_integers }
    }

    /// A row's features, by their names.
    fn features(&self, row: &Value) -> Option<Value> {
        self.columns.first()?;
        self.columns.iter().map(|name| row.field(name).cloned()).collect()
    }

    fn for_torch(&self, input: &Value) -> Value {
        match input {
            Value::Tensor(picture) if self.layout == Some(Layout::Hwc) && picture.shape().len() == 3 => {
                turned(picture, Layout::Hwc).into()
            }
            Value::List(_) => {
                let integers = self.keeps_integers.then(|| numbers(input, Dtype::Int64)).flatten();
                integers.or_else(|| numbers(input, Dtype::Float32)).map_or_else(|| input.clone(), Value::Tensor)
            }
            // In one order, so that any two of the same names can share a batch.
            Value::Dict(named) => {
                let mut named = named.to_vec();
                named.sort_by(|a, b| a.0.order(&b.0));
                Value::Dict(named.into())
            }
            other => other.clone(),
        }
    }
}

/// A tensor, a dict of tensors, or for torch anything else.
pub(super) fn fit(input: &Value, options: &Options, reading: &Reading) -> Result<Value, Misfit> {
    let (inputs, layout) = (options.onnx.as_ref().map(|(_, inputs)| &inputs[..]), reading.layout);
    let features = reading.features(input).filter(|_| inputs.is_none_or(|inputs| inputs.len() == 1));
    let input = features.as_ref().unwrap_or(input);
    let fitted = match inputs {
        None => reading.for_torch(input),
        Some([only]) => fit_one(input.field(&only.name).unwrap_or(input), only, layout)?,
        Some(several) => {
            let named = several.iter().map(|wanted| {
                let given = input.field(&wanted.name).ok_or_else(|| Misfit {
                    what: format!("it has no `{}`", wanted.name),
                    mend: format!(
                        "make each input a dict of {}",
                        Vec::from_iter(several.iter().map(|it| &*it.name)).join(", ")
                    ),
                })?;
                Ok((wanted.name.as_str(), fit_one(given, wanted, layout)?))
            });
            Value::record(named.collect::<Result<Vec<_>, _>>()?)
        }
    };
    match as_tensor(&fitted).map(Tensor::shape) {
        Some(shape) if options.scaling.run_length(shape).is_none() => Err(Misfit {
            what: format!("it has shape {shape:?}, whose channels are not as many as the numbers of `mean` and `std`"),
            mend: "give one number for all channels, or one for each".into(),
        }),
        _ => Ok(fitted),
    }
}

/// Lists as a tensor.
fn numbers(value: &Value, dtype: Dtype) -> Option<Arc<Tensor>> {
    match value {
        Value::Tensor(tensor) => Some(tensor.clone()),
        _ => Tensor::from_nested(dtype, value).ok().map(Arc::new),
    }
}

fn fit_one(given: &Value, wanted: &Input, layout: Option<Layout>) -> Result<Value, Misfit> {
    let takes = wanted.dtype.name();
    let mut tensor = numbers(given, wanted.dtype).ok_or_else(|| Misfit {
        what: format!("it is {}, and the model takes a tensor of {takes}", given.preview(60)),
        mend: "give arrays in a .npy file, pictures, WAV files or lists of numbers; text needs a `torch` target".into(),
    })?;
    let is_too_wide = tensor.dtype() != wanted.dtype && wanted.dtype.width() < 4 && tensor.dtype() != Dtype::Bool;
    if !wanted.dtype.is_float() && (tensor.dtype().is_float() || is_too_wide) {
        return Err(Misfit {
            what: format!("it is {}, and the model takes {takes}", tensor.dtype().name()),
            mend: format!("save the sources as {takes}"),
        });
    }
    let is_as_wanted =
        |shape: &&Vec<_>| layout.is_none() && shape.iter().copied().eq(tensor.shape().iter().map(|&it| Some(it)));
    let Some(shape) = wanted.shape.as_ref().filter(|shape| !is_as_wanted(shape)) else {
        return Ok(Value::Tensor(tensor));
    };
    let models =
        <[_; 3]>::try_from(&shape[..]).ok().and_then(|it| Layout::of_shape(it.map(|it| it.unwrap_or(usize::MAX))));
    if let Some(own) = layout.filter(|&own| tensor.shape().len() == 3 && models.is_some_and(|models| models != own)) {
        tensor = Arc::new(turned(&tensor, own));
    }
    match reshaped(tensor.shape(), shape) {
        Some(same) if same == tensor.shape() => Ok(Value::Tensor(tensor)),
        Some(other) => Ok(Tensor::new(tensor.dtype(), other, tensor.data().into()).expect("as many elements").into()),
        None => Err(wrong_shape(as_tensor(given).unwrap_or(&tensor), shape, models)),
    }
}

/// Axes of 1 may come and go, and a flat model takes any shape of its size.
fn reshaped(own: &[usize], wanted: &[Option<usize>]) -> Option<Vec<usize>> {
    let agrees = |(own, wanted): (&usize, &Option<usize>)| wanted.is_none_or(|wanted| wanted == *own);
    if own.len() == wanted.len() && own.iter().zip(wanted).all(agrees) {
        return Some(own.into());
    }
    if wanted == [Some(own.iter().product())] {
        return Some(vec![own.iter().product()]);
    }
    let mut long = own.iter().filter(|&&extent| extent != 1);
    let next =
        |wanted| if wanted == &Some(1) { Some(1) } else { long.next().filter(|&own| agrees((own, wanted))).copied() };
    wanted.iter().map(next).collect::<Option<_>>().filter(|_| long.next().is_none())
}

fn wrong_shape(given: &Tensor, wanted: &[Option<usize>], models: Option<Layout>) -> Misfit {
    let shown: Vec<_> = wanted.iter().map(|extent| extent.map_or("any".into(), |it| it.to_string())).collect();
    let what = format!("it has shape {:?}, and the model takes [{}]", given.shape(), shown.join(", "));
    let other = if models == Some(Layout::Hwc) { Layout::Chw } else { Layout::Hwc };
    let mend = match (given.shape(), wanted) {
        ([_, _, _], _) if reshaped(turned(given, other).shape(), wanted).is_some() => {
            let end = if other == Layout::Hwc { "last" } else { "first" };
            format!(r#"its channels come {end}: add layout = "{}" to [sources], and they are moved"#, other.name())
        }
        ([_], [.., Some(length)])
            if given.dtype().is_float() && wanted.iter().all(|it| [Some(1), Some(*length)].contains(it)) =>
        {
            format!("give it {length} numbers; for sound, `audio.fit(x, {length})` does that")
        }
        _ => "save the sources in that shape, with the cases along the first axis of a .npy file".into(),
    };
    Misfit { what, mend }
}

/// A tensor of three axes in the layout other than `own`.
pub(super) fn turned(picture: &Tensor, own: Layout) -> Tensor {
    let (&[first, middle, last], width) = (picture.shape(), picture.dtype().width()) else { return picture.clone() };
    // Either way it is one matrix that is transposed.
    let (shape, rows) =
        if own == Layout::Chw { ([middle, last, first], first) } else { ([last, first, middle], first * middle) };
    let (columns, mut data) = (picture.size() / rows.max(1), vec![0; picture.data().len()]);
    for (row, line) in picture.data().chunks((columns * width).max(1)).enumerate() {
        match width {
            1 => data[row..].iter_mut().step_by(rows).zip(line).for_each(|(to, from)| *to = *from),
            _ => data[row * width..]
                .chunks_mut(rows * width)
                .zip(line.chunks(width))
                .for_each(|(to, from)| to[..width].copy_from_slice(from)),
        }
    }
    Tensor::new(picture.dtype(), shape.into(), data).expect("as many elements")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_axes_of_one_come_and_go() {
        let (grey, any) = ([Some(1), Some(28), Some(28)], [Some(1), None]);
        assert_eq!(reshaped(&[28, 28], &grey), Some(vec![1, 28, 28]));
        assert_eq!(reshaped(&[28, 28, 1], &grey), Some(vec![1, 28, 28]));
        assert_eq!(reshaped(&[1, 28, 28], &[Some(784)]), Some(vec![784]));
        assert_eq!(reshaped(&[16_000], &any), Some(vec![1, 16_000]));
        assert_eq!(
            [reshaped(&[784], &grey), reshaped(&[28, 28, 3], &grey), reshaped(&[14, 56], &grey)],
            [None, None, None]
        );
    }

    #[test]
    fn turning_moves_the_channels_and_keeps_each_pixel() {
        for dtype in [Dtype::Uint8, Dtype::Float32] {
            let last = Tensor::from_floats(dtype, vec![1, 2, 3], &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
            let first = turned(&last, Layout::Hwc);
            assert_eq!((first.shape(), first.floats()), (&[3, 1, 2][..], vec![1.0, 4.0, 2.0, 5.0, 3.0, 6.0]));
            assert_eq!(turned(&first, Layout::Chw), last);
        }
    }
}
