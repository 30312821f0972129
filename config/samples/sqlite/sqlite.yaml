# Needs the volume "databases", with a shop.db made from shop.sql.
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata:
  name: sqlite-tables
spec:
  uri: sqlite://tables
  description: The shop database's tables, and their definitions.
  source:
    sql:
      sqlite: {volume: databases, path: shop.db}
      query: SELECT name, sql FROM sqlite_schema WHERE type = 'table' ORDER BY name
---
# Only a parameter with an enum may stand in the query itself.
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata:
  name: sqlite-table
spec:
  uri: sqlite://{table}
  description: The first rows of a table.
  parameters:
    - name: table
      enum: [users, orders]
  source:
    sql:
      sqlite: {volume: databases, path: shop.db}
      query: SELECT * FROM $(table) ORDER BY id
---
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata:
  name: sqlite-row
spec:
  uri: db://{table}/{id}
  description: One row of a table.
  parameters:
    - name: table
      enum: [users, orders]
    - name: id
      pattern: '[0-9]+'
      examples: ['1']
  source:
    sql:
      sqlite: {volume: databases, path: shop.db}
      query: SELECT * FROM $(table) WHERE id = $1
      args: [$(id)]
---
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata:
  name: sqlite-user
spec:
  uri: api://users/{id}/format:{format}
  description: A user, in the format of the caller's choice.
  parameters:
    - name: id
      pattern: '[0-9]+'
      examples: ['1']
    - name: format
      enum: [json, xml, text]
  source:
    sql:
      sqlite: {volume: databases, path: shop.db}
      query: SELECT id, name, email FROM users WHERE id = $1
      args: [$(id)]
      format: $(format)
