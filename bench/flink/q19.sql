SELECT auction, place, bidder, price, channel, url, `time`, extra
FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY auction ORDER BY price DESC) AS place FROM plain_bid)
WHERE place <= 10;
