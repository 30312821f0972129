// Command mcpres is the operator (mcpres serve) and its client. It also works as kubectl-mcpres.
package main

import (
	"os"

	"github.com/mcpres/mcpres/internal/cli"
)

func main() { os.Exit(cli.Main(serveCommand())) }
