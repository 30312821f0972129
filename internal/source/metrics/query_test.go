package metrics

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/source"
	"github.com/mcpres/mcpres/internal/source/metrics/promclient"
	"github.com/mcpres/mcpres/internal/testing/kindtest"
	"github.com/mcpres/mcpres/internal/testing/localcluster/prometheus"
	"github.com/mcpres/mcpres/internal/testing/sourcetest"
)

func TestQueries(t *testing.T) {
	ns := kindtest.NewNamespace(t)
	write(t, shared, ns.Name, history, map[string]value{
		`orders_total{pod="a",job="shop"}`:  rate(50),
		`orders_total{pod="b",job="shop"}`:  prometheus.Counter(2, from(20), 20),
		`queue_length{pod="a"}`:             func(d time.Duration) float64 { return d.Minutes() },
		`go_odd{text="one\nCritical: two"}`: prometheus.Constant(math.Inf(1)),
	})
	s := serve(t, ns, withQueries)
	var out strings.Builder
	for _, query := range []source.Query{
		{}, {Until: 24 * time.Hour},
		{PromQL: "rate(orders_total[2m])"},
		{PromQL: "queue_length", Since: 3 * time.Hour, Until: 30 * time.Minute},
		{PromQL: "go_odd"}, {PromQL: "no_such_metric"}, {PromQL: "1 + 1"}, {PromQL: `absent(up{job="web"})`},
		{PromQL: "sum(rate(orders_total[2m])"},
		{PromQL: "queue_length / ignoring (pod, job) orders_total"},
		{PromQL: "up", Since: 16 * 24 * time.Hour},
		{PromQL: "up", Since: time.Hour, Until: 2 * time.Hour},
	} {
		fmt.Fprintf(&out, "# %q since %v until %v\n%s\n", query.PromQL, query.Since, query.Until, ask(t, s, query))
	}
	checkGolden(t, ns, out.String())
}

func TestManySeries(t *testing.T) {
	ns := kindtest.NewNamespace(t)
	series := map[string]value{}
	for i := range 20000 {
		series[fmt.Sprintf(`requests{pod="web-%d",path="/items/%d",code="%d"}`, i%40, i/40, 200+i%2*300)] = prometheus.Constant(float64(i))
	}
	write(t, shared, ns.Name, 0, series)
	s := serve(t, ns, withQueries)
	all, some := ask(t, s, source.Query{PromQL: "requests"}), ask(t, s, source.Query{PromQL: `requests{path="/items/7"}`})
	if len(all) >= 8<<10 {
		t.Errorf("the answer has %d bytes", len(all))
	}
	checkGolden(t, ns, all+"\n"+some)
}

func TestRedactedValuesCannotBeConfirmed(t *testing.T) {
	const password, pin = "vkqzjwxpmfhrtbgd", "48291637"
	ns := kindtest.NewNamespace(t, "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: "+password+", other-password: '"+pin+"'}}")
	write(t, shared, ns.Name, time.Hour, map[string]value{
		`calls{pod="a",url="/login?user=` + password + `"}`: prometheus.Constant(1),
		`calls{pod="b",url="/"}`:                            prometheus.Constant(2),
		`logins{api_token="hunter2hunter2"}`:                prometheus.Constant(3),
		`named_` + password + `{pod="a"}`:                   prometheus.Constant(4),
	})
	writeUntil(t, shared, ns.Name, noon.Add(-48*time.Hour), time.Hour, map[string]value{`old{url="` + password + `"}`: prometheus.Constant(5)})
	s := serve(t, ns, withQueries)

	// Each query is asked with a right guess and with a wrong one.
	for _, c := range []struct{ query, right, wrong string }{
		{`calls{url=~".*user=%s.*"}`, "vkq", "abc"},
		{`count(calls{url!="/login?user=%s"})`, password, "something"},
		{`logins{api_token=~"%s.*"}`, "hun", "abc"},
		{`count({__name__=~"named_%s.*",pod="a"})`, "vkq", "abc"},
		{`count(old{url=~"%s.*"} offset 2d)`, "vkq", "abc"},
		{`calls and on (url) absent(none{url="/login?user=%s"})`, password, "something"},
		{`label_replace(calls, "part", "$1", "url", ".*=%s(...).*")`, "vkq", "abc"},
		{`absent(none{guess="%s"})`, password, "something"},
		{`vector(%s)`, pin, "48291638"},
	} {
		right, wrong := ask(t, s, source.Query{PromQL: fmt.Sprintf(c.query, c.right)}), ask(t, s, source.Query{PromQL: fmt.Sprintf(c.query, c.wrong)})
		if right != wrong {
			t.Errorf("%s confirms a guess:\n%s%s", c.query, right, wrong)
		}
	}
	fixed := serve(t, ns, `source: {metrics: {query: 'label_replace(calls, "part", "$1", "url", ".*=(....).*")'}}`)
	_, err := fixed.Read(t.Context(), nil)
	kindtest.Fails(t, err, failure.ReasonRefused, `"url"`)

	shown := ask(t, s, source.Query{}) + ask(t, s, source.Query{PromQL: `calls{pod="a"} or logins`})
	kindtest.Holds(t, shown, `url="/login?user=[REDACTED]"`, `api_token="[REDACTED]"`, "named_[REDACTED]")
	kindtest.Lacks(t, shown, password, "hunter2")
}

func TestFixedQuery(t *testing.T) {
	ns := kindtest.NewNamespace(t)
	write(t, shared, ns.Name, time.Hour, map[string]value{`depth{queue="mail"}`: prometheus.Constant(7), `private{}`: prometheus.Constant(1)})
	s := serve(t, ns, `{uri: "metrics://queues/{name}", source: {metrics: {query: 'depth{queue=~"$(name)"}'}}}`)
	kindtest.Holds(t, kindtest.Read(t, s, source.Params{"name": "mail"}).Data, `depth{queue="mail"} now 7`)
	for _, name := range []string{".*", `mail"} or private{a="`, `\`} {
		kindtest.Holds(t, kindtest.Read(t, s, source.Params{"name": name}).Data, "No series")
	}
	_, err := s.Query(t.Context(), nil, source.Query{PromQL: "private"})
	kindtest.Fails(t, err, failure.ReasonNoQueries)

	for _, spec := range []string{
		`{uri: "metrics://q/{name}", source: {metrics: {query: "$(name)"}}}`,
		`source: {metrics: {query: "rate(depth"}}`,
		`source: {metrics: {queries: Enabled, selector: {matchLabels: {app: web}}}}`,
	} {
		_, err := sourcetest.Build(t.Context(), serverOf(t, ns, promclient.Options{}).Kind(), ns.Resource(spec))
		kindtest.Fails(t, err, v1alpha1.ReasonInvalidParameter, "spec.source.metrics")
	}
}
