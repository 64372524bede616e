SET silt.userName = author;
SET silt.mounts = dbfs:/landing=landing, dbfs:/outside=warehouse/outside;

CREATE TABLE plain (id INT NOT NULL, day DATE, price DECIMAL(9, 2), point STRUCT<tags: ARRAY<STRING>>)
PARTITIONED BY (day) TBLPROPERTIES (delta.enableChangeDataFeed = true);
INSERT INTO plain VALUES (1, '2024-01-31', 1.5, struct(array('a', NULL))), (2, NULL, NULL, NULL);
UPDATE plain SET price = 2.5 WHERE id = 2;
CHECKPOINT plain;

CREATE TABLE modern (id BIGINT GENERATED ALWAYS AS IDENTITY, k INT, n INT, old VARIANT) CLUSTER BY (k)
TBLPROPERTIES (delta.enableDeletionVectors = true, delta.columnMapping.mode = 'name',
               delta.enableRowTracking = true, delta.checkpointPolicy = 'v2',
               delta.enableInCommitTimestamps = true, delta.enableTypeWidening = true);
INSERT INTO modern (n, old) SELECT id, parse_json('{"a": ' || id || '}') FROM range(3);
DELETE FROM modern WHERE n = 1;
ALTER TABLE modern RENAME COLUMN old TO new;
ALTER TABLE modern ALTER COLUMN n TYPE BIGINT;
CHECKPOINT modern;

-- Each kind of catalog entry.
CREATE DATABASE shop COMMENT 'the shop';
CREATE TABLE shop.first_name AS SELECT 7 AS n;
ALTER TABLE shop.first_name RENAME TO shop.renamed;
CREATE TABLE external LOCATION 'dbfs:/outside/external' AS SELECT 8 AS n;
CREATE TABLE files USING parquet AS SELECT 9 AS n;
CREATE VIEW priced (code) AS SELECT id FROM plain WHERE price > 2;
CREATE FUNCTION twice(n INT) RETURNS INT RETURN 2 * n;
CREATE TABLE delta.`warehouse/dropped` AS SELECT 10 AS n;
DROP TABLE dropped;

-- Each kind of stream state.
CREATE TABLE events AS SELECT id, id % 2 AS key, timestamp_seconds(25 * id) AS time FROM range(4);
CREATE STREAMING TABLE copied AS SELECT id FROM STREAM events;
CREATE STREAMING TABLE minutes AS SELECT unix_seconds(window.start) AS start, count(*) AS n
FROM STREAM events WATERMARK time DELAY OF INTERVAL 1 SECOND GROUP BY window(time, '1 minute');
CREATE STREAMING TABLE keys AS SELECT DISTINCT key FROM STREAM events;
CREATE MATERIALIZED VIEW totals AS SELECT key, sum(id) AS total FROM events GROUP BY key;
CREATE STREAMING TABLE latest;
APPLY CHANGES INTO latest FROM STREAM events KEYS (key) SEQUENCE BY id STORED AS SCD TYPE 2;
CREATE STREAMING TABLE landed AS SELECT id, word FROM STREAM read_files('landing');
CREATE TABLE loaded (id BIGINT, word STRING);
COPY INTO loaded FROM 'dbfs:/landing' FILEFORMAT = JSON;
