// Wheelhouse is a self-hosted web console for AI agents. This program is its
// server and its command line.
package main

import (
	"os"

	"example.com/wheelhouse/internal/cli"
	_ "example.com/wheelhouse/internal/initialheap"
)

func main() { os.Exit(cli.Main()) }
