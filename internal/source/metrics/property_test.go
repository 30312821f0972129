package metrics

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/mcpres/mcpres/internal/source"
	"github.com/mcpres/mcpres/internal/source/metrics/promclient"
	"github.com/mcpres/mcpres/internal/testing/kindtest"
	"github.com/mcpres/mcpres/internal/testing/localcluster/prometheus"
	"github.com/mcpres/mcpres/internal/testing/sourcetest"
)

// grammar makes queries. <name> stands for one of that rule's forms, and OWN for the namespace.
var grammar = map[string][]string{
	"query": {
		"<selector>", "<selector>", "<selector> offset 10m", "rate(<selector>[5m])", "count_over_time(<selector>[1h] offset 5m)",
		"<aggregate> by (<label>) (<query>)", "<aggregate> without (<label>) (<query>)", "<aggregate>(<query>)", "quantile(scalar(<query>), <query>)",
		"(<query>) <operator> (<query>)", "(<query>) <operator> on (<label>) (<query>)", "(<query>) * on () group_left (<label>) (<query>)",
		"max_over_time((<query>)[20m:5m])", "absent(<selector>)", "absent_over_time(<selector>[10m])", "vector(scalar(<query>))", "-(<query>)",
		"timestamp(<query>)", "<query> # } or theirs\n", "<query> # \r or theirs", "<rare>",
	},
	"rare": {
		"info(<query>)", `label_replace(<query>, "namespace", "bank", "", "")`, `label_replace(<query>, "pod", "$1", "<label>", "(.*)")`,
		`label_join(<query>, "pod", "-", "<label>", "namespace")`, `count_values("pod", <query>)`, "<selector> @ end()", "<query>)", `{a="1" or namespace="bank"}`,
	},
	"selector": {"<metric>", "<metric>", "<metric>{<matcher>}", "<metric>{<matcher>,<matcher>}", `{__name__=~".+"}`, `{"<metric>",<matcher>}`, `{__name__=~"t.*|both",<matcher>}`},
	"metric":   {"both", "both", "ours", "theirs", "ALERTS"},
	"matcher": {
		`<label>=~".*"`, `<label>=~".*"`, `<label>!=""`, `<label><match>"<value>"`, `pod<match>"<value>"`, `"namespace"=~"OWN|bank|"`, `path!~"/secret.*"`,
		`pod!="\"} or theirs{pod!=\""`, "pod!=`\\`",
	},
	"label":     {"namespace", "cluster", "pod", "pod", "path"},
	"match":     {"=", "!=", "=~", "!~"},
	"value":     {"", "OWN", "bank", "OWN.+", "prod", "test", "web-1-aaaaa", "web.*"},
	"aggregate": {"sum", "count", "max", "group"},
	"operator":  {"+", "or", "and", "unless", "> bool"},
}

var rule = regexp.MustCompile(`<\w+>`)

func generate(random *rand.Rand, name string, depth int) string {
	forms := grammar[name]
	if name == "query" && depth > 2 {
		forms = forms[:5]
	}
	return rule.ReplaceAllStringFunc(forms[random.IntN(len(forms))], func(inner string) string { return generate(random, strings.Trim(inner, "<>"), depth+1) })
}

// Two servers have the same series of one namespace. The second also has those of other namespaces, of no
// namespace, and of the same namespace in another cluster.
func TestOtherNamespacesMakeNoDifference(t *testing.T) {
	ns := kindtest.NewNamespace(t)
	deploy(t, ns, "web", 2, true)
	alone, err := prometheus.Start(t.Context(), "")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = alone.Stop() }()

	series := func(cluster, only, path string, scale float64) map[string]value {
		all := map[string]value{}
		for i, pod := range []string{"web-1-aaaaa", "web-1-bbbbb"} {
			for j, name := range []string{"both", only, "ALERTS", "container_memory_working_set_bytes", "http_requests_total"} {
				metric := fmt.Sprintf(`%s{cluster=%q,pod=%q,path=%q,container="app",code="500",alertstate="firing",alertname=%q}`, name, cluster, pod, path, only)
				all[metric] = rate(scale * float64(1+i+2*j))
			}
		}
		return all
	}
	for _, server := range []*prometheus.Server{alone, shared} {
		write(t, server, ns.Name, history, series("prod", "ours", "/", 1))
	}
	for _, other := range [][2]string{{"bank", "prod"}, {ns.Name + "x", "prod"}, {"", "prod"}, {ns.Name, "test"}, {ns.Name, ""}} {
		write(t, shared, other[0], history, series(other[1], "theirs", "/secret?password=hunter2hunter2", 1024))
	}

	var servers []*Server
	var sources []*sourcetest.Served
	for _, url := range []string{alone.URL, shared.URL} {
		servers = append(servers, serverOf(t, ns, promclient.Options{URL: url, Labels: []string{"cluster=prod"}}))
		sources = append(sources, serveFrom(t, ns, servers[len(servers)-1], withQueries))
	}
	withSeries := 0
	compare := func(what string, answer func(side int) string) {
		t.Helper()
		want, got := answer(0), answer(1)
		if got != want {
			t.Fatalf("%s\nalone:\n%s\namong others:\n%s", what, want, got)
		}
		if strings.Contains(got, " now ") {
			withSeries++
		}
	}
	compare("the summary", func(side int) string { return kindtest.Read(t, sources[side], nil).Data })
	compare("the names", func(side int) string { return ask(t, sources[side], source.Query{}) })

	random := rand.New(rand.NewPCG(23, 1))
	const queries = 600
	for i := range queries {
		text := strings.ReplaceAll(generate(random, "query", 0), "OWN", ns.Name)
		compare(text, func(side int) string {
			return ask(t, sources[side], source.Query{PromQL: text, Since: 5 * time.Minute})
		})
		if i%3 != 0 {
			continue
		}
		// The same as a fixed query, which may write labels, with a hostile parameter.
		resource := ns.Resource(`{uri: "metrics://q/{p}", source: {metrics: {}}}`)
		resource.Spec.Source.Metrics.Query = text + "\n or both{pod=~\"$(p)\"}"
		params := source.Params{"p": generate(random, "matcher", 0) + `"} or theirs #`}
		compare("fixed: "+text, func(side int) string {
			s, err := sourcetest.Build(t.Context(), servers[side].Kind(), resource)
			if err != nil {
				return ""
			}
			content, err := s.Read(t.Context(), params)
			if err != nil {
				return err.Error()
			}
			return content.Report.Text()
		})
	}
	if withSeries < queries/3 {
		t.Errorf("only %d answers had series", withSeries)
	}
	t.Logf("%d answers had series", withSeries)

	// Without the forced label, the second server's answers do differ.
	loose := serveFrom(t, ns, serverOf(t, ns, promclient.Options{URL: shared.URL}), withQueries)
	kindtest.Holds(t, ask(t, loose, source.Query{}), "theirs")
}
