; A line of a settings file splits at its first "=".
(set-logic QF_SLIA)
(declare-const line String)
(declare-const key String)
(declare-const value String)
(assert (= line (str.++ key "=" value)))
(assert (= (str.indexof line "=" 0) 2))
(assert (not (= value "")))
(check-sat)
