package history

import (
	"fmt"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/mcpres/mcpres/internal/diagnose/history/diff"
	"github.com/mcpres/mcpres/internal/redact"
)

func TestSelects(t *testing.T) {
	for _, c := range []struct {
		selector string
		have     labels.Set
		want     bool
	}{
		{"", nil, true},
		{"team=a", labels.Set{"team": "a", "id": redact.Placeholder}, true},
		{"team=a", labels.Set{"team": "b"}, false},
		{"team!=a", nil, true},
		{"team!=a", labels.Set{"team": redact.Placeholder}, false},
		{"team", labels.Set{"team": redact.Placeholder}, false},
		{"!private", labels.Set{"team": "a"}, true},
		{"!private", labels.Set{diff.MoreLabels: redact.Placeholder}, false},
		{"!private", labels.Set{redact.Placeholder: "yes"}, false},
	} {
		requirements, err := labels.ParseToRequirements(c.selector)
		if got := selects(requirements, c.have); err != nil || got != c.want {
			t.Errorf("%q selects %v: %v, %v", c.selector, c.have, got, err)
		}
	}
}

func TestAWorkloadsOwnChanges(t *testing.T) {
	s := newScene(t, plain)
	service := func(name, app string) string {
		return "{kind: Service, metadata: {name: " + name + "}, spec: {selector: {app: " + app + "}}}"
	}
	s.write(deployment("image: a"), configMap("used", ""), configMap("web", ""), service("front", "web"), service("back", "db"))
	s.erase(service("front", "web"))
	m := s.reader(0).manager
	redactor, _ := redact.New(true, nil)
	reader := m.Reader(Access{Namespace: "shop", Redactor: redactor})
	of := func(refs ...Ref) string {
		result, err := reader.About(t.Context(), refs, map[string]string{"app": refs[0].Name, "tier": "x"})
		if err != nil {
			t.Fatal(err)
		}
		if result == nil {
			return ""
		}
		return layOut(result)
	}

	text := of(Ref{"Deployment", "web"}, Ref{"ConfigMap", "used"})
	holds(t, text, "Deployment web created", "ConfigMap used created", "Service front deleted")
	lacks(t, text, "ConfigMap web", "Service back")
	holds(t, of(Ref{"Deployment", "calm"}), "Since 2026-03-01T10:00:00Z")

	m.Remove(types.NamespacedName{Namespace: "shop", Name: "0"})
	if text := of(Ref{"Deployment", "web"}); text != "" {
		t.Errorf("without a changes McpResource: %s", text)
	}
}

func TestGaps(t *testing.T) {
	s := newScene(t, plain)
	at := func(minute int) time.Time { return began.Add(time.Duration(minute) * time.Minute) }
	for i := range maxGaps + 1 {
		s.history.addGap(gap{From: at(4 * i), To: at(4*i + 1)})
		s.history.addGap(gap{From: at(4*i + 1), To: at(4*i + 2)})
	}
	holds(t, s.read(0), ": 2026-03-01T10:40:00Z to 2026-03-01T10:42:00Z, ", ", 2026-03-01T10:00:00Z to 2026-03-01T10:06:00Z (not watched")
	lacks(t, textOf(t, s.reader(0), Filter{Since: at(43)}), "not watched")
	holds(t, textOf(t, s.reader(0), Filter{Since: at(39), Until: at(41)}), ": 2026-03-01T10:40:00Z to 2026-03-01T10:42:00Z (")
}

func TestASpanOfTime(t *testing.T) {
	s := newScene(t, plain)
	s.write(configMap("early", ""), configMap("wanted", ""), configMap("late", ""))
	text := textOf(t, s.reader(0), Filter{Since: began.Add(2 * time.Second), Until: began.Add(2 * time.Second)})
	holds(t, text, "wanted", "Since 2026-03-01T10:00:02Z")
	lacks(t, text, "early", "late")
}

func TestAWorkloadsChangesKeepToTheSelector(t *testing.T) {
	s := newScene(t, plain)
	const manifest = "{kind: ConfigMap, metadata: {name: %s, labels: {team: %[1]s}}, data: {k: of-%[1]s}}"
	s.write(fmt.Sprintf(manifest, "a"), fmt.Sprintf(manifest, "b"))
	redactor, _ := redact.New(true, nil)
	reader := s.reader(0).manager.Reader(Access{Namespace: "shop", Redactor: redactor, Selector: labels.SelectorFromSet(labels.Set{"team": "a"})})
	result, err := reader.About(t.Context(), []Ref{{"ConfigMap", "a"}, {"ConfigMap", "b"}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	holds(t, layOut(result), "of-a")
	lacks(t, layOut(result), "of-b")
}
