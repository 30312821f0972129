package v1alpha1

// FileSource serves files from a granted volume. Entries whose name starts with a dot are hidden.
type FileSource struct {
	// Volume is the name of a volume that is granted to this namespace.
	// +required
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Volume string `json:"volume"`

	// Path is the file's path in the volume. It takes parameters. With view: Index it is a
	// directory, by default the volume's root.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:XValidation:rule="!self.matches('^/|(^|/)[.][.](/|$)')",message="must be relative to the volume, with no '..'"
	Path string `json:"path,omitempty"`

	// Fallback is the path of the file to serve when Path does not exist.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:XValidation:rule="!self.matches('^/|(^|/)[.][.](/|$)')",message="must be relative to the volume, with no '..'"
	Fallback string `json:"fallback,omitempty"`
}
