SET 'table.exec.mini-batch.enabled' = 'true';
SELECT category, AVG(price) AS price FROM (
  SELECT a.category, MAX(b.price) AS price
  FROM auction a JOIN bid b ON a.id = b.auction
  WHERE b.ts BETWEEN a.ts AND a.ts + INTERVAL '10' SECOND AND b.`time` <= a.expires
  GROUP BY a.id, a.category
) GROUP BY category;
