package harness

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/mcpres/mcpres/internal/operator"
)

// Operator is a running replica. Two that both lead would fight over status, so tests that start one
// do not run in parallel. Those that need no flags can use SharedInstall.
type Operator struct {
	// URL is that of /mcp, and Address its host and port.
	URL, Address string
	// HealthURL and MetricsURL are those of the other two ports, with no path.
	HealthURL, MetricsURL string
	// Stop shuts it down as SIGTERM does, and waits. It is also called when the test ends.
	Stop func()

	log lockedBuffer
}

// Start runs an operator with these flags on free ports, and waits until it is ready.
func Start(t testing.TB, flags ...string) *Operator {
	t.Helper()
	return StartAs(t, OperatorConfig, flags...)
}

// StartAs is Start with another way to the API server, such as a localcluster.Proxy.
func StartAs(t testing.TB, config *rest.Config, flags ...string) *Operator {
	t.Helper()
	o := Launch(t, config, flags...)
	Eventually(t, o.Ready)
	return o
}

// Launch is StartAs, but waits only until the ports are open.
func Launch(t testing.TB, config *rest.Config, flags ...string) *Operator {
	t.Helper()
	const free = "-bind-address=127.0.0.1:0"
	options, err := operator.Parse(append([]string{"--mcp" + free, "--health-probe" + free, "--metrics" + free, "--leader-election-namespace=" + System}, flags...)...)
	Check(t, err)
	o := &Operator{}
	options.Log = &o.log
	settings, err := options.Settle()
	Check(t, err)

	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- operator.Run(ctx, config, settings) }()
	o.Stop = sync.OnceFunc(func() {
		cancel()
		// A connection that a client opened and never used would hold the drain up for five seconds.
		HTTPClient.CloseIdleConnections()
		if err := <-ended; err != nil {
			t.Errorf("the operator failed: %v", err)
		}
	})
	t.Cleanup(func() {
		o.Stop()
		o.logIfFailed(t)
	})
	Eventually(t, func() error {
		if len(ended) > 0 {
			t.FailNow()
		}
		return o.findPorts()
	})
	return o
}

func (o *Operator) logIfFailed(t testing.TB) {
	if log := o.Log(); t.Failed() {
		t.Logf("the end of the operator's log:\n%s", log[max(0, len(log)-3000):])
	}
}

func (o *Operator) findPorts() error {
	for line := range strings.Lines(o.Log()) {
		var said struct {
			Msg, Port, Address string
			TLS                bool
		}
		if json.Unmarshal([]byte(line), &said) != nil || said.Msg != "listening" {
			continue
		}
		switch said.Port {
		case "mcp":
			if o.Address, o.URL = said.Address, "http://"+said.Address+"/mcp"; said.TLS {
				o.URL = "https://" + said.Address + "/mcp"
			}
		case "metrics":
			o.MetricsURL = "http://" + said.Address
		case "health-probe":
			o.HealthURL = "http://" + said.Address
			return nil
		}
	}
	return errors.New("the operator is not listening")
}

// Ready returns nil if /readyz says so.
func (o *Operator) Ready() error {
	_, err := get(o.HealthURL + "/readyz")
	return err
}

// Log returns all that the operator has logged, audit lines included.
func (o *Operator) Log() string {
	o.log.mu.Lock()
	defer o.log.mu.Unlock()
	return o.log.buffer.String()
}

// Metrics returns a scrape.
func (o *Operator) Metrics(t testing.TB) string {
	t.Helper()
	scrape, err := get(o.MetricsURL + "/metrics")
	Check(t, err)
	return scrape
}

// AwaitMetric waits until a scrape has this line, such as "mcpres_subscribers 1".
func (o *Operator) AwaitMetric(t testing.TB, line string) {
	t.Helper()
	Eventually(t, func() error {
		if !strings.Contains(o.Metrics(t), "\n"+line+"\n") {
			return fmt.Errorf("no metric reads %s", line)
		}
		return nil
	})
}

func get(url string) (string, error) {
	request, err := http.NewRequestWithContext(context.Background(), http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	reply, err := HTTPClient.Do(request)
	if err != nil {
		return "", err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if reply.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s: %s %s", url, reply.Status, body)
	}
	return string(body), err
}

type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(data)
}
