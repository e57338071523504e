package pkg

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/natron/natron/internal/callargs"
	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/lazy"
	"github.com/natron/natron/value"
)

type targetArgs struct {
	Name        value.String `arg:"name" help:"the package, unless pkgs or sources name them"`
	Version     value.String `arg:"version" help:"its version: 1.2-3, 1.*, >=1.2,<2 or latest"`
	Pkgs        value.Value  `arg:"pkgs" help:"a list of names, or of {name: version}"`
	IgnoreEpoch *bool        `arg:"ignore_epoch" help:"compare versions without their epochs; by default if none is given"`
}

type repoArgs struct {
	Refresh        *bool          `arg:"refresh" help:"whether to fetch the lists of packages first; states by default do so once a run"`
	CacheValidTime time.Duration  `arg:"cache_valid_time" help:"do not fetch lists that are younger than this"`
	FromRepo       value.String   `arg:"fromrepo|repo" help:"apt's target release, or dnf's only repository"`
	EnableRepo     []value.String `arg:"enablerepo" help:"repositories for dnf to use as well"`
	DisableRepo    []value.String `arg:"disablerepo" help:"repositories for dnf to leave out"`
}

func (a repoArgs) check() error {
	for _, repo := range slices.Concat(a.EnableRepo, a.DisableRepo, []value.String{a.FromRepo}) {
		if _, err := guard.Pattern(repo, "*?[/, "); err != nil {
			return err
		}
	}
	return nil
}

// refreshing returns the arguments with a module's default for refresh.
func (a repoArgs) refreshing(byDefault bool) repoArgs {
	if a.Refresh == nil {
		a.Refresh = &byDefault
	}
	return a
}

type changeArgs struct {
	repoArgs
	SkipVerify        bool  `arg:"skip_verify" help:"accept packages that are not signed"`
	InstallRecommends *bool `arg:"install_recommends" help:"whether recommended packages come too; by default the host decides"`
	ForceConfNew      bool  `arg:"force_conf_new" help:"have dpkg replace configuration files that were edited"`
	Reinstall         bool  `arg:"reinstall" help:"install packages again that are there already"`
	UpdateHolds       bool  `arg:"update_holds" help:"change held packages too, and hold them again"`
}

// recommends returns the option that install_recommends asks for, if it is given.
func (a changeArgs) recommends(with, without string) []string {
	if a.InstallRecommends == nil {
		return nil
	}
	return []string{either(*a.InstallRecommends, with, without)}
}

type installArgs struct {
	targetArgs
	Sources value.Value `arg:"sources" help:"a list of {name: package file}, each a salt://, http:// or https:// address, or a path"`
	Saltenv string      `arg:"saltenv" help:"the environment of the sources"`
	changeArgs
}

type upgradeArgs struct {
	changeArgs
	DistUpgrade *bool `arg:"dist_upgrade" help:"let apt add and remove packages to upgrade others"`
}

// want is a package that a call names.
type want struct {
	name string
	// conditions are on its version, unless that is to be the latest.
	conditions  []condition
	latest      bool
	ignoreEpoch *bool
	// file, if set, is where the package is.
	file string
}

var (
	// A name may not end with a dash, which would have apt remove the package.
	packageName = lazy.Regexp(`^\w([\w.+:()-]*[\w+)])?$`)
	packageFile = lazy.Regexp(`\.(deb|rpm)$`)
)

func (inv inventory) name(given value.String) (string, error) {
	if given.Len() > 256 || !packageName().MatchString(given.Text()) || packageFile().MatchString(given.Text()) {
		return "", fmt.Errorf("%q is not the name of a package", given)
	}
	return inv.normal(given.Text()), nil
}

// wants returns the packages that the arguments name.
func (a targetArgs) wants(have inventory) ([]want, error) {
	items := []item{{a.Name, a.Version}}
	if a.Pkgs != nil {
		var err error
		if items, err = parseItems(a.Pkgs); err != nil {
			return nil, fmt.Errorf("pkgs: %w", err)
		}
	} else if a.Name.Len() == 0 {
		return nil, errors.New("a name, or pkgs, is needed")
	}
	var wants []want
	for _, it := range items {
		name, err := have.name(it.name)
		if err != nil {
			return nil, err
		}
		w := want{name: name, latest: it.detail.Text() == "latest", ignoreEpoch: a.IgnoreEpoch}
		if !w.latest {
			if w.conditions, err = parseConditions(it.detail); err != nil {
				return nil, fmt.Errorf("version of %s: %w", name, err)
			}
		}
		wants = append(wants, w)
	}
	return wants, nil
}

// item is a name in pkgs or sources, with its version or source.
type item struct{ name, detail value.String }

// parseItems reads a list of names and of maps from names.
func parseItems(list value.Value) (items []item, _ error) {
	for _, element := range callargs.List(list).All() {
		pairs, ok := element.(value.Map)
		if !ok {
			name, err := coerce.Text(element)
			if err != nil {
				return nil, err
			}
			items = append(items, item{name: name})
		}
		for k, v := range pairs.All() {
			if v == nil {
				v = value.Str("")
			}
			name, badName := coerce.Text(k)
			detail, badDetail := coerce.Text(v)
			if err := errors.Join(badName, badDetail); err != nil {
				return nil, err
			}
			items = append(items, item{name, detail})
		}
	}
	return items, nil
}

// matching returns those of the versions that meet the conditions.
func (w want) matching(m manager, versions []string) []string {
	return slices.DeleteFunc(slices.Clone(versions), func(version string) bool {
		return slices.ContainsFunc(w.conditions, func(c condition) bool { return !c.metBy(version, m, w.ignoreEpoch) })
	})
}

func wantNames(wants []want) (names []string) {
	for _, w := range wants {
		names = append(names, w.name)
	}
	return names
}

func pickNames(picks []pick) (names []string) {
	for _, p := range picks {
		names = append(names, p.name)
	}
	return names
}

func either(first bool, a, b string) string {
	if first {
		return a
	}
	return b
}
