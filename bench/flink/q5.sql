CREATE VIEW counts AS
SELECT auction, window_start, window_end, COUNT(*) AS bids
FROM HOP(TABLE bid, DESCRIPTOR(ts), INTERVAL '2' SECOND, INTERVAL '10' SECOND)
GROUP BY auction, window_start, window_end;

SELECT c.auction, c.bids
FROM counts c JOIN (SELECT window_start, window_end, MAX(bids) AS bids FROM counts GROUP BY window_start, window_end) most
ON c.window_start = most.window_start AND c.window_end = most.window_end AND c.bids = most.bids;
