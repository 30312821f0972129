package promclient

import (
	"cmp"
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"
)

const (
	canary = "canary-credential"
	empty  = `{"status":"success","data":{"resultType":"vector","result":[]}}`
)

func file(t *testing.T, path, content string) string {
	t.Helper()
	path = cmp.Or(path, filepath.Join(t.TempDir(), "file"))
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func ask(ctx context.Context, options Options, apiServer *rest.Config) error {
	client, err := New(options, apiServer)
	if err == nil {
		_, err = client.Queries.Instant(ctx, client.Scope("shop").Names(), time.Now())
	}
	return err
}

func TestRequests(t *testing.T) {
	got := make(chan string, 1)
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		got <- fmt.Sprintln(r.URL.Path, r.Header.Get("Authorization"), r.Header["X-Scope-Orgid"], r.FormValue("query"))
		_, _ = io.WriteString(w, empty)
	}))
	defer server.Close()
	ca := file(t, "", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	const names = ` count by (__name__) ({namespace="shop"})`
	for want, options := range map[string]Options{
		`/prom/api/v1/query Bearer token [a|b] count by (__name__) ({cluster="prod",ns="shop"})`: {
			URL: server.URL + "/prom/\n", CAFile: ca, TokenFile: file(t, "", "\ufefftoken\r\n"),
			Headers: []string{"x-scope-orgid = a|b"}, NamespaceLabel: "ns", Labels: []string{"cluster=prod"},
		},
		"/api/v1/query Basic bWU6cHc= []" + names:                                                            {URL: server.URL, CAFile: ca, Username: "me", PasswordFile: file(t, "", "pw\n")},
		"/api/v1/namespaces/monitoring/services/prometheus:9090/proxy/api/v1/query Bearer person []" + names: {URL: "monitoring/prometheus:9090"},
	} {
		apiServer := &rest.Config{Host: server.URL, BearerToken: "person", TLSClientConfig: rest.TLSClientConfig{CAFile: ca}}
		if err := ask(t.Context(), options, apiServer); err != nil {
			t.Errorf("%s: %v", want, err)
		} else if request := <-got; request != want+"\n" {
			t.Errorf("got %swant %s", request, want)
		}
	}
	if err := ask(t.Context(), Options{URL: server.URL}, nil); err == nil || !strings.Contains(err.Error(), "not trusted") {
		t.Errorf("without the CA: %v", err)
	}

	token := file(t, "", "first")
	client, err := New(Options{URL: server.URL, CAFile: ca, TokenFile: token}, nil)
	if err != nil {
		t.Fatal(err)
	}
	file(t, token, "rotated")
	if _, err := client.Queries.Instant(t.Context(), client.Scope("shop").Names(), time.Now()); err != nil || !strings.Contains(<-got, "Bearer rotated") {
		t.Errorf("the rotated token was not sent: %v", err)
	}
}

func TestFailuresQuoteNothing(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") }))
	defer elsewhere.Close()
	apiError := func(kind, text string) string {
		return fmt.Sprintf(`{"status":"error","errorType":%q,"error":"%s %s"}`, kind, text, canary)
	}
	for want, answer := range map[string]struct {
		status int
		body   string
	}{
		"redirect":                     {http.StatusTemporaryRedirect, canary},
		"HTTP 401":                     {http.StatusUnauthorized, canary},
		"HTTP 502":                     {http.StatusBadGateway, canary},
		"not from a Prometheus":        {http.StatusOK, "<html>" + canary},
		"cannot be read":               {http.StatusOK, `{"status":"success","data":{"resultType":"` + canary + `"}}`},
		"over the limit of 4 MiB":      {http.StatusOK, strings.Repeat(canary, MaxResponse/10)},
		"rejected the query":           {http.StatusBadRequest, apiError("bad_data", "")},
		"did not answer in time":       {http.StatusServiceUnavailable, apiError("timeout", "")},
		"more samples or series":       {http.StatusUnprocessableEntity, apiError("execution", "would load too many samples")},
		"could not evaluate the query": {http.StatusUnprocessableEntity, apiError(canary, "")},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", elsewhere.URL+"/"+canary)
			w.WriteHeader(answer.status)
			_, _ = io.WriteString(w, answer.body)
		}))
		err := ask(t.Context(), Options{URL: server.URL, TokenFile: file(t, "", canary)}, nil)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), canary) {
			t.Errorf("got %v, want %q", err, want)
		}
		server.Close()
	}
}

func TestBadOptions(t *testing.T) {
	const url = "http://127.0.0.1:1"
	for want, options := range map[string]Options{
		"must start with http":     {URL: "prometheus:9090"},
		"only with --local":        {URL: "monitoring/prometheus:9090"},
		"may not hold credentials": {URL: "http://me:" + canary + "@127.0.0.1:1"},
		"must be NAME=VALUE":       {URL: url, Headers: []string{"Authorization: " + canary}},
		"not a valid label name":   {URL: url, NamespaceLabel: "a b"},
		"is not NAME=VALUE":        {URL: url, Labels: []string{"cluster="}},
		"is the namespace label":   {URL: url, Labels: []string{"namespace=shop"}},
		"must be used together":    {URL: url, Username: "me"},
		"on one line":              {URL: url, TokenFile: file(t, "", canary+"\nmore")},
		"no PEM certificate":       {URL: url, CAFile: file(t, "", canary)},
	} {
		if _, err := New(options, nil); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), canary) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
