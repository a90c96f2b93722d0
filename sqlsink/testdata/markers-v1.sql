CREATE TABLE flint_transactions (load_id VARCHAR(200) NOT NULL, part INTEGER NOT NULL, parts INTEGER NOT NULL, target TEXT NOT NULL, row_count BIGINT NOT NULL, fingerprint BIGINT NOT NULL, committed_at BIGINT NOT NULL, version INTEGER NOT NULL, PRIMARY KEY (load_id, part));
INSERT INTO flint_transactions VALUES ('stored', 0, 4, 'numbers', 2000, 1853732413100161813, 1798235705, 1);
INSERT INTO flint_transactions VALUES ('stored', 1, 4, 'numbers', 2000, 1441786402322796243, 1798235705, 1);
INSERT INTO flint_transactions VALUES ('stored', 2, 4, 'numbers', 2000, -65654090804476725, 1798235705, 1);
