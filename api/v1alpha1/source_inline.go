package v1alpha1

// InlineSource serves text that stands in the McpResource itself.
type InlineSource struct {
	// Text is the content. It takes parameters, and `$(mcp.now)`, `$(mcp.hostname)` and
	// `$(mcp.namespace)`. Where the MIME type is JSON, XML or HTML, values are escaped for it.
	// +required
	// +kubebuilder:validation:MaxLength=262144
	Text string `json:"text"`
}
