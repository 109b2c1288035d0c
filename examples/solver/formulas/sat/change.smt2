; Twelve coins of three kinds make 87 cents.
(set-logic QF_LIA)
(declare-const twos Int)
(declare-const fives Int)
(declare-const twenties Int)
(assert (and (>= twos 0) (>= fives 0) (>= twenties 0)))
(assert (= (+ twos fives twenties) 12))
(assert (= (+ (* 2 twos) (* 5 fives) (* 20 twenties)) 87))
(check-sat)
