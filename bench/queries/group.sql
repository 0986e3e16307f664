SELECT day, product, count(*) AS orders, sum(quantity)::DOUBLE AS units, max(price) AS dearest
FROM 'sales.parquet'
GROUP BY ALL
