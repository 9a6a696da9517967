-- Inserts, an index, a join and grouping, all in memory.
CREATE TABLE orders(id INTEGER PRIMARY KEY, customer INTEGER, item TEXT, price REAL);
WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 1300000)
INSERT INTO orders SELECT n, n * 7919 % 50000, 'item ' || (n * 31 % 997), n % 1000 / 7.0 FROM numbers;
CREATE INDEX by_customer ON orders(customer);
SELECT item, count(*), avg(price) FROM orders GROUP BY item ORDER BY 3 DESC LIMIT 3;
SELECT count(*) FROM orders a JOIN orders b ON a.customer = b.customer
WHERE a.id < 100000 AND a.price > b.price;
