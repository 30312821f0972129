# Binary keys are served as blobs.
apiVersion: v1
kind: ConfigMap
metadata:
  name: images
binaryData:
  logo.png: 
  1.jpg: 
  default.jpg: 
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
