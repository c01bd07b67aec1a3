SET 'table.exec.mini-batch.enabled' = 'true';
SET 'table.exec.deduplicate.mini-batch.compact-changes-enabled' = 'true';
SELECT auction, bidder, price, channel, url, `time`, extra
FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY bidder, auction ORDER BY ts DESC) AS place FROM bid)
WHERE place = 1;
