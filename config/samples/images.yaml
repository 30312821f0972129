# Binary keys are served as blobs.
apiVersion: v1
kind: ConfigMap
metadata:
  name: images
binaryData:
  logo.png: iVBORw0KGgoAAAANSUhEUgAAACAAAAAgAQMAAABJtOi3AAAABlBMVEUybOX///9RCBI9AAAAVUlEQVR4nHTNsQ3CQBBE0Wc5cEgJlEJpuDSXciUQEiDG0lx8E6y02r9/rLOd2C8cA48Pnl+8fnj/kbAlpz25HMmYo2sPRSbctwqqqrT6Fi1yBwAA//+nbCI5MDuG7AAAAABJRU5ErkJggg==
  1.jpg: /9j/2wCEABALDA4MChAODQ4SERATGCgaGBYWGDEjJR0oOjM9PDkzODdASFxOQERXRTc4UG1RV19iZ2hnPk1xeXBkeFxlZ2MBERISGBUYLxoaL2NCOEJjY2NjY2NjY2NjY2NjY2NjY2NjY2NjY2NjY2NjY2NjY2NjY2NjY2NjY2NjY2NjY2NjY//AAAsIABAAEAEBEQD/xADSAAABBQEBAQEBAQAAAAAAAAAAAQIDBAUGBwgJCgsQAAIBAwMCBAMFBQQEAAABfQECAwAEEQUSITFBBhNRYQcicRQygZGhCCNCscEVUtHwJDNicoIJChYXGBkaJSYnKCkqNDU2Nzg5OkNERUZHSElKU1RVVldYWVpjZGVmZ2hpanN0dXZ3eHl6g4SFhoeIiYqSk5SVlpeYmZqio6Slpqeoqaqys7S1tre4ubrCw8TFxsfIycrS09TV1tfY2drh4uPk5ebn6Onq8fLz9PX29/j5+v/aAAgBAQAAPwDjq9korxuv/9k=
  default.jpg: /9j/2wCEABALDA4MChAODQ4SERATGCgaGBYWGDEjJR0oOjM9PDkzODdASFxOQERXRTc4UG1RV19iZ2hnPk1xeXBkeFxlZ2MBERISGBUYLxoaL2NCOEJjY2NjY2NjY2NjY2NjY2NjY2NjY2NjY2NjY2NjY2NjY2NjY2NjY2NjY2NjY2NjY2NjY//AAAsIABAAEAEBEQD/xADSAAABBQEBAQEBAQAAAAAAAAAAAQIDBAUGBwgJCgsQAAIBAwMCBAMFBQQEAAABfQECAwAEEQUSITFBBhNRYQcicRQygZGhCCNCscEVUtHwJDNicoIJChYXGBkaJSYnKCkqNDU2Nzg5OkNERUZHSElKU1RVVldYWVpjZGVmZ2hpanN0dXZ3eHl6g4SFhoeIiYqSk5SVlpeYmZqio6Slpqeoqaqys7S1tre4ubrCw8TFxsfIycrS09TV1tfY2drh4uPk5ebn6Onq8fLz9PX29/j5+v/aAAgBAQAAPwDQooor/9k=
---
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata:
  name: logo
spec:
  uri: image://logo.png
  description: The application's logo.
  source:
    configMap: {name: images, key: logo.png}
---
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata:
  name: avatar
spec:
  uri: image://avatar/{id}.jpg
  description: A user's picture, or a grey one for a user who has none.
  parameters:
    - name: id
      pattern: '[0-9]+'
  source:
    configMap: {name: images, key: $(id).jpg, fallback: default.jpg}
