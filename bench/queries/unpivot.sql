UNPIVOT (SELECT id, day, quantity::DOUBLE AS quantity, price FROM 'sales.parquet')
ON quantity, price INTO NAME measure VALUE value
