SELECT b.auction, b.bidder, b.price, b.channel, b.url, b.`time` AS bid_time, b.extra AS bid_extra,
  a.item, a.description, a.initial_bid, a.reserve, a.`time`, a.expires, a.seller, a.category, a.extra
FROM bid b JOIN auction a ON b.auction = a.id
WHERE a.category = 10;
