SELECT id, day, customer, trim(product) AS product, upper(region) AS region, quantity, price,
    quantity * price AS amount
FROM read_csv('sales.csv', header = true, auto_detect = false, columns = {
    id: 'BIGINT', day: 'DATE', customer: 'BIGINT', product: 'VARCHAR', region: 'VARCHAR',
    quantity: 'BIGINT', price: 'DOUBLE'})
WHERE quantity > 0
