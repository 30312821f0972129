package secrets

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestAHarmlessVariableHidesNoCredentialOfALaterOne(t *testing.T) {
	for range 2 { // The second time, the harmless ones are remembered.
		for _, c := range []struct{ name, value, want string }{
			{"FRUIT", "plumorchard", ""},
			{"DB_PASSWORD", "plumorchard", "plumorchard"},
			{"DB_", "PASSWORDplumorchard", ""},
			{"DB_URL", "postgres://app@db/shop", ""},
			{"DB_URL", "postgres://app:pearorchard@db/shop", "pearorchard"},
		} {
			got := credentialsIn(corev1.EnvVar{Name: c.name, Value: c.value})
			if c.want == "" && len(got) > 0 || c.want != "" && !slices.Contains(got, c.want) {
				t.Errorf("%s=%s has the credentials %q, want %q", c.name, c.value, got, c.want)
			}
		}
	}
}
