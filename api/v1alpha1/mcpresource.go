package v1alpha1

import (
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// McpResource declares that a view of some data in its own namespace may be read over the
// Model Context Protocol, under a URI.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=mcpr
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="URI",type=string,JSONPath=`.status.uri`
// +kubebuilder:printcolumn:name="Source",type=string,JSONPath=`.status.sourceType`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type McpResource struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says what is served, and under which URI.
	// +required
	Spec McpResourceSpec `json:"spec"`

	// Status says whether it is being served, and if not, why.
	// +optional
	Status McpResourceStatus `json:"status,omitzero"`
}

// EffectiveURI returns spec.uri, or its default, mcp://<namespace>/<name>.
func (r *McpResource) EffectiveURI() string {
	if r.Spec.URI != "" {
		return r.Spec.URI
	}
	return "mcp://" + r.Namespace + "/" + r.Name
}

// McpResourceList is a list of McpResources.
//
// +kubebuilder:object:root=true
type McpResourceList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []McpResource `json:"items"`
}

// McpResourceSpec says what is served, and under which URI.
//
// +kubebuilder:validation:XValidation:rule="!has(self.parameters) || self.parameters.all(p, has(self.uri) && (self.uri.contains('{' + p.name + '}') || self.uri.contains('{+' + p.name + '}')))",message="every parameter must be a {variable} of spec.uri",fieldPath=".parameters"
// +kubebuilder:validation:XValidation:rule="!has(self.view) || self.view != 'Index' || has(self.source.configMap) || has(self.source.file)",message="view: Index needs a configMap or file source",fieldPath=".view"
// +kubebuilder:validation:XValidation:rule="!has(self.view) || self.view != 'Index' || !has(self.source.configMap) || !has(self.source.configMap.key)",message="view: Index lists every key, so source.configMap.key must not be set",fieldPath=".view"
// +kubebuilder:validation:XValidation:rule="!has(self.source.file) || has(self.source.file.path) || (has(self.view) && self.view == 'Index')",message="path is required, except with view: Index",fieldPath=".source.file"
type McpResourceSpec struct {
	// URI is the address under which clients read the content. It may hold `{name}` variables
	// anywhere after the scheme, and one `{+name}`, which may span `/`, at its end.
	// The default is `mcp://<namespace>/<name>`.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:XValidation:rule="self.matches('^[A-Za-z][A-Za-z0-9+.-]*:.')",message="must be a URI such as config://shop/settings, whose scheme holds only letters, digits, '+', '-' and '.'"
	// +kubebuilder:validation:XValidation:rule="!self.matches('[[:space:][:cntrl:]]')",message="must not hold white space or control characters; write a space as %20"
	// +kubebuilder:validation:XValidation:rule="self.matches('^([^{}]|[{][A-Za-z_][A-Za-z0-9_]*[}])*([{][+][A-Za-z_][A-Za-z0-9_]*[}])?$')",message="variables are written {name}, or {+name} once at the very end; a name holds letters, digits and '_'"
	URI string `json:"uri,omitempty"`

	// Title is a short name for people.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	Title string `json:"title,omitempty"`

	// Description tells an assistant what the content is and when to read it.
	// +optional
	// +kubebuilder:validation:MaxLength=4096
	Description string `json:"description,omitempty"`

	// MimeType is the content's media type. By default it follows the key's or file's
	// extension, and else the content.
	// +optional
	// +kubebuilder:validation:MaxLength=255
	// +kubebuilder:validation:XValidation:rule="self.matches('^[A-Za-z0-9][A-Za-z0-9!#$&^_.+-]*/[A-Za-z0-9][A-Za-z0-9!#$&^_.+-]*( *;[ -~]*)?$')",message="must be a media type such as text/markdown"
	MimeType string `json:"mimeType,omitempty"`

	// Annotations are hints for clients.
	// +optional
	Annotations *Annotations `json:"annotations,omitempty"`

	// Parameters describe and bound the variables of the URI. A variable needs no entry.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=16
	Parameters []Parameter `json:"parameters,omitempty"`

	// Source is where the content comes from.
	// +required
	Source Source `json:"source"`

	// MaxSize bounds the content, and is at most 16Mi. The default is 64Ki for podLogs, 32Ki for changes,
	// 16Ki for problems, symptoms and metrics, 8Ki for workload, and otherwise 1Mi. Those sources, events
	// and sql keep what fits and say so. The others refuse larger content.
	// +optional
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? (self >= 1 && self <= 16777216) : (self.matches('^[0-9]{1,8}([.][0-9]{1,3})?(k|M|Ki|Mi)?$') && quantity(self).compareTo(quantity('1')) >= 0 && quantity(self).compareTo(quantity('16Mi')) <= 0)",message="must be a size from 1 byte to 16Mi, such as 256Ki"
	MaxSize *resource.Quantity `json:"maxSize,omitempty"`

	// Redact adjusts what is replaced by `[REDACTED]`.
	// +optional
	Redact *Redaction `json:"redact,omitempty"`

	// View chooses between the content itself (the default) and, for configMap and file, a JSON
	// index of the keys or files.
	// +optional
	View View `json:"view,omitempty"`

	// Suspend stops serving the content. The McpResource keeps its URI meanwhile.
	// +optional
	Suspend bool `json:"suspend,omitempty"`
}

