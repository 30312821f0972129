-- sqlite3 shop.db < shop.sql
CREATE TABLE users (id INTEGER PRIMARY KEY, name TEXT NOT NULL, email TEXT);
CREATE TABLE orders (id INTEGER PRIMARY KEY, user_id INTEGER NOT NULL REFERENCES users, status TEXT NOT NULL);

INSERT INTO users VALUES (1, 'First customer', 'first@example.com'), (2, 'Second customer', NULL);
INSERT INTO orders VALUES (1, 1, 'shipped'), (2, 1, 'failed');
