; Swapping two cells can change an array.
(set-logic QF_ALIA)
(declare-const cells (Array Int Int))
(declare-const i Int)
(declare-const j Int)
(assert (< 0 i j 4))
(assert (distinct cells (store (store cells i (select cells j)) j (select cells i))))
(check-sat)
