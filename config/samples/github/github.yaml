# Needs an egress grant for api.github.com. Public repositories need no token.
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata:
  name: github-repository
spec:
  uri: https://api.github.com/repos/{owner}/{repo}
  description: Facts about a public repository on GitHub.
  parameters:
    - name: owner
      pattern: '[-A-Za-z0-9]+'
    - name: repo
      pattern: '[-_.A-Za-z0-9]+'
  source:
    http:
      url: https://api.github.com/repos/$(owner)/$(repo)
      fields: [full_name, description, stargazers_count, license.spdx_id]
      ttl: 5m
      timeout: 5s
