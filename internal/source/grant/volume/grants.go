// Package volume opens the directories that an admin has granted to a namespace, and nothing
// outside them. Its errors are *failure.Error, and name no path of the host.
package volume

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
)

const anyNamespace = "*"

// Grants is the value of the repeatable flag --volume NAMESPACE/NAME=PATH. The zero value grants
// nothing. Set must not run beside Lookup.
type Grants struct {
	dirs map[string]string // by NAMESPACE/NAME
}

// Set adds a grant. The namespace may be "*". The directory need not exist yet.
func (g *Grants) Set(value string) error {
	key, dir, _ := strings.Cut(value, "=")
	namespace, name, qualified := strings.Cut(key, "/")
	switch {
	case !qualified || dir == "":
		return errors.New("write NAMESPACE/NAME=PATH, such as shop/docs=/srv/docs; the namespace may be *")
	case namespace != anyNamespace && len(validation.IsDNS1123Label(namespace)) > 0:
		return fmt.Errorf("%q is not a valid namespace name or *", namespace)
	case len(validation.IsDNS1123Label(name)) > 0:
		return fmt.Errorf("the name %q must be at most 63 lower-case letters, digits and '-'", name)
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	if earlier, granted := g.dirs[key]; granted && earlier != dir {
		return fmt.Errorf("%s is already granted as %s", key, earlier)
	}
	if g.dirs == nil {
		g.dirs = map[string]string{}
	}
	g.dirs[key] = dir
	return nil
}

// String returns the grants, sorted and separated by commas.
func (g *Grants) String() string {
	grants := make([]string, 0, len(g.dirs))
	for key, dir := range g.dirs {
		grants = append(grants, key+"="+dir)
	}
	slices.Sort(grants)
	return strings.Join(grants, ",")
}

// Type names the flag's value in help texts.
func (g *Grants) Type() string { return "NAMESPACE/NAME=PATH" }

// Lookup returns the volume that a namespace knows by this name. Its own grant beats one to "*".
func (g *Grants) Lookup(namespace, name string) (Volume, error) {
	for _, grantee := range []string{namespace, anyNamespace} {
		if dir, granted := g.dirs[grantee+"/"+name]; granted {
			return Volume{name: name, dir: dir}, nil
		}
	}
	return Volume{}, failure.Errorf(v1alpha1.ReasonVolumeNotPermitted,
		"volume %q is not granted to namespace %s; an admin grants it in the Helm value volumes, or with --volume %[2]s/%[1]s=PATH", name, namespace)
}
