//! What the tool takes for true of the theories, checked by z3 and cvc5.

use std::io::Write;
use std::process::{Command, Stdio};

use morphgrid_engine::draws::Streams;

use crate::approximation::rules;
use crate::language::spelling::Escapes;
use crate::language::{Sort, Tree};
use crate::literals;
use crate::model::{Model, Validity};

/// Limited by counted work: z3 4.8.12 sometimes crashes when a timer interrupts it on strings.
const SOLVERS: [&[&str]; 2] =
    [&["z3", "-in", "rlimit=100000"], &["cvc5", "--lang=smt2", "--incremental", "--strings-exp", "--rlimit-per=20000"]];

/// Each solver's answer to each of the scripts.
fn answers(scripts: &[String]) -> [Vec<String>; 2] {
    // Once z3 has reached its limit, it refuses a `push`.
    let text = String::from_iter(scripts.iter().map(|it| format!("(set-logic ALL)\n{it}\n(check-sat)\n(reset)\n")));
    SOLVERS.map(|argv| {
        let mut command = Command::new(argv[0]);
        let mut solver = command.args(&argv[1..]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        solver.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
        let output = String::from_utf8(solver.wait_with_output().unwrap().stdout).unwrap();
        let answers = Vec::from_iter(output.lines().map(str::to_owned));
        assert!(answers.len() == scripts.len() && !output.contains("error"), "{}: {output}", argv[0]);
        answers
    })
}

#[test]
fn no_solver_refutes_a_change_of_predicate() {
    let mut claims = Vec::new();
    for sort in [Sort::Bool, Sort::Int, Sort::Real, Sort::String, Sort::BitVec(3), Sort::Float(8, 24)] {
        for (predicate, _, weaker, stronger) in rules::TABLE.iter().filter(|(_, suits, ..)| suits(&sort)) {
            let mut context = String::from_iter(["a", "b", "t", "p"].map(|it| format!("(declare-const {it} {sort})")));
            context += if sort.is_number() { "(assert (> p 0))" } else { "" };
            if *predicate == "str.in_re" {
                context = "(declare-const a String)(define-fun b () RegLan (re.range \"a\" \"c\"))".into();
                context += "(define-fun r () RegLan (re.* (str.to_re \"b\")))";
            }
            let atom = format!("({predicate} a b)");
            let pairs = weaker.iter().map(|it| (&*atom, *it)).chain(stronger.iter().map(|it| (*it, &*atom)));
            claims.extend(
                pairs.map(|(premise, conclusion)| format!("{context}(assert (not (=> {premise} {conclusion})))")),
            );
        }
    }
    let [z3, cvc5] = answers(&claims);
    let mut proven = 0;
    for (claim, answers) in claims.iter().zip(z3.iter().zip(&cvc5).map(|(a, b)| [a.as_str(), b])) {
        assert!(!answers.contains(&"sat"), "{claim}: {answers:?}");
        proven += usize::from(answers.contains(&"unsat"));
    }
    // Neither can prove a few of those on strings.
    assert!(proven * 10 >= claims.len() * 9, "{proven} of {}", claims.len());
}

/// Booleans, and other terms with the letter of their sort. I, R, S and V are random constants.
const OPERATIONS: &str = "(< I I I); (>= R R); (distinct I I I); (=> (> I I) (> I I) (> I I)); (is_int R); \
    I(div I I); I(mod I I); I(abs I); I(- I I I); I(* I I); I(to_int R); R(/ R R); R(to_real I); \
    V(bvadd V V); V(bvsub V V); V(bvmul V V); V(bvneg V); V(bvnot V); V(bvudiv V V); V(bvurem V V); V(bvsdiv V V); \
    V(bvsrem V V); V(bvsmod V V); V(bvshl V V); V(bvlshr V V); V(bvashr V V); V(bvnand V V); V(bvxnor V V); \
    V((_ rotate_left 5) V); V((_ rotate_right 1) V); V((_ extract 4 2) (concat V V)); V((_ int2bv 3) I); \
    V((_ extract 4 2) ((_ sign_extend 2) V)); I(bv2nat V); (bvslt V V); (bvuge V V); (bvsge V V); \
    S(str.++ S S); S(str.at S I); S(str.substr (str.++ S S S) I I); S(str.replace (str.++ S S) S S); \
    S(str.from_int I); I(str.indexof (str.++ S S) S I); I(str.to_int S); I(str.to_code S); I(str.len S); \
    (str.< S S); (str.<= S S); (str.contains (str.++ S S) S); (str.prefixof S S); (str.suffixof S S); \
    (str.in_re S (re.* (re.union (re.range \"0\" \"a\") (str.to_re S)))); \
    (str.in_re S (re.++ (re.opt (str.to_re S)) ((_ re.loop 1 2) re.allchar))); \
    (str.in_re S (re.inter (re.+ re.allchar) (re.comp (re.++ re.all (re.range \"A\" \"b\")))))";

#[test]
fn both_solvers_evaluate_terms_as_we_do() {
    let (mut draws, mut facts) = (Streams::of_sources(7).at(0), Vec::new());
    let sort_of = |letter| match letter {
        'I' => Some(Sort::Int),
        'R' => Some(Sort::Real),
        'S' => Some(Sort::String),
        'V' => Some(Sort::BitVec(3)),
        _ => None,
    };
    let truth = |term: &str| {
        let tree = Tree::read(format!("(assert {term})")).unwrap();
        Model::read("()", Escapes::Standard).unwrap().check(&Vec::from_iter(tree.roots()), Escapes::Standard)
    };
    for operation in OPERATIONS.split("; ") {
        let (sort, known) = (sort_of(operation.chars().next().unwrap()), facts.len());
        for _ in 0..12 {
            let mut term = String::new();
            for letter in operation.chars().skip(usize::from(sort.is_some())) {
                match sort_of(letter) {
                    Some(sort) => literals::any(&sort, &mut draws, &mut term),
                    None => term.push(letter),
                }
            }
            // A value is pinned down by the constant that it equals, or else by its order beside one.
            let mut claims = sort.iter().flat_map(|sort| {
                let mut other = String::new();
                literals::any(sort, &mut draws, &mut other);
                match sort {
                    Sort::BitVec(_) => Vec::from_iter((0..8).map(|it| format!("(= {term} (_ bv{it} 3))"))),
                    Sort::String => vec![format!("(str.< {term} {other})"), format!("(= (str.len {term}) 1)")],
                    _ => vec![format!("(< {term} {other})"), format!("(= {term} (- 1))"), format!("(= {term} 0)")],
                }
            });
            let claims = if sort.is_some() { claims.by_ref().collect() } else { vec![term.clone()] };
            let known = claims.iter().filter_map(|claim| match truth(claim) {
                Validity::Valid => Some(claim.clone()),
                Validity::Invalid(_) => Some(format!("(not {claim})")),
                Validity::Unknown => None,
            });
            let known = Vec::from_iter(known);
            facts.extend((!known.is_empty()).then(|| format!("(assert (and true {}))", known.join(" "))));
        }
        assert!(facts.len() >= known + 6, "{operation} is mostly unknown to us");
    }
    for answers in answers(&facts) {
        let disputed = Vec::from_iter(facts.iter().zip(&answers).filter(|(_, answer)| *answer == "unsat"));
        assert!(disputed.is_empty(), "{disputed:#?}");
        assert!(answers.iter().filter(|answer| *answer == "sat").count() * 10 >= facts.len() * 9);
    }
}
