package clidoc

import (
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
)

func sample() (root, sub *cobra.Command) {
	root = &cobra.Command{Use: "natron", Short: "Do it all"}
	root.PersistentFlags().StringP("config-dir", "c", "", "the `DIR` of settings")
	sub = &cobra.Command{
		Use: "find GLOB", Short: "Find things", Run: func(*cobra.Command, []string) {},
		Long:    "Reads *.sls, and\n.hidden files too.\n\n  - a: 1\n    b: 2",
		Example: `  natron find 'web\d'`,
	}
	sub.Flags().Int("limit", 50, "at most `N`, as a|b")
	sub.Flags().Bool("daemon", false, "")
	sub.Flags().Lookup("daemon").Hidden = true
	root.AddCommand(sub, &cobra.Command{Use: "internal", Hidden: true, Run: sub.Run})
	return root, sub
}

func TestAManPageKeepsTextAsTyped(t *testing.T) {
	_, sub := sample()
	assert.Equal(t, `.TH NATRON\-FIND 1 "2030-01-02" "natron v1.2.3" "natron manual"
.nh
.ad l
.SH NAME
natron\-find \- Find things
.SH SYNOPSIS
natron find GLOB [FLAG...]
.SH DESCRIPTION
Reads *.sls, and
\&.hidden files too.
.PP
.RS 2
.nf
\- a: 1
  b: 2
.fi
.RE
.SH OPTIONS
.TP
\fB\-\-limit\fR \fIN\fR
at most N, as a|b (default 50)
.SH COMMON OPTIONS
.TP
\fB\-c, \-\-config\-dir\fR \fIDIR\fR
the DIR of settings
.SH EXAMPLES
.nf
natron find \(aqweb\ed\(aq
.fi
.SH SEE ALSO
.BR natron (1)
`, Man(sub, "v1.2.3", "2030-01-02"))
}

func TestMarkdownEscapesProseAndLeavesOutWhatIsHidden(t *testing.T) {
	root, _ := sample()
	page := Markdown(root)
	assert.Contains(t, page, "| [`find`](#natron-find) | Find things |")
	assert.Contains(t, page, `Reads \*.sls`)
	assert.Contains(t, page, "| `--limit N` | at most N, as a\\|b (default 50) |")
	assert.NotContains(t, page, "daemon")
	assert.NotContains(t, page, "internal")
}
