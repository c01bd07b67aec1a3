CREATE VIEW windowed AS SELECT * FROM TUMBLE(TABLE bid, DESCRIPTOR(ts), INTERVAL '10' SECOND);

SELECT b.auction, b.bidder, b.price, b.`time`, b.extra
FROM windowed b JOIN (SELECT window_start, window_end, MAX(price) AS price FROM windowed GROUP BY window_start, window_end) highest
ON b.window_start = highest.window_start AND b.window_end = highest.window_end AND b.price = highest.price;
