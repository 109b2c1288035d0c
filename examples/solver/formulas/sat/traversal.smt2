; Removing "../" once does not make a path safe.
(set-logic QF_SLIA)
(declare-const path String)
(declare-const cleaned String)
(assert (= cleaned (str.replace path "../" "")))
(assert (str.prefixof "../" cleaned))
(assert (< (str.len path) 8))
(check-sat)
