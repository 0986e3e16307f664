WITH changed AS (
    SELECT * FROM arrivals
    ANTI JOIN dimension ON id = customer AND town = city AND until IS NULL
)
SELECT key, customer, city, since,
    CASE WHEN id IS NULL THEN until ELSE DATE '2024-12-31' END AS until
FROM dimension LEFT JOIN changed ON customer = id AND until IS NULL
UNION ALL
SELECT (SELECT max(key) FROM dimension) + row_number() OVER (ORDER BY 1), id, town,
    DATE '2025-01-01', NULL
FROM changed
