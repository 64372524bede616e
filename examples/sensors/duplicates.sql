-- The rows that silver has gained since version :good, and whose events it had then.
CREATE TEMPORARY VIEW duplicates AS
SELECT *
FROM (SELECT * FROM silver EXCEPT ALL SELECT * FROM silver VERSION AS OF :good)
WHERE event_id IN (SELECT event_id FROM silver VERSION AS OF :good);
