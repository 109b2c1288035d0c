CREATE TABLE customers (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    "home town" VARCHAR(20),
    is_member BOOLEAN
);
CREATE TABLE orders (
    id INTEGER PRIMARY KEY,
    customer INTEGER REFERENCES customers (id),
    total DECIMAL(8, 2),
    placed DATE,
    CHECK (total >= 0)
);
CREATE INDEX by_customer ON orders (customer);

INSERT INTO customers VALUES (1, 'corner shop', 'Oslo', TRUE), (2, 'Corner Shop', NULL, FALSE), (3, 'baker''s', 'Åre', NULL);
INSERT INTO orders VALUES
    (1, 1, 19.90, '2024-02-29'),
    (2, 1, 0, NULL),
    (3, 3, NULL, '2024-12-31'),
    (4, NULL, 250.05, '2025-01-01'); -- paid at the till
