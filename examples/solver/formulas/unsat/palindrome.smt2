; A word of four letters that reads the same backwards has two equal letters in its middle.
(set-logic QF_SLIA)
(declare-const word String)
(assert (= (str.len word) 4))
(assert (= (str.at word 0) (str.at word (- (str.len word) 1))))
(assert (= (str.at word 1) (str.at word (- (str.len word) 2))))
(assert (distinct (str.at word 1) (str.at word 2)))
(check-sat)
