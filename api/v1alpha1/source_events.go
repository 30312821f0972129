package v1alpha1

// EventsSource serves the namespace's Events, deduplicated and newest first.
type EventsSource struct {
	// Regarding keeps only the Events about one kind or object. For a workload, those of its pods
	// count too.
	// +optional
	Regarding *EventSubject `json:"regarding,omitempty"`

	// Type keeps only the Events of this type.
	// +optional
	// +kubebuilder:validation:Enum=Normal;Warning
	Type string `json:"type,omitempty"`

	// Omit names what is not shown. With logs, Events lose the output of probes and lifecycle hooks.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=16
	Omit []Part `json:"omit,omitempty"`
}

// EventSubject names what Events are about.
type EventSubject struct {
	// Kind is the object's kind, such as Deployment.
	// +required
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[A-Za-z][A-Za-z0-9]*$`
	Kind string `json:"kind"`

	// Name is the object's name. It takes parameters. Without it, every object of the kind counts.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[^/%]+$`
	Name string `json:"name,omitempty"`
}
