// Command natron turns events into isolated, journaled runs of Salt's SLS files.
package main

import (
	"os"

	"github.com/natron/natron/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args, os.Stdin, os.Stdout, os.Stderr)) }
