//! A constant, a module, a loop, a match, an operator of one type only, and a macro.
#![deny(warnings)]

const OFFSET: i64 = 3;

mod rare {
    pub fn extra(x: i64) -> Option<i64> {
        if x == 7 { Some(x - 7) } else { None }
    }
}

fn f(x: i64) -> i64 {
    let mut counted = 0;
    while counted < x {
        counted += 1;
    }
    let text = String::new() + "a";
    match rare::extra(x) {
        Some(extra) if x > 100 => extra * 2,
        _ => counted + OFFSET + text.len() as i64 - vec![0; 1].len() as i64,
    }
}

fn main() {
    let x = std::io::read_to_string(std::io::stdin()).unwrap().trim().parse().unwrap();
    println!("{}", f(x));
}
