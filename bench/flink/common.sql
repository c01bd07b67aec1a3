-- What comes before each query. A query's own settings replace these.
SET 'parallelism.default' = '2';
SET 'pipeline.object-reuse' = 'true';
SET 'state.backend.type' = 'hashmap';
SET 'execution.checkpointing.interval' = '10 s';
SET 'execution.checkpointing.dir' = 'file://${TEMP}/checkpoints';
SET 'restart-strategy.type' = 'none';
SET 'table.local-time-zone' = 'UTC';
SET 'table.exec.mini-batch.allow-latency' = '2 s';
SET 'table.exec.mini-batch.size' = '50000';

CREATE TABLE events (
  kind STRING, id BIGINT, `time` BIGINT, extra STRING,
  name STRING, email STRING, city STRING, state STRING,
  item STRING, description STRING, initial_bid BIGINT, reserve BIGINT, expires BIGINT, seller BIGINT, category BIGINT,
  auction BIGINT, bidder BIGINT, price BIGINT, channel STRING, url STRING
) WITH ('connector' = 'filesystem', 'format' = 'json', 'path' = '${EVENTS}');

-- A query that needs no watermark reads this view, and does not pay for one.
CREATE VIEW plain_bid AS SELECT *, TO_TIMESTAMP_LTZ(`time`, 3) AS ts FROM events WHERE kind = 'bid';

-- The watermark is as far behind as Gale's is by default. Views of this table share one scan of the file.
CREATE TABLE timed (ts AS TO_TIMESTAMP_LTZ(`time`, 3), WATERMARK FOR ts AS ts - INTERVAL '10' SECOND) LIKE events;
CREATE VIEW person AS SELECT * FROM timed WHERE kind = 'person';
CREATE VIEW auction AS SELECT * FROM timed WHERE kind = 'auction';
CREATE VIEW bid AS SELECT * FROM timed WHERE kind = 'bid';
