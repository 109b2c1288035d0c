; Clearing the lowest bit that is set makes a byte smaller.
(set-logic QF_BV)
(declare-const byte (_ BitVec 8))
(assert (distinct byte #x00))
(assert (bvuge (bvand byte (bvsub byte #x01)) byte))
(check-sat)
