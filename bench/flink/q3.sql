SELECT p.name, p.city, p.state, a.id
FROM person p JOIN auction a ON p.id = a.seller
WHERE p.state IN ('OR', 'ID', 'CA') AND a.category = 10;
