(set-logic QF_SLIA)(define-fun f ((x Int)) Int (* x (- x 2)))
(assert (! (= (f 3) (str.to.int "\x33")) :named p))(assert (and p (= ((_ extract 3 0) #xa5) (bvadd #b0100 (_ bv1 4)))))
(assert (str.in.re "ab" (re.++ (re.* (re.range "a" "c")) ((_ re.loop 0 2) re.allchar))))
