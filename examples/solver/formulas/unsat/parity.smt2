; No sum of fours and sixes is odd.
(set-logic QF_LIA)
(declare-const fours Int)
(declare-const sixes Int)
(declare-const half Int)
(assert (and (<= 0 fours 20) (<= 0 sixes 20)))
(assert (= (+ (* 4 fours) (* 6 sixes)) (+ (* 2 half) 1)))
(check-sat)
