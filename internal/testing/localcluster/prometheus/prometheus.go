// Package prometheus runs a real Prometheus on loopback, for tests.
package prometheus

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	"github.com/klauspost/compress/snappy"
	"github.com/prometheus/prometheus/prompb"
	"github.com/prometheus/prometheus/promql/parser"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/mcpres/mcpres/internal/testing/localcluster/programs"
)

// run starts a command in the directory $1 and waits for its own input to close. It then ends the command
// and removes the directory, so nothing is left even if this process is killed.
const run = `trap '' INT TERM HUP
dir=$1
shift
cd "$dir" || exit
"$@" >log 2>&1 </dev/null &
read -r _
kill -KILL $!
wait
rm -rf "$dir"`

// Server is a running Prometheus.
type Server struct {
	// URL is on loopback.
	URL string

	stop func() error
}

// Start starts a server with the machine's Prometheus, or else installs one. config is its configuration
// file, which may be empty.
func Start(ctx context.Context, config string) (*Server, error) {
	program, err := locate(ctx)
	if err != nil {
		return nil, err
	}
	address, err := freeAddress(ctx)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "mcpres-prometheus-")
	if err != nil {
		return nil, err
	}
	// A long block lets Write go back for days, in any order of series.
	cmd := exec.CommandContext(context.WithoutCancel(ctx), "sh", "-c", run, "run", dir, program, "--config.file=prometheus.yml",
		"--web.listen-address="+address, "--web.enable-remote-write-receiver",
		"--storage.tsdb.path=data", "--storage.tsdb.min-block-duration=30d", "--storage.tsdb.max-block-duration=30d")
	lifeline, err := cmd.StdinPipe()
	if err = errors.Join(err, os.WriteFile(filepath.Join(dir, "prometheus.yml"), []byte(config), 0o600)); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	s := &Server{URL: "http://" + address, stop: sync.OnceValue(func() error { return errors.Join(lifeline.Close(), cmd.Wait()) })}
	if wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		err = s.send(ctx, http.MethodGet, "/-/ready", nil)
		return err == nil, nil
	}) != nil {
		log, _ := os.ReadFile(filepath.Join(dir, "log"))
		return nil, errors.Join(fmt.Errorf("starting Prometheus: %w\n%s", err, log), s.Stop())
	}
	return s, nil
}

// Stop ends the server and removes its files. It may be called again.
func (s *Server) Stop() error { return s.stop() }

// Series is a series to write.
type Series struct {
	// Metric is its name and labels, as in up{job="web"}.
	Metric string
	// Value returns the sample at a time since the start of the span.
	Value func(elapsed time.Duration) float64
}

// Constant is the Value of a gauge that does not change.
func Constant(value float64) func(time.Duration) float64 {
	return func(time.Duration) float64 { return value }
}

// Counter is the Value of a counter that grows at one rate a second, and from a time on at another.
func Counter(before float64, change time.Duration, after float64) func(time.Duration) float64 {
	return func(elapsed time.Duration) float64 {
		return before*min(elapsed, change).Seconds() + after*max(0, elapsed-change).Seconds()
	}
}

// Write stores a sample of each series every 30 seconds over the span before end, which may be days ago.
func (s *Server) Write(ctx context.Context, end time.Time, span time.Duration, all ...Series) error {
	var request prompb.WriteRequest
	for _, series := range all {
		metric, err := parser.NewParser(parser.Options{}).ParseMetric(series.Metric)
		if err != nil {
			return fmt.Errorf("%s: %w", series.Metric, err)
		}
		stored := prompb.TimeSeries{Labels: prompb.FromLabels(metric, nil)}
		for elapsed := time.Duration(0); elapsed <= span; elapsed += 30 * time.Second {
			stored.Samples = append(stored.Samples, prompb.Sample{Timestamp: end.Add(elapsed - span).UnixMilli(), Value: series.Value(elapsed)})
		}
		request.Timeseries = append(request.Timeseries, stored)
	}
	body, err := request.Marshal()
	if err != nil {
		return err
	}
	return s.send(ctx, http.MethodPost, "/api/v1/write", snappy.Encode(nil, body))
}

func (s *Server) send(ctx context.Context, method, path string, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, method, s.URL+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/x-protobuf")
	request.Header.Set("Content-Encoding", "snappy")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if text, _ := io.ReadAll(response.Body); response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("%s: %s: %s", path, response.Status, text)
	}
	return nil
}

func freeAddress(ctx context.Context) (string, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

// aptScript takes a lock because test packages run side by side. It takes the program out of the package,
// since installing that would start a server on every interface.
const aptScript = `set -e
exec 9</var/lib/apt
flock 9
[ -x /usr/local/bin/prometheus ] && exit
dir=$(mktemp -d)
trap 'rm -rf "$dir"' EXIT
cd "$dir"
apt-get update -q
apt-get download -q prometheus
dpkg-deb --extract prometheus_*.deb .
install usr/bin/prometheus /usr/local/bin/prometheus`

// locate returns the path of prometheus, installing it if need be.
func locate(ctx context.Context) (string, error) {
	if path, err := exec.LookPath("prometheus"); err == nil {
		return path, nil
	}
	dir, err := programs.Conda(ctx, "prometheus")
	if errors.Is(err, programs.ErrNoMicromamba) && os.Geteuid() == 0 {
		fmt.Fprintln(os.Stderr, "Installing prometheus with apt-get")
		dir = "/usr/local/bin"
		_, err = programs.Output(exec.CommandContext(ctx, "sh", "-c", aptScript))
	}
	if err != nil {
		return "", fmt.Errorf("put prometheus 2.33 or later on PATH, or install micromamba: %w", err)
	}
	return filepath.Join(dir, "prometheus"), nil
}
