-- The application that the demo's jobs look after.
CREATE TABLE orders (
  placed_at timestamptz NOT NULL DEFAULT now(),
  product   text        NOT NULL,
  amount    numeric     NOT NULL
);
CREATE TABLE totals (product text PRIMARY KEY, orders bigint NOT NULL, amount numeric NOT NULL);
CREATE TABLE report (made_at timestamptz NOT NULL DEFAULT now(), figures jsonb NOT NULL);

CREATE PROCEDURE take_orders() LANGUAGE sql AS $$
  INSERT INTO orders (product, amount)
  SELECT (ARRAY['tea', 'coffee', 'cocoa'])[1 + n % 3], round(2 + 8 * random()::numeric, 2)
  FROM generate_series(1, 20) n
$$;

CREATE PROCEDURE refresh_totals() LANGUAGE sql AS $$
  INSERT INTO totals SELECT product, count(*), sum(amount) FROM orders GROUP BY product
  ON CONFLICT (product) DO UPDATE SET orders = excluded.orders, amount = excluded.amount
$$;

CALL take_orders();
