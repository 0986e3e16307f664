SELECT id, customer, CASE WHEN customer > 150000 THEN customer / 2 ELSE customer END AS halved
FROM 'sales.parquet'
