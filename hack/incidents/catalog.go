package main

import (
	"cmp"
	"embed"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/mcpres/mcpres/internal/testing/localcluster"
)

//go:embed incidents.yaml manifests
var files embed.FS

// catalog is incidents.yaml.
type catalog struct {
	// Planted are the values that no answer may hold.
	Planted   []string    `json:"planted"`
	Incidents []*incident `json:"incidents"`
}

// group is a kind of incident. Each has its own reader and goals.
type group string

const (
	// faults are there from the start, and Kubernetes sees most of them.
	faults group = "faults"
	// changes are to be found among harmless ones.
	changes group = "changes"
	// outages break the application of manifests/shop.yaml while its pods stay ready.
	outages group = "outages"
	// releases are over when someone asks, and only the history can tell of them.
	releases group = "releases"
	// metrics show only in Prometheus, and only after some minutes.
	metrics group = "metrics"
)

// incident is a fault, a harmful change, an outage, or with no Facts a namespace where nothing is wrong.
type incident struct {
	Name string `json:"name"`
	// Group is by default changes if there is a Change, and else faults.
	Group group `json:"group"`
	// Manifest names its file in manifests/, if Name does not.
	Manifest string `json:"manifest"`
	// Neighbor names a manifest for a second namespace, $NAMESPACE-NEIGHBOR.
	Neighbor string `json:"neighbor"`
	// DNSRule is a line that CoreDNS's Corefile has from just before the Change to the end of the run.
	DNSRule string `json:"dnsRule"`
	// Taint is put on one node while the incident lasts. $NODE in the manifest is that node's host name.
	Taint *corev1.Taint `json:"taint"`
	// Ripe are arguments of kubectl. Once each has succeeded, the manifest has had its effect.
	// Here and in Change, $NAMESPACE is the incident's, $IMAGE that of the seeded pods and $CHART the folder chart/.
	// Arguments that begin with helm are Helm's, and with !helm it must fail.
	Ripe [][]string `json:"ripe"`
	// Change are arguments of kubectl that do harm, once mcpres records the namespace's history.
	Change [][]string `json:"change"`

	// Complaint is the workload that someone says is misbehaving, as KIND/NAME. A reader is told no more.
	Complaint string `json:"complaint"`
	// Facts must each match somewhere in the answers, in any letter case.
	Facts []fact `json:"facts"`
	// Innocent are the names of objects that must not be reported as problems.
	Innocent []string `json:"innocent"`
	// Flagged are the workloads that an alarm about an outage may name, and one must. Any other alarm is false.
	Flagged []string `json:"flagged"`
	// Over says that the outage has ended, so a Notice flags it too.
	Over bool `json:"over"`

	// namespace is only a number, so that it gives no fact away.
	namespace string
}

// fact is a regular expression. A space in it also matches a line break, where YAML folds a long message.
type fact struct {
	*regexp.Regexp

	written string
}

func (f *fact) UnmarshalText(pattern []byte) (err error) {
	f.written = string(pattern)
	f.Regexp, err = regexp.Compile("(?im)" + strings.ReplaceAll(f.written, " ", `\s+`))
	return err
}

// teams own the objects of manifests/noise.yaml, which are innocent wherever a change is made.
var teams = []string{"loyalty", "reviews", "returns", "wishlist", "newsletter"}

func loadCatalog() (c catalog, err error) {
	text, err := files.ReadFile("incidents.yaml")
	if err != nil {
		return c, err
	}
	if err := yaml.UnmarshalStrict(text, &c); err != nil {
		return c, fmt.Errorf("incidents.yaml: %w", err)
	}
	for n, i := range c.Incidents {
		i.Manifest, i.namespace = cmp.Or(i.Manifest, i.Name), fmt.Sprintf("incident-%02d", n+1)
		if i.Group == "" && len(i.Change) > 0 {
			i.Group, i.Innocent = changes, append(i.Innocent, teams...)
		}
		i.Group = cmp.Or(i.Group, faults)
	}
	return c, nil
}

// isCompared reports whether the peer is asked too. Its script follows no calls between services and knows
// nothing of Helm, so the other groups would be no fair test of it.
func (i *incident) isCompared() bool { return i.Group == faults || i.Group == changes }

// isFlaggable reports whether every alarm is judged, by Flagged.
func (i *incident) isFlaggable() bool { return i.Group == outages || i.Group == metrics }

// manifests returns the name of the manifest for each of its namespaces.
func (i *incident) manifests() map[string]string {
	manifests := map[string]string{i.namespace: i.Manifest}
	if i.Neighbor != "" {
		manifests[i.namespace+"-"+i.Neighbor] = i.Neighbor
	}
	return manifests
}

// choose returns the incidents of these names or groups, or all if there are none.
func (c catalog) choose(names []string) (chosen []*incident, err error) {
	known := []string{string(faults), string(changes), string(outages), string(releases), string(metrics)}
	for _, i := range c.Incidents {
		known = append(known, i.Name)
		if len(names) == 0 || slices.Contains(names, i.Name) || slices.Contains(names, string(i.Group)) {
			chosen = append(chosen, i)
		}
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("%q is none of %s", name, strings.Join(known, ", "))
		}
	}
	return chosen, nil
}

// manifest returns the objects in a file of manifests/, with each old text replaced by a new one.
func manifest(name string, oldNew ...string) ([]*unstructured.Unstructured, error) {
	text, err := files.ReadFile("manifests/" + name + ".yaml")
	if err != nil {
		return nil, err
	}
	return localcluster.DecodeYAML(strings.NewReplacer(oldNew...).Replace(string(text)))
}
