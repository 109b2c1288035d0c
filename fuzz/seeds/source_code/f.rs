fn f(a: &[i32], b: bool) -> i32 {
    let mut n = -1;
    while !b && n < 3 { n += a[0] * 2; }
    match n { 0 => 1, _ => n }
}
