// Command incidents seeds faults, harmful changes and outages on a real cluster, and reports what mcpres and its
// peer show of their causes to scripted readers. It measures what is shown, not what a model would conclude.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"golang.org/x/sync/errgroup"
)

type options struct{ mcpres, image, shopImage, only, save, record string }

func main() {
	var o options
	flag.StringVar(&o.mcpres, "mcpres", "bin/mcpres", "The `PATH` of mcpres")
	flag.StringVar(&o.image, "image", "busybox", "The `IMAGE` of the seeded pods, with busybox's programs on its PATH")
	flag.StringVar(&o.shopImage, "shop-image", "localhost/mcpres-shop:1", "The `IMAGE` of hack/shop, which the outages run")
	flag.StringVar(&o.only, "only", "", "Seed only these `NAMES`, with commas between them: faults, changes, outages, releases, metrics, or those in incidents.yaml")
	flag.StringVar(&o.save, "save", "", "Write every call and its answer into this `DIRECTORY`")
	flag.StringVar(&o.record, "record", "", "Write each incident's objects into this `DIRECTORY`, as a golden file for internal/diagnose")
	if flag.Parse(); flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	// Signals stay caught until the end, so that a second Ctrl-C does not cut the clean-up short.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx, o)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "incidents:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o options) (err error) {
	catalog, err := loadCatalog()
	if err != nil {
		return err
	}
	incidents, err := catalog.choose(strings.FieldsFunc(o.only, func(r rune) bool { return r == ',' || r == ' ' }))
	if err != nil {
		return err
	}
	c, err := openCluster(ctx, o.image)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.cleanUp(context.WithoutCancel(ctx))) }()

	t := &trial{options: o, cluster: c, planted: catalog.Planted}
	if err := t.start(ctx, incidents); err != nil {
		return err
	}
	var quick, slow, tainting []*incident
	for _, i := range incidents {
		switch {
		case i.Taint != nil:
			tainting = append(tainting, i)
		case i.Group == metrics:
			slow = append(slow, i)
		default:
			quick = append(quick, i)
		}
	}
	both, bothCtx := errgroup.WithContext(ctx)
	both.Go(func() error { return t.investigate(bothCtx, quick, faultAge) })
	both.Go(func() error { return t.investigate(bothCtx, slow, metricAge) })
	if err := both.Wait(); err != nil {
		return err
	}
	// These come last and alone, so that no other pod meets the taint.
	for _, i := range tainting {
		if err := t.investigateTainted(ctx, i); err != nil {
			return err
		}
	}
	return writeReport(os.Stdout, t.results)
}

func progress(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }
