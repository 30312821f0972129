// Command program prints the path of helm, kubectl or a release tool, which it installs if need be.
package main

import (
	"context"
	"fmt"
	"os"

	"github.com/mcpres/mcpres/internal/testing/localcluster/programs"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: program NAME")
		os.Exit(2)
	}
	path, err := find(context.Background(), os.Args[1])
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Println(path)
}

func find(ctx context.Context, name string) (string, error) {
	switch name {
	case "helm":
		return programs.Helm(ctx)
	case "kubectl":
		return programs.Kubectl(ctx)
	}
	return programs.ReleaseTool(ctx, name)
}
