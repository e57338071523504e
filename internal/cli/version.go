package cli

import (
	"errors"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/grains"
	"github.com/natron/natron/internal/version"
)

func newVersion(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print natron's version",
		Long: `Print natron's version: its tag, or between tags a version that ends in the commit.
+dirty means that files had been changed, and devel that Go recorded no version, as with
"go run". For a bug report, "natron --versions-report" adds the libraries and the system.`,
		Args: atMost(0),
		RunE: func(*cobra.Command, []string) error {
			platform := runtime.GOOS + "/" + runtime.GOARCH
			if a.forPeople() {
				return a.say("natron %s (%s, %s)", version.String(), runtime.Version(), platform)
			}
			return a.printData(map[string]string{"version": version.String(), "go": runtime.Version(), "platform": platform})
		},
	}
}

// declareVersion adds Salt's --version and --versions-report. Both go by way of cobra's
// version flag, which is answered before a command asks for its arguments.
func declareVersion(root *cobra.Command) {
	root.Version = "natron " + version.String()
	root.SetVersionTemplate("{{.Version}}\n")
	root.InitDefaultVersionFlag()
	root.Flags().Lookup("version").Usage = "print natron's version"
	root.Flags().BoolFuncP("versions-report", "V", "print the versions of natron, its libraries and the system", func(given string) error {
		if given != "true" {
			return errors.New("it takes no value")
		}
		root.Version = version.ReportText(version.String(), grains.Detect(""))
		return root.Flags().Set("version", "true")
	})
}