// Annotations are the hints that MCP defines for a resource.
type Annotations struct {
	// Audience says whom the content is for.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=2
	Audience []Audience `json:"audience,omitempty"`

	// Priority says how much the content matters, from 0 (optional) to 1 (required).
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1
	Priority *float64 `json:"priority,omitempty"`
}

// Audience is a party to a conversation.
//
// +kubebuilder:validation:Enum=user;assistant
type Audience string

// The audiences.
const (
	AudienceUser      Audience = "user"
	AudienceAssistant Audience = "assistant"
)

// Parameter describes and bounds a variable of the URI. A source uses it as `$(name)`. Values are
// checked after percent-decoding. Empty values, dot segments and control characters are always
// refused, and so is `/` in a `{name}`.
type Parameter struct {
	// Name is the variable's name.
	// +required
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[A-Za-z_][A-Za-z0-9_]*$`
	Name string `json:"name"`

	// Description tells an assistant what to put there.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Description string `json:"description,omitempty"`

	// Enum lists the only values allowed.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=253
	Enum []string `json:"enum,omitempty"`

	// Pattern is an RE2 expression that the whole value must match.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Pattern string `json:"pattern,omitempty"`

	// Examples are values to list and to complete where the source cannot name its own.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=253
	Examples []string `json:"examples,omitempty"`
}

// Redaction adjusts what is replaced by `[REDACTED]`.
type Redaction struct {
	// Patterns are further RE2 expressions whose matches are redacted.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=1024
	Patterns []string `json:"patterns,omitempty"`

	// Builtins turns the built-in patterns on (the default) or off. The values of Secrets are
	// removed either way.
	// +optional
	Builtins BuiltinsMode `json:"builtins,omitempty"`

	// Env says which literal values of containers' environment variables are hidden: All (the
	// default), or with Sensitive all but those that are plainly harmless, such as numbers.
	// +optional
	Env EnvMode `json:"env,omitempty"`
}

// EnvMode says which literal values of environment variables are hidden.
//
// +kubebuilder:validation:Enum=All;Sensitive
type EnvMode string

// The modes of hiding environment variables.
const (
	EnvAll       EnvMode = "All"
	EnvSensitive EnvMode = "Sensitive"
)

// BuiltinsMode says whether the built-in redaction patterns run.
//
// +kubebuilder:validation:Enum=Enabled;Disabled
type BuiltinsMode string

// The modes of the built-in patterns.
const (
	BuiltinsEnabled  BuiltinsMode = "Enabled"
	BuiltinsDisabled BuiltinsMode = "Disabled"
)

// View is what a read shows of the source.
//
// +kubebuilder:validation:Enum=Content;Index
type View string

// The views.
const (
	ViewContent View = "Content"
	ViewIndex   View = "Index"
)
