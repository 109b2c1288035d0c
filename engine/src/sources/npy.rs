//! numpy's `.npy` format, for arrays of numbers.

use crate::value::{Dtype, Tensor};

pub(super) fn read(bytes: &[u8]) -> Result<Tensor, String> {
    let (header, data) = split(bytes).ok_or("it is not a .npy file, or its header is cut short")?;
    let descr = field(&header, "descr", '\'', '\'').unwrap_or_default();
    let dtype = descr.get(1..).and_then(Dtype::from_npy).ok_or("its elements are not plain numbers or booleans")?;
    let extents = field(&header, "shape", '(', ')').ok_or("its header has no shape")?.split(',').map(str::trim);
    let shape = extents.filter(|extent| !extent.is_empty()).map(str::parse).collect::<Result<_, _>>();

    let mut data = data.to_vec();
    if descr.starts_with('>') {
        data.chunks_exact_mut(dtype.width()).for_each(<[u8]>::reverse);
    }
    let tensor = Tensor::new(dtype, shape.map_err(|_| "its header has a malformed shape")?, data)?;
    if tensor.data().is_empty() {
        return Err("its array has no elements".into());
    }
    if header.replace(' ', "").contains("'fortran_order':True") { to_row_major(&tensor) } else { Ok(tensor) }
}

/// What comes before the elements in a file of this type and shape.
pub fn header(dtype: Dtype, shape: &[usize]) -> Vec<u8> {
    let extents: String = shape.iter().map(|extent| format!("{extent},")).collect();
    let fields = format!("{{'descr': '<{}', 'fortran_order': False, 'shape': ({extents})}}", dtype.npy_code());
    // The elements begin at a multiple of 64 bytes, after 10 of preamble and a line end.
    let padded = format!("{fields:0$}\n", (fields.len() + 11).next_multiple_of(64) - 11);
    [b"\x93NUMPY\x01\x00", &(padded.len() as u16).to_le_bytes()[..], padded.as_bytes()].concat()
}

fn split(bytes: &[u8]) -> Option<(String, &[u8])> {
    let (length, rest) = match bytes.strip_prefix(b"\x93NUMPY")? {
        [1, _, a, b, rest @ ..] => (u16::from_le_bytes([*a, *b]).into(), rest),
        [2 | 3, _, a, b, c, d, rest @ ..] => (u32::from_le_bytes([*a, *b, *c, *d]), rest),
        _ => return None,
    };
    let (header, data) = rest.split_at_checked(length as usize)?;
    Some((String::from_utf8_lossy(header).into_owned(), data))
}

/// The text between `open` and `close` that is the value of `key` in the header's dict.
fn field<'a>(header: &'a str, key: &str, open: char, close: char) -> Option<&'a str> {
    let (_, after) = header.split_once(&format!("'{key}':"))?;
    Some(after.trim_start().strip_prefix(open)?.split_once(close)?.0)
}

fn to_row_major(stored: &Tensor) -> Result<Tensor, String> {
    let (shape, width) = (stored.shape(), stored.dtype().width());
    let mut data = Vec::with_capacity(stored.data().len());
    for flat in 0..stored.data().len() / width {
        // Peels the last index off first, which in column-major order is the most significant.
        let (_, position) = shape
            .iter()
            .rev()
            .fold((flat, 0), |(rest, position), extent| (rest / extent, position * extent + rest % extent));
        data.extend_from_slice(&stored.data()[position * width..][..width]);
    }
    Tensor::new(stored.dtype(), shape.to_vec(), data)
}
