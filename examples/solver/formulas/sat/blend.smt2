; Two brines can be mixed to a litre of between 4% and 5%.
(set-logic QF_LRA)
(declare-const weak Real)
(declare-const strong Real)
(define-fun salt () Real (+ (* 0.02 weak) (* 0.1 strong)))
(assert (and (> weak 0) (> strong 0) (= (+ weak strong) 1)))
(assert (not (or (< salt 0.04) (> salt 0.05))))
(check-sat)
