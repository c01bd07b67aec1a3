SELECT auction, price FROM plain_bid WHERE MOD(auction, 123) = 0;
