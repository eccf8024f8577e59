-- The event types that Billbee has.

-- +goose Up
INSERT INTO event_types (name, display, description, module, example) VALUES
  ('order.created', 'Order created', 'An order was created.', '', '{"BillBeeOrderId":500123,"OrderNumber":"20417","TotalCost":48.90,"Currency":"EUR"}'),
  ('order.updated', 'Order updated', 'An order was updated.', '', '{"BillBeeOrderId":500123,"OrderNumber":"20417","TotalCost":48.90,"Currency":"EUR"}'),
  ('order.archived', 'Order archived', 'An order was archived.', '', '{"BillBeeOrderId":500123,"OrderNumber":"20417","TotalCost":48.90,"Currency":"EUR"}'),
  ('order.restored', 'Order restored', 'An order was restored.', '', '{"BillBeeOrderId":500123,"OrderNumber":"20417","TotalCost":48.90,"Currency":"EUR"}'),
  ('article.created', 'Article created', 'An article was created.', '', '{"Id":730045,"SKU":"TEE-250","Title":"Grüntee 250 g","Price":8.50}'),
  ('article.updated', 'Article updated', 'An article was updated.', '', '{"Id":730045,"SKU":"TEE-250","Title":"Grüntee 250 g","Price":8.50}'),
  ('article.archived', 'Article archived', 'An article was archived.', '', '{"Id":730045,"SKU":"TEE-250","Title":"Grüntee 250 g","Price":8.50}'),
  ('article.restored', 'Article restored', 'An article was restored.', '', '{"Id":730045,"SKU":"TEE-250","Title":"Grüntee 250 g","Price":8.50}'),
  ('customer.created', 'Customer created', 'A customer was created.', '', '{"Id":910227,"Number":1042,"Name":"Example GmbH","Email":"orders@example.com"}'),
  ('customer.updated', 'Customer updated', 'A customer was updated.', '', '{"Id":910227,"Number":1042,"Name":"Example GmbH","Email":"orders@example.com"}'),
  ('customer.archived', 'Customer archived', 'A customer was archived.', '', '{"Id":910227,"Number":1042,"Name":"Example GmbH","Email":"orders@example.com"}'),
  ('customer.restored', 'Customer restored', 'A customer was restored.', '', '{"Id":910227,"Number":1042,"Name":"Example GmbH","Email":"orders@example.com"}'),
  ('stockarticle.created', 'Stock article created', 'The stock of an article was created.', '', '{"ArticleId":730045,"SKU":"TEE-250","StockId":1,"StockCurrent":37}'),
  ('stockarticle.updated', 'Stock article updated', 'The stock of an article was updated.', '', '{"ArticleId":730045,"SKU":"TEE-250","StockId":1,"StockCurrent":37}'),
  ('stockarticle.archived', 'Stock article archived', 'The stock of an article was archived.', '', '{"ArticleId":730045,"SKU":"TEE-250","StockId":1,"StockCurrent":37}'),
  ('stockarticle.restored', 'Stock article restored', 'The stock of an article was restored.', '', '{"ArticleId":730045,"SKU":"TEE-250","StockId":1,"StockCurrent":37}');
