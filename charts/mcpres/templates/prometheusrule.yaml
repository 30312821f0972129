{{- if .Values.metrics.prometheusRule.enabled }}
{{- $job := printf `job="%s-metrics", namespace="%s"` (include "mcpres.fullname" .) .Release.Namespace }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "mcpres.metadata" (list . "") | nindent 2 }}
    {{- with .Values.metrics.prometheusRule.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  groups:
    - name: mcpres
      rules:
        - alert: McpresDown
          expr: absent(mcpres_subscribers{ {{- $job -}} })
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: No replica of mcpres answers a scrape.
            description: Look at the pods of mcpres and their logs.
        - alert: McpresNoLeader
          expr: max(leader_election_master_status{ {{- $job -}} }) == 0
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: No replica of mcpres holds the lease.
            description: Reads go on, but the status of McpResources is not written. Check the operator's permission to update its Lease.
        - alert: McpresUnavailable
          expr: sum(rate(mcpres_refusals_total{ {{- $job }}, reason="unavailable"}[5m])) > 0
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: mcpres refuses requests because the API server or a source does not answer.
            description: The audit lines in the operator's log name the requests.
        - alert: McpresErrors
          expr: >-
            sum(rate(mcpres_requests_total{ {{- $job }}, outcome="error"}[5m]))
            / sum(rate(mcpres_requests_total{ {{- $job -}} }[5m])) > 0.05
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: More than 5% of MCP requests fail.
            description: The operator's log has the errors.
        - alert: McpresSlowReads
          expr: >-
            histogram_quantile(0.99, sum by (le)
            (rate(mcpres_request_duration_seconds_bucket{ {{- $job }}, method="resources/read"}[5m]))) > 2
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: The slowest 1% of reads take more than 2 s.
            description: Look for a slow kubelet, HTTP API or database, and at the cache's hit ratio.
        - alert: McpresResourcesNotReady
          expr: max by (reason) (mcpres_resources{ {{- $job }}, reason!~"Serving|Suspended"}) > 0
          for: 30m
          labels: {severity: info}
          annotations:
            summary: {{ `"{{ $value }} McpResources are not Ready: {{ $labels.reason }}."` }}
            description: "`kubectl get mcpr -A -o wide` shows what to do about each."
{{- end }}
