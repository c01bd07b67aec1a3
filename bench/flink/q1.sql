-- Floating point is faster than DECIMAL.
SELECT auction, bidder, price * 908 / 1e3 AS price, `time`, extra FROM plain_bid;
