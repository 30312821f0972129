package promql

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

var shop = Scope{"namespace": "shop", "cluster": "prod"}

func TestFree(t *testing.T) {
	const own = `cluster="prod",namespace="shop"`
	for text, want := range map[string]string{
		`up`:                                `up{` + own + `}`,
		"\ufeffup # } or secret\r\n":        `up{` + own + `}`,
		`up{namespace=~".*"}`:               `up{` + own + `}`,
		`{namespace="shop"}`:                `{` + own + `}`,
		`{__name__=~".+"}`:                  `{__name__=~".+",` + own + `}`,
		`up{a="\"} or secret{a=\""}`:        `up{a="\"} or secret{a=\"",` + own + `}`,
		`topk(scalar(a), b)`:                `topk(scalar(a{` + own + `}), b{` + own + `})`,
		`max_over_time(rate(a[5m])[1h:1m])`: `max_over_time(rate(a{` + own + `}[5m])[1h:1m])`,
		`-(a offset 1h) or vector(1)`:       `-(a{` + own + `} offset 1h) or vector(1)`,
		`sum by ("a) (secret") (up)`:        `sum by ("a) (secret") (up{` + own + `})`,
	} {
		if query, err := shop.Free(text); err != nil || query.String() != want {
			t.Errorf("%q:\n got %s, %v\nwant %s", text, query, err, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]string{
		`up{`:                             "not valid PromQL",
		`up{a="1" or b="2"}`:              "not valid PromQL",
		`info(up)`:                        "not enabled",
		`up[5m]`:                          "range vector",
		`"text"`:                          "returns a string",
		`up{namespace="bank"}`:            `only series with namespace="shop"`,
		`up{cluster!="prod"}`:             `only series with cluster="prod"`,
		`up @ 100`:                        "may not use @",
		`up offset -1h`:                   "negative offset",
		`rate(up[5m*2])`:                  "duration",
		`rate(up[10d] offset 6d)`:         "15 days",
		`rate(up[200y] offset 200y)`:      "15 days",
		`max_over_time(vector(1)[1d:1s])`: "11000 steps",
		`sum_over_time(sum_over_time(up[1h:10s])[1h:10s])`: "11000 steps",
		`label_replace(up, "a", "$1", "b", "(.)")`:         "label_replace is not available",
		`label_join(up, "a", "", "b")`:                     "label_join is not available",
		`count_values("a", up)`:                            "count_values is not available",
		strings.Repeat("up+", 2000) + "up":                 "the limit is 2048",
	} {
		if query, err := shop.Free(text); err == nil || !strings.Contains(err.Error(), want) || query.String() != "" {
			t.Errorf("%.60q: got %s, %v; want a refusal with %q", text, query, err, want)
		}
	}
	for _, scope := range []Scope{nil, {"namespace": ""}} {
		if query, err := scope.Free("up"); err == nil {
			t.Errorf("the scope %v gave %s", scope, query)
		}
	}
}

func TestParametersAreOnlyLabelValues(t *testing.T) {
	scope, values := Scope{"namespace": "shop"}, map[string]string{"PARAM": `.*"} or secret{a="`}
	for text, want := range map[string]string{
		`up{pod="PARAM"}`:     `up{namespace="shop",pod=".*\"} or secret{a=\""}`,
		`up{pod=~"PARAM-.*"}`: `up{namespace="shop",pod=~"\\.\\*\"\\} or secret\\{a=\"-.*"}`,
		`PARAM`:               "", `{__name__="PARAM"}`: "", `up{PARAM="a"}`: "", `sum by (PARAM) (up)`: "", `up{namespace="PARAM"}`: "",
		`label_replace(up, "a", "PARAM", "", "")`: "",
	} {
		if query, err := scope.Fixed(text, values); query.String() != want || (err == nil) != (want != "") {
			t.Errorf("%s:\n got %s, %v\nwant %s", text, query, err, want)
		}
	}
}

func TestWhatAQueryReads(t *testing.T) {
	query, err := Scope{"namespace": "shop"}.Fixed(`label_replace(max_over_time(rate(a{url=~"x.*",job!="",Zone="z"}[5m] offset 1m)[1h:1m]), "to", "$1", "from", "(.*)")
		or absent({__name__=~"b.*",pod="web"})`, nil)
	if err != nil {
		t.Fatal(err)
	}
	const want = `[__name__ Zone from pod to url] [pod] [{__name__="a",namespace="shop"} {__name__=~"b.*",namespace="shop"}]`
	if got := fmt.Sprint(query.Compared, query.Echoed, query.Selectors); got != want || query.Lookback != 66*time.Minute {
		t.Errorf("got %s and %v\nwant %s", got, query.Lookback, want)
	}
}
