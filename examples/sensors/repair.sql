-- Deletes what duplicates.sql has found. The first copy of each event came in another file.
MERGE INTO silver USING duplicates
ON silver.event_id = duplicates.event_id AND silver.file = duplicates.file
WHEN MATCHED THEN DELETE;
