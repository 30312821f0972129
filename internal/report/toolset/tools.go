package toolset

import (
	"encoding/json"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"
)

// The names of the tools.
const (
	FindProblems    = "find_problems"
	ListChanges     = "list_changes"
	ListObjects     = "list_objects"
	QueryLogs       = "query_logs"
	QueryMetrics    = "query_metrics"
	ListResources   = "list_resources"
	ReadResource    = "read_resource"
	SearchResources = "search_resources"
	WaitForChange   = "wait_for_change"
)

// tool is a definition. Its properties are those of its JSON schema.
type tool struct{ name, description, properties, required string }

// tools offer the resources again, since most clients show a model nothing else. Nothing that an author or
// a workload wrote ever reaches them. Some clients find a tool only by searching the descriptions, so these
// hold the words that people use.
var tools = []tool{
	{
		name: FindProblems,
		description: "Find what is wrong in the Kubernetes (k8s) cluster, worst first: crashing, OOMKilled or pending pods, stuck deployments, " +
			"failed jobs, broken services and ingresses, full quotas; and, from the logs of Ready pods, new errors, 5xx and slow requests, " +
			"traced to the failing dependency and the changes before it. Each problem has its evidence and the URI to read next. " +
			"Start here to debug an incident, outage or alert.",
		properties: `"namespace":{"type":"string","description":"Default: all that you may read."}`,
	},
	{
		name: ListChanges,
		description: "List what changed in Kubernetes, newest first, with old and new values: rollouts, image and env edits, scaling, " +
			"ConfigMap edits, Secret rotations, deletions and container crashes. Use it to find what began an outage.",
		properties: `"namespace":{"type":"string","description":"Default: all that you may read."},
			"name":{"type":"string","description":"Only objects whose name contains this."},
			"since":{"type":"string","description":"How far back, such as 30m, 2h or 3d."},
			"until":{"type":"string","description":"End of the time span. Also lists the problems that were open then."}`,
	},
	{
		name: QueryLogs,
		description: "Search the Kubernetes pod logs of one uri or a whole namespace, in order of time, as to follow a request ID. " +
			"Without grep it gives a digest, errors and stack traces first. It says which time span it covered.",
		properties: `"uri":{"type":"string","description":"Of a log, such as logs://shop/deployment/web."},
			"namespace":{"type":"string","description":"In place of uri: all its workloads."},
			"workload":{"type":"string","description":"With namespace: only this one."},
			"grep":{"type":"string","description":"RE2 expression. Ignores letter case."},
			"context":{"type":"integer","minimum":0,"maximum":20,"description":"Lines around each match, up to 20."},
			"since":{"type":"string","description":"How far back, such as 30m or 2h."},
			"until":{"type":"string","description":"End of the time span, in the same form. Default: now."},
			"pod":{"type":"string"},"container":{"type":"string"},
			"previous":{"type":"boolean","description":"The run before the last restart or crash."}`,
	},
	{
		name:        ListObjects,
		description: "List and count the Kubernetes objects of a kind, like kubectl get -o wide: pods, deployments, services, PVCs, custom resources.",
		properties: `"kind":{"type":"string","description":"As for kubectl, such as pods, deploy or pvc."},
			"namespace":{"type":"string","description":"Default: all that you may read."},
			"selector":{"type":"string","description":"Of labels, such as app=web."},
			"annotation":{"type":"string","description":"KEY or KEY=VALUE. Only objects that have it, with its value."}`,
		required: "kind",
	},
	{
		name: QueryMetrics,
		description: "Run PromQL on a Kubernetes namespace's Prometheus metrics and alerts: CPU, memory, latency, error rates. " +
			"Summarizes each series: now, range, and when it shifted. Without query it lists the metric names.",
		properties: `"namespace":{"type":"string"},
			"query":{"type":"string","description":"Such as sum by (pod) (rate(http_requests_total[5m]))."},
			"since":{"type":"string","description":"Default 1h."},
			"until":{"type":"string","description":"Default: now."}`,
		required: "namespace",
	},
	{
		name: ListResources,
		description: "List the Kubernetes data that you may read, such as workloads, pod logs, events, configmaps and object YAML: " +
			"URIs, and templates whose {variables} you fill in.",
		properties: `"query":{"type":"string","description":"Only entries whose URI, name or description contain all these words."},
			"namespace":{"type":"string"},
			"cursor":{"type":"string","description":"From the previous result, for the next page."}`,
	},
	{
		name: ReadResource,
		description: "Read Kubernetes data by URI, like kubectl describe, get or logs: a workload's state, pod logs, events, a configmap, " +
			"an object's YAML. Gives numbered lines and the version. A long text is cut, a log to its newest lines, and says how to continue.",
		properties: `"uri":{"type":"string"},
			"start_line":{"type":"integer","description":"First line, from 1."},
			"end_line":{"type":"integer","description":"Last line, inclusive."},
			"grep":{"type":"string","description":"Only lines that match this RE2 expression. Start with (?i) to ignore case."},
			"start_byte":{"type":"integer","minimum":0,"description":"Only to continue within a very long line."},
			"anchor":{"type":"string","description":"From the previous result for a log. Keeps its line numbers as the log grows."}`,
		required: "uri",
	},
	{
		name: SearchResources,
		description: "Find the lines that contain a text, in any letter case, across the listed Kubernetes data: problems, events, configmaps, " +
			"recent pod logs. Leaves out workload views, metrics, and HTTP and SQL sources.",
		properties: `"query":{"type":"string","description":"Plain text, not a pattern."},"namespace":{"type":"string"}`,
		required:   "query",
	},
	{
		name: WaitForChange,
		description: "Wait until a Kubernetes resource changes, such as a rollout ending or a problem clearing, and return its new version " +
			"and the problems that began or ended. Use this instead of reading again and again.",
		properties: `"uri":{"type":"string"},
			"version":{"type":"string","description":"From read_resource. Returns at once if it differs already. Default: the current one."},
			"timeout_seconds":{"type":"integer","minimum":0,"maximum":300,"description":"Default 30, maximum 300. Some clients time out above 50."}`,
		required: "uri",
	},
}

// Has reports whether there is a tool of this name.
func Has(name string) bool {
	return slices.ContainsFunc(tools, func(t tool) bool { return t.name == name })
}

// TakesURI reports whether a tool is about one URI, and so about one cluster.
func TakesURI(name string) bool {
	return slices.ContainsFunc(tools, func(t tool) bool { return t.name == name && t.required == "uri" })
}

func (t tool) define(scope Scope) mcp.Tool {
	properties := t.properties
	switch {
	case scope.Clusters == nil:
	case TakesURI(t.name):
		properties += `,"cluster":{"type":"string","description":"Default: the one in the URI, as in prod+logs://."}`
	case t.name == QueryLogs:
		properties += `,"cluster":{"type":"string","description":"Default: the one in the URI, else all."}`
	default:
		properties += `,"cluster":{"type":"string","description":"Default: all clusters."}`
	}
	schema := `{"type":"object","properties":{` + properties + "}"
	if t.required != "" {
		schema += `,"required":["` + t.required + `"]`
	}
	definition := mcp.NewToolWithRawSchema(t.name, t.description, json.RawMessage(schema+"}"))
	definition.Annotations = mcp.ToolAnnotation{ReadOnlyHint: new(true), DestructiveHint: new(false), IdempotentHint: new(true), OpenWorldHint: new(false)}
	return definition
}
