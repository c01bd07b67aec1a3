CREATE VIEW arrivals AS SELECT bidder, PROCTIME() AS arrived FROM plain_bid;

SELECT bidder, COUNT(*) AS bids, CAST(window_start AS TIMESTAMP_LTZ(3)) AS `start`, CAST(window_end AS TIMESTAMP_LTZ(3)) AS `end`
FROM TUMBLE(TABLE arrivals, DESCRIPTOR(arrived), INTERVAL '10' SECOND)
GROUP BY bidder, window_start, window_end;
