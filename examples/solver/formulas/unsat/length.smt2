; A word with a suffix is no shorter than the suffix.
(set-logic QF_SLIA)
(declare-const word String)
(declare-const ending String)
(assert (str.suffixof ending word))
(assert (not (= (str.len ending) 0)))
(assert (= (str.len word) 0))
(check-sat)
