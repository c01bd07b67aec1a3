SELECT auction, bidder, converted AS price, `time`, extra, count_c(extra) AS c_count,
  CASE WHEN h BETWEEN 8 AND 18 THEN 'dayTime' WHEN h <= 6 OR h >= 20 THEN 'nightTime' ELSE 'otherTime' END AS time_type
FROM (SELECT *, price * 908 / 1e3 AS converted, HOUR(ts) AS h FROM plain_bid)
WHERE converted > 1e6 AND converted < 5e7;
