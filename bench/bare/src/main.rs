//! `morphgrid-bare MODEL BATCH SECONDS [LIBRARY [cuda]]` prints how many inputs a second one thread gets through.

use std::path::Path;
use std::time::Instant;

/// The same as the product's.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [model, batch, seconds, engine @ ..] = &arguments[..] else {
        return Err("give MODEL BATCH SECONDS [LIBRARY [cuda]]".into());
    };
    let (batch, seconds): (usize, f64) = (batch.parse()?, seconds.parse()?);
    let mut run =
        morphgrid_neural::bare_inference(Path::new(model), engine.first().map(Path::new), batch, engine.len() > 1)?;
    (0..2).try_for_each(|_warm_up| run())?;
    let (began, mut inputs) = (Instant::now(), 0);
    while began.elapsed().as_secs_f64() < seconds {
        run()?;
        inputs += batch;
    }
    println!("{}", inputs as f64 / began.elapsed().as_secs_f64());
    Ok(())
}
