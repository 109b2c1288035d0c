; What comes before the first "/" holds no "/" at its start.
(set-logic QF_SLIA)
(declare-const path String)
(declare-const end Int)
(assert (= end (str.indexof path "/" 0)))
(assert (> end 0))
(assert (= (str.at (str.substr path 0 end) 0) "/"))
(check-sat)
