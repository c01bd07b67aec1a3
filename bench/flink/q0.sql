SELECT auction, bidder, price, `time`, extra FROM plain_bid;
