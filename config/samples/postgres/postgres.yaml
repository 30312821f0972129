# Needs a database made from shop.sql, and an egress grant for its host. Put that host in place of
# shop-db.example.com throughout.
apiVersion: v1
kind: Secret
metadata:
  name: shop-reader
  annotations:
    mcpres.dev/allowed-hosts: shop-db.example.com
stringData:
  username: shop_reader
  password: sample-reader-password
---
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata:
  name: postgres-users
spec:
  uri: postgres://users
  description: The shop's first 100 users.
  source:
    sql:
      postgres:
        host: shop-db.example.com
        database: shop
        secretRef: {name: shop-reader}
      query: SELECT id, name FROM users ORDER BY id
---
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata:
  name: postgres-user
spec:
  uri: postgres://users/{id}
  description: One of the shop's users.
  parameters:
    - name: id
      pattern: '[0-9]{1,18}'
      examples: ['1']
  source:
    sql:
      postgres:
        host: shop-db.example.com
        database: shop
        secretRef: {name: shop-reader}
      query: SELECT id, name, email FROM users WHERE id = $1
      args: [$(id)]
