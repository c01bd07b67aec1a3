CREATE VIEW no_bids AS SELECT COALESCE(seller, id) AS who, name, seller, ts FROM timed WHERE kind <> 'bid';

SELECT who AS id, MAX(name) AS name, CAST(window_start AS TIMESTAMP_LTZ(3)) AS `start`
FROM TUMBLE(TABLE no_bids, DESCRIPTOR(ts), INTERVAL '10' SECOND)
GROUP BY who, window_start, window_end
HAVING MAX(name) IS NOT NULL AND COUNT(seller) > 0;
