use crate::edit::{Edit, applied};
use crate::sites::{Role, Sites};

fn parts(body: &str, role: Role) -> Vec<String> {
    let text = format!("#define twice(x) x + x\nint f(int a, int *p) {{ {body} }}");
    Sites::of(&text).parts.iter().filter(|part| part.role == role).map(|part| text[part.span.clone()].into()).collect()
}

#[test]
fn edits_nest_and_keep_every_line_in_its_place() {
    let source = "a = b\n+ c; d;\n";
    let edits = [Edit::new(&(4..5), "(@ * 1)"), Edit::new(&(0..10), "{ @ }"), Edit::new(&(11..13), ";")];
    assert_eq!(applied(source, &edits), "{ a = (b * 1)\n+ c; } ;\n");
    let hidden = [Edit::new(&(4..5), "morphgrid_one"), Edit::new(&(0..10), "morphgrid_zero;")];
    assert_eq!(applied(source, &hidden), "int morphgrid_zero = 0;\n#line 1\nmorphgrid_zero;\n d;\n");
}

#[test]
fn an_operand_is_a_site_only_where_its_operator_tells_its_type() {
    assert_eq!(parts("return (a % 3) + p[a << 1] - (p == 0);", Role::Integer), ["a", "3", "a", "1", "p == 0"]);
    assert_eq!(parts("return a * 1.5;", Role::Factor), ["a", "1.5"]);
    assert_eq!(parts("p = 0; return 0x10 + 2u + 1e3 + 1.0;", Role::Constant), ["0x10", "2u"]);
}

#[test]
fn constants_macros_and_casts_are_left_alone() {
    for body in [
        "static int s = 1 << 2; int v[2 | 1];",
        "switch (a) { case 1 << 2: ; }",
        "return sizeof(a & a);",
        "return twice(a) & a;",
        "return LIMIT & a;",
        "assert(a & a);",
        "return (word) & a;",
    ] {
        assert_eq!(parts(body, Role::Integer), [""; 0], "{body}");
    }
}
