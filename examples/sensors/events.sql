-- Makes up the events from :first to before :end. Each id gives the same event every time.
SELECT id AS event_id,
       'sensor-' || id % 3 AS sensor,
       1735689600 + id * 4 AS seconds,
       CASE WHEN id % 100 = 7 THEN 999.9 ELSE 15 + id % 3 * 3 + id * 37 % 41 * 0.1 END AS celsius
FROM range(CAST(:first AS BIGINT), CAST(:end AS BIGINT));
