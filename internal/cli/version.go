package cli

import (
	"runtime"

	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/version"
)

func newVersion(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print natron's version",
		Args:  atMost(0),
		RunE: func(*cobra.Command, []string) error {
			platform := runtime.GOOS + "/" + runtime.GOARCH
			if a.forPeople() {
				return a.say("natron %s (%s, %s)", version.String(), runtime.Version(), platform)
			}
			return a.printData(map[string]string{"version": version.String(), "go": runtime.Version(), "platform": platform})
		},
	}
}
