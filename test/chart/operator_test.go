package chart_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/mcpres/mcpres/internal/operator"
	"github.com/mcpres/mcpres/test/internal/harness"
)

func TestOperatorAcceptsTheChartsFlags(t *testing.T) {
	ca, token := filepath.Join(t.TempDir(), "ca.crt"), filepath.Join(t.TempDir(), "token")
	check(t, os.WriteFile(ca, cluster.Config.CAData, 0o600))
	check(t, os.WriteFile(token, []byte("token"), 0o600))
	kubelet := strings.NewReplacer("$(POD_NAMESPACE)", system, "$(POD_NAME)", "mcpres-0",
		"/var/run/mcpres/prometheus-ca/ca.crt", ca, "/var/run/mcpres/prometheus/token", token)
	parse := func(values string) operator.Options {
		args := podOf(t, values).Spec.Containers[0].Args[1:]
		for i := range args {
			args[i] = kubelet.Replace(args[i])
		}
		options, err := operator.Parse(args...)
		check(t, err)
		_, err = options.Settle()
		check(t, err)
		return options
	}

	if shared := parse(everything(t)).SharedURINamespaces; len(shared) > 0 {
		t.Errorf("an empty list became %q", shared)
	}
	chart := parse("")
	flags, err := operator.Parse()
	check(t, err)
	defaults := func(o operator.Options) []any {
		return []any{o.Auth, o.Audience, o.Limits, o.MaxConnections, o.CacheSize.String(), o.KeepAlive, o.LogLevel, o.SharedURINamespaces}
	}
	if diff := cmp.Diff(defaults(flags), defaults(chart)); diff != "" {
		t.Errorf("the chart's defaults are not the flags': %s", diff)
	}
}

func TestEveryFlagAndValueIsDocumented(t *testing.T) {
	page, err := os.ReadFile(filepath.Join(cluster.Root, "docs/configuration.md"))
	check(t, err)
	documented := func(name string) bool { return regexp.MustCompile("`" + regexp.QuoteMeta(name) + "[` ]").Match(page) }

	flags := pflag.NewFlagSet("serve", pflag.ContinueOnError)
	new(operator.Options).AddFlags(flags)
	flags.VisitAll(func(flag *pflag.Flag) {
		if !documented("--" + flag.Name) {
			t.Errorf("the flag --%s is missing", flag.Name)
		}
	})

	text, err := os.ReadFile(filepath.Join(cluster.Root, "charts/mcpres/values.yaml"))
	check(t, err)
	var values map[string]any
	check(t, yaml.Unmarshal(text, &values))
	var walk func(prefix string, values map[string]any)
	walk = func(prefix string, values map[string]any) {
		for key, value := range values {
			if documented(prefix + key) {
				continue
			}
			if below, _ := value.(map[string]any); len(below) > 0 {
				walk(prefix+key+".", below)
			} else {
				t.Errorf("the value %s is missing", prefix+key)
			}
		}
	}
	walk("", values)
}

// queries returns the PromQL in the dashboard and the alerts.
func queries(t *testing.T) []string {
	objects := render(t, everything(t))
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	check(t, json.Unmarshal([]byte(find[corev1.ConfigMap](t, objects, "ConfigMap", "mcpres-dashboard").Data["mcpres.json"]), &dashboard))
	var all []string
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			all = append(all, target.Expr)
		}
	}
	type prometheusRule struct {
		Spec struct {
			Groups []struct {
				Rules []struct {
					Expr string `json:"expr"`
				} `json:"rules"`
			} `json:"groups"`
		} `json:"spec"`
	}
	for _, rule := range find[prometheusRule](t, objects, "PrometheusRule", "mcpres").Spec.Groups[0].Rules {
		all = append(all, rule.Expr)
	}
	return all
}

func TestDashboardAndAlertsNameRealMetrics(t *testing.T) {
	// Every query narrows each metric to a job.
	selector := regexp.MustCompile(`(\w+)\{job=`)
	names := map[string]bool{}
	for _, query := range queries(t) {
		matches := selector.FindAllStringSubmatch(query, -1)
		if len(matches) == 0 || len(matches) != strings.Count(query, "{") {
			t.Errorf("%s has a metric with no job", query)
		}
		for _, match := range matches {
			names[match[1]] = true
		}
	}

	config, err := cluster.ServiceAccountConfig(t.Context(), system, "mcpres")
	check(t, err)
	token, err := cluster.Token(t.Context(), system, "mcpres-client", "mcpres")
	check(t, err)
	check(t, cluster.ApplyYAML(t.Context(), served, `
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata: {name: hello}
spec: {source: {inline: {text: hello}}}
`))
	replica := harness.StartAs(t, config, "--namespaces="+served, "--leader-elect")
	session, err := harness.Connect(t, replica.URL, harness.Modern, token)
	check(t, err)
	session.AwaitText("mcp://shop/hello", "hello")
	if _, err := session.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: "mcp://shop/absent"}); err == nil {
		t.Fatal("nothing was refused")
	}

	// The two label values that queries depend on.
	series := append(slices.Collect(maps.Keys(names)), `mcpres_resources{reason="Serving"}`, `mcpres_request_duration_seconds_count{method="resources/read"}`)
	eventually(t, func() error {
		scrape := replica.Metrics(t)
		for _, name := range series {
			if !strings.Contains(scrape, "\n"+name+"{") && !strings.Contains(scrape, "\n"+name+" ") {
				return fmt.Errorf("a scrape has no %s", name)
			}
		}
		return nil
	})
}
