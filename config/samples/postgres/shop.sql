-- Run this in the database "shop", as its administrator. Choose a password of your own, here and
-- in postgres.yaml.
CREATE TABLE users (id bigint PRIMARY KEY, name text NOT NULL, email text);
INSERT INTO users VALUES (1, 'First customer', 'first@example.com'), (2, 'Second customer', NULL);

CREATE ROLE shop_reader LOGIN PASSWORD 'sample-reader-password';
GRANT SELECT ON users TO shop_reader;
