SELECT * FROM (SELECT auction, bidder, price, `time`, side_value(MOD(auction, 10000)) AS `value` FROM plain_bid)
WHERE `value` IS NOT NULL;
