//! Prints the outline of the document on standard input.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    print!("{}", outline::of(&std::io::read_to_string(std::io::stdin())?)?);
    Ok(())
}
