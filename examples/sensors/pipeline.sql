-- Sensor events, from JSON files to hourly figures. `silt run` finds the order by itself.

-- Bronze keeps each event as it came, and the file that brought it.
CREATE OR REFRESH STREAMING TABLE bronze AS
SELECT *, _metadata.file_name AS file
FROM STREAM read_files('landing', format => 'json');

-- Silver has types, and only readings that can be true.
CREATE OR REFRESH STREAMING TABLE silver (
  CONSTRAINT plausible EXPECT (celsius BETWEEN -60 AND 60) ON VIOLATION DROP ROW
) AS
SELECT event_id, sensor, timestamp_seconds(seconds) AS time,
       CAST(celsius AS DECIMAL(5, 1)) AS celsius, file
FROM STREAM bronze;

-- Gold follows whatever happens to silver, deletes included.
CREATE OR REFRESH MATERIALIZED VIEW gold AS
SELECT sensor, date_trunc('hour', time) AS hour, count(*) AS readings, avg(celsius) AS mean_celsius
FROM silver
GROUP BY sensor, date_trunc('hour', time);
