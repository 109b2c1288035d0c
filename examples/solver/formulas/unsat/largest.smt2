; There is no largest integer.
(set-logic LIA)
(declare-const largest Int)
(assert (forall ((other Int)) (<= other largest)))
(check-sat)
