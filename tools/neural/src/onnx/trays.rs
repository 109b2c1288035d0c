//! Reads the batches that `network/tray.rs` lays out, without a copy.

use std::collections::HashMap;
use std::fs::File;

use memmap2::Mmap;
use morphgrid_engine::value::Value;

/// Mapping one anew costs a tenth of a large batch's time on a GPU.
const MOST_MAPPED: usize = 256;

#[derive(Default)]
pub(super) struct Trays(HashMap<String, Mmap>);

impl Trays {
    /// The shape and the numbers of a tray of floats.
    pub(super) fn read(&mut self, tray: &Value) -> Result<(Vec<usize>, &[f32]), String> {
        let Some([Value::Str(path), _, Value::List(shape)]) = tray.as_list() else {
            return Err("the request names no tray".into());
        };
        let shape: Vec<_> = shape.iter().filter_map(Value::as_i64).map(|extent| extent as usize).collect();
        let bytes = size_of::<f32>() * shape.iter().product::<usize>();
        if self.0.len() >= MOST_MAPPED {
            self.0.clear();
        }
        if self.0.get(&**path).is_none_or(|mapped| mapped.len() < bytes) {
            // SAFETY: a tray never shrinks, and its thread leaves it alone until the reply has come.
            let mapped = File::open(&**path).and_then(|file| unsafe { Mmap::map(&file) });
            self.0.insert(path.to_string(), mapped.map_err(|error| format!("cannot read {path}: {error}"))?);
        }
        Ok((shape, bytemuck::cast_slice(self.0[&**path].get(..bytes).ok_or("a tray is cut short")?)))
    }
}
