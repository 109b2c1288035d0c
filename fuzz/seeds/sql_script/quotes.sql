\restrict k
SELECT DISTINCT t.a, count(*), $f$;$f$, E'\'', [x], 1e-3 /* /* */ */ FROM t WHERE a IS DISTINCT FROM b GROUP BY t.a HAVING min(b) ORDER BY 1; -- c
CREATE TRIGGER g AFTER DELETE ON t BEGIN SELECT 1; END;
