; The usual midpoint of two bytes can lie below both.
(set-logic QF_BV)
(declare-const low (_ BitVec 8))
(declare-const high (_ BitVec 8))
(assert (bvule low high))
(assert (let ((middle (bvlshr (bvadd low high) #x01))) (bvult middle low)))
(check-sat)
