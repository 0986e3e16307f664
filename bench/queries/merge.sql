SELECT sales.*, name, segment
FROM 'sales.parquet' AS sales LEFT JOIN 'customers.parquet' USING (customer)
