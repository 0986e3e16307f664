SELECT category, region, year(day) AS year, sum(quantity * price) AS revenue,
    CAST(sum(quantity) AS BIGINT) AS units, count(*) AS orders, max(price) AS dearest
FROM sales
JOIN products ON product = product_id
LEFT JOIN stores ON store = store_id
WHERE quantity > 2
GROUP BY category, region, year(day)
