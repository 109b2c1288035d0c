; A name cannot start with both of two letters.
(set-logic QF_SLIA)
(declare-const name String)
(declare-const rest String)
(assert (= (str.at name 0) "a"))
(assert (= name (str.++ "b" rest)))
(check-sat)
