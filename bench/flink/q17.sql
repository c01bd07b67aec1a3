SET 'table.exec.mini-batch.enabled' = 'true';
-- Grouping by the day's number formats a date for each row of the result, and not for each bid.
SELECT auction, DATE_FORMAT(TO_TIMESTAMP_LTZ(days * 86400000, 3), 'yyyy-MM-dd') AS `day`,
  COUNT(*) AS bids,
  COUNT(*) FILTER (WHERE price < 10000) AS low_bids,
  COUNT(*) FILTER (WHERE price >= 10000 AND price < 1000000) AS middle_bids,
  COUNT(*) FILTER (WHERE price >= 1000000) AS high_bids,
  MIN(price) AS `min`, MAX(price) AS `max`, AVG(price) AS `avg`, SUM(price) AS `sum`
FROM (SELECT *, `time` / 86400000 AS days FROM plain_bid) GROUP BY auction, days;
