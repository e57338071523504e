// Command natron turns events into isolated, journaled runs of Salt's SLS files.
package main

import (
	"os"
	_ "time/tzdata" // for a rule's timezone on a machine without zone files

	"github.com/natron/natron/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args, os.Stdin, os.Stdout, os.Stderr)) }
