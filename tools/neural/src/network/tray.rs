//! A file through which one thread hands large batches to the network's process.
//!
//! A pipe takes one request at a time and copies it several times, which is slower than a GPU. Each thread fills its
//! own tray while the process works on another's.

use std::io;
use std::os::unix::fs::FileExt;
use std::sync::OnceLock;

use morphgrid_engine::value::{Dtype, Tensor, Value};
use tempfile::NamedTempFile;

use super::Scaling;

/// A smaller batch goes through the pipe in one turn.
pub(super) const LEAST_BYTES: usize = 256 << 10;

#[derive(Default)]
pub(super) struct Tray(OnceLock<NamedTempFile>);

impl Clone for Tray {
    /// The clone may serve another thread, so it gets a file of its own.
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Tray {
    /// Lays out `rows` of one form as a batch of `size`, as floats if there is a `scaling` to apply here. Gives the
    /// path, the type and the shape.
    pub(super) fn fill(&self, rows: &[&Tensor], size: usize, scaling: Option<&Scaling>) -> io::Result<Value> {
        let file = match self.0.get() {
            Some(file) => file,
            None => NamedTempFile::new().map(|made| self.0.get_or_init(|| made))?,
        };
        for position in 0..size {
            let row = rows[position.min(rows.len() - 1)];
            let scaled = scaling.map(|scaling| scaling.apply(row, row.shape()));
            let bytes = scaled.as_deref().map_or(row.data(), bytemuck::cast_slice);
            file.as_file().write_all_at(bytes, (position * bytes.len()) as u64)?;
        }
        let dtype = scaling.map_or(rows[0].dtype(), |_| Dtype::Float32);
        let shape = [size].into_iter().chain(rows[0].shape().iter().copied()).map(|extent| Value::Int(extent as i64));
        Ok(Value::from_iter([(*file.path().to_string_lossy()).into(), dtype.name().into(), shape.collect()]))
    }
}
