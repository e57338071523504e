package conventions

import (
	"flag"
	"go/types"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"
)

var update = flag.Bool("update", false, "add what is new to docs/go-api.txt") //nolint:gochecknoglobals // a flag must exist before the tests start

// publicPackages returns each after those that it imports.
func publicPackages(t *testing.T) (public []*types.Package) {
	dirs := []string{"./value", "./renderers", "./reactor", "./orchestrate", "./engine"}
	loaded, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedFiles | packages.NeedTypes, Dir: root}, dirs...)
	require.NoError(t, err)
	for _, dir := range dirs {
		i := slices.IndexFunc(loaded, func(p *packages.Package) bool { return p.Name == filepath.Base(dir) })
		require.GreaterOrEqual(t, i, 0, "%s is gone", dir)
		require.Empty(t, loaded[i].Errors)
		// go test keeps a result until a file changes that this very process has looked at.
		for _, file := range loaded[i].GoFiles {
			require.FileExists(t, file)
		}
		public = append(public, loaded[i].Types)
	}
	return public
}

// compare lists how the present packages differ from a listing.
func compare(t *testing.T, listing []byte, present []*types.Package) (broken, added []string) {
	promised := readListing(t, listing, present)
	for _, pkg := range present {
		for _, change := range apidiff.Changes(promised[pkg.Path()], pkg).Changes {
			if change.Compatible {
				added = append(added, pkg.Name()+"."+change.Message)
			} else {
				broken = append(broken, pkg.Name()+"."+change.Message)
			}
		}
	}
	return broken, added
}

func TestTheGoAPIKeepsItsPromises(t *testing.T) {
	path, present := filepath.Join(root, "docs", "go-api.txt"), publicPackages(t)
	listing, err := os.ReadFile(path)
	require.NoError(t, err)
	broken, added := compare(t, listing, present)
	require.Empty(t, broken, "this would break the programs that embed natron")
	if *update {
		require.NoError(t, os.WriteFile(path, writeListing(t, present), 0o644))
	} else if len(added) > 0 {
		t.Logf("not promised until -update:\n%s", strings.Join(added, "\n"))
	}
}

// Each case changes the past, so that the present code seems to have made the opposite change.
func TestBreakingChangesAreToldFromAdditions(t *testing.T) {
	present := publicPackages(t)
	listing := writeListing(t, present)
	broken, added := compare(t, listing, present)
	require.Empty(t, append(broken, added...), "a listing leaves nothing out")

	for _, c := range []struct{ now, before, broken, added string }{
		{now: `func Truth`, before: "func Gone()\n$0", broken: "value.Gone: removed"},
		{now: `func Truth\(v Value\)`, before: "func Truth(v Map)", broken: "value.Truth: changed from func(Map) bool to func(Value) bool"},
		{now: `type Config struct \{`, before: "$0\nGone int", broken: "engine.Config.Gone: removed"},
		{now: `\tHas\(name string\) bool`, broken: "renderers.Caller.Has: added"},
		{now: `(const Secret Mark =) 2`, before: "$1 4", broken: "value.Secret: value changed from 4 to 2"},
		{now: `\tData +value\.Map(\n\tTime)`, before: "Data value.List$1", broken: "reactor.Event.Data: changed from"},
		{now: `func Truth.*`, added: "value.Truth: added"},
		{now: `\tFileRoots .*`, added: "engine.Config.FileRoots: added"},
	} {
		broken, added := compare(t, regexp.MustCompile(c.now).ReplaceAll(listing, []byte(c.before)), present)
		want, found, other := c.broken, broken, added
		if c.added != "" {
			want, found, other = c.added, added, broken
		}
		assert.Contains(t, strings.Join(found, "\n"), want)
		assert.Empty(t, other, want)
	}
}
