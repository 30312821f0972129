package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// SQLSource serves the rows of one read-only statement.
//
// +kubebuilder:validation:XValidation:rule="has(self.postgres) != has(self.sqlite)",message="exactly one of postgres and sqlite must be set"
type SQLSource struct {
	// Postgres is a PostgreSQL database.
	// +optional
	Postgres *PostgresDatabase `json:"postgres,omitempty"`

	// SQLite is a database file on a granted volume.
	// +optional
	SQLite *SQLiteDatabase `json:"sqlite,omitempty"`

	// Query is the statement, with $1, $2 and so on for Args. Only a parameter with an enum may
	// stand in it, and is quoted as an identifier.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=16384
	Query string `json:"query"`

	// Args are bound to the statement's placeholders. They take parameters.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=1024
	Args []string `json:"args,omitempty"`

	// MaxRows is how many rows are served at most. The default is 100.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100000
	MaxRows *int32 `json:"maxRows,omitempty"`

	// Format is json (the default), xml, text, or a parameter that holds one of them.
	// +optional
	// +kubebuilder:validation:MaxLength=66
	// +kubebuilder:validation:XValidation:rule="self.matches('^(json|xml|text|[$][(][A-Za-z_][A-Za-z0-9_]*[)])$')",message="must be json, xml, text or $(parameter)"
	Format string `json:"format,omitempty"`

	// Timeout bounds connecting and the query. The default is 5s.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Pattern=`^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h)){1,4}$`
	// +kubebuilder:validation:XValidation:rule="duration(self) > duration('0s') && duration(self) <= duration('1m')",message="must be more than 0s and at most 1m"
	Timeout *metav1.Duration `json:"timeout,omitempty"`

	// PollInterval is how often the query runs while subscribed. The default is 5s.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Pattern=`^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h)){1,4}$`
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="must be at least 1s"
	PollInterval *metav1.Duration `json:"pollInterval,omitempty"`
}

// PostgresDatabase says how to reach a PostgreSQL database. No field takes parameters.
type PostgresDatabase struct {
	// Host is the server's name or address. It must be granted to this namespace.
	// +required
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[-.:A-Za-z0-9]+$`
	Host string `json:"host"`

	// Port is the server's port. The default is 5432.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	Port *int32 `json:"port,omitempty"`

	// Database is the database's name.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Database string `json:"database"`

	// SSLMode has the meaning that libpq gives it. The default is require.
	// +optional
	// +kubebuilder:validation:Enum=disable;require;verify-ca;verify-full
	SSLMode string `json:"sslMode,omitempty"`

	// CA verifies the server.
	// +optional
	CA *CABundle `json:"ca,omitempty"`

	// SecretRef is a Secret with the keys username and password, for a role that is no superuser.
	// It must name the host in the annotation mcpres.dev/allowed-hosts.
	// +required
	SecretRef LocalReference `json:"secretRef"`
}

// SQLiteDatabase is a database file on a granted volume.
type SQLiteDatabase struct {
	// Volume is the name of a volume that is granted to this namespace.
	// +required
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Volume string `json:"volume"`

	// Path is the file's path in the volume. It takes no parameters.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:XValidation:rule="!self.matches('^/|(^|/)[.][.](/|$)')",message="must be relative to the volume, with no '..'"
	Path string `json:"path"`
}
