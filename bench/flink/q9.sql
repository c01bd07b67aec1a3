SELECT id, item, description, initial_bid, reserve, `time`, expires, seller, category, extra, auction, bidder, price, bid_time, bid_extra
FROM (
  SELECT a.id, a.item, a.description, a.initial_bid, a.reserve, a.`time`, a.expires, a.seller, a.category, a.extra,
    b.auction, b.bidder, b.price, b.`time` AS bid_time, b.extra AS bid_extra,
    ROW_NUMBER() OVER (PARTITION BY a.id ORDER BY b.price DESC, b.`time`) AS place
  FROM auction a JOIN bid b ON a.id = b.auction
  WHERE b.ts BETWEEN a.ts AND a.ts + INTERVAL '10' SECOND AND b.`time` <= a.expires
) WHERE place = 1;
