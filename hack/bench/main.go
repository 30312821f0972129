// Command bench measures the mcpres binary on a local control plane, beside a peer and bare servers,
// and prints how each figure compares with its goal. docs/performance.md has the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/mcpres/mcpres/hack/bench/measure"
	"github.com/mcpres/mcpres/hack/bench/rig"
)

func main() {
	var err error
	if len(os.Args) > 1 && os.Args[1] == rig.BareCommand {
		err = rig.ServeBare(os.Args[2:])
	} else {
		err = run()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() error {
	b := &measure.Bench{}
	all := strings.Join(measure.Names(), ",")
	flag.StringVar(&b.Rig.Binary, "mcpres", "bin/mcpres", "The binary to measure")
	flag.StringVar(&b.Baseline, "baseline", "", "Another mcpres binary, such as the last release, to compare reads with")
	flag.StringVar(&b.Profiles, "profiles", "", "Save the operator's CPU and heap profiles in this directory")
	only := flag.String("only", all, "The measures to run")
	small := flag.Bool("small", false, "Run at about a tenth of the scale, to try a change")
	chart := flag.String("chart", "docs/performance.svg", "Where a full run draws its chart")
	flag.Parse()

	chosen := strings.Split(*only, ",")
	switch {
	case flag.NArg() > 0, slices.ContainsFunc(chosen, func(name string) bool { return !slices.Contains(measure.Names(), name) }):
		return fmt.Errorf("choose measures with --only, from %s", all)
	case *only == "baseline" && b.Baseline == "":
		return errors.New("name the binary to compare with: --baseline PATH")
	case runtime.GOOS != "linux":
		return errors.New("memory and CPU time are read from /proc, which needs Linux")
	}
	if b.Scale = measure.Full; *small {
		b.Scale = measure.Small
	}
	// What was measured before a failure is still worth having.
	if err := errors.Join(runMeasures(b, chosen), b.Report.WriteMarkdown(os.Stdout)); err != nil || *small || *only != all {
		return err
	}
	return os.WriteFile(*chart, b.Report.Chart(), 0o644)
}

func runMeasures(b *measure.Bench, names []string) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	ctrllog.SetLogger(logr.Discard())
	if b.Rig.Dir, err = os.MkdirTemp("", "mcpres-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.Rig.Dir)

	fmt.Fprintf(os.Stderr, "%s on %s/%s, %d cores\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	for _, name := range names {
		began := time.Now()
		fmt.Fprintf(os.Stderr, "Measuring %s... ", name)
		if err := b.Run(ctx, name); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		fmt.Fprintln(os.Stderr, time.Since(began).Round(time.Second))
	}
	return nil
}
