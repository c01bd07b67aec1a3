SELECT auction, bidder, price, `time`, extra, DATE_FORMAT(ts, 'yyyy-MM-dd') AS `day`, DATE_FORMAT(ts, 'HH:mm') AS `minute`
FROM plain_bid;
