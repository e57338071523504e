package file

import (
	"fmt"
	"io/fs"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/lazy"
	"github.com/natron/natron/internal/modules/file/pyre"
	"github.com/natron/natron/value"
)

// Each function here makes one criterion of file.find, or none if its argument is empty.

func byName(pattern value.String, fold func(string) string) (criterion, error) {
	text, err := guard.Pattern(pattern, glob.Meta)
	if err != nil || text == "" && !guard.IsOutside(pattern) {
		return nil, err
	}
	g := glob.Compile(fold(text))
	return func(_ string, info fs.FileInfo) (bool, error) { return g.Match(fold(info.Name())), nil }, nil
}

func byRegex(pattern value.String, flags pyre.Flags) (criterion, error) {
	if pattern.Len() == 0 {
		return nil, nil
	}
	re, err := pyre.Compile(pattern, flags)
	return func(_ string, info fs.FileInfo) (bool, error) { return re.Match(info.Name()) }, err
}

func byContent(pattern value.String) (criterion, error) {
	if pattern.Len() == 0 {
		return nil, nil
	}
	re, err := pyre.Compile(pattern, 0)
	return func(path string, info fs.FileInfo) (bool, error) {
		if !info.Mode().IsRegular() {
			return false, nil
		}
		text, err := readText(path)
		if err != nil {
			return false, err
		}
		return re.Search(text)
	}, err
}

func byType(letters string) (criterion, error) {
	if letters == "" {
		return nil, nil
	}
	if strings.Trim(letters, "fdlbcps, ") != "" {
		return nil, fmt.Errorf("type %q has a letter other than f, d, l, b, c, p and s", letters)
	}
	return func(path string, info fs.FileInfo) (bool, error) {
		if strings.Contains(letters, typeLetter(info)) {
			return true, nil
		}
		own, err := look(path, false)
		return isLink(own) && strings.Contains(letters, "l"), err
	}, nil
}

func byOwner(owner ownerArgs) (criterion, error) {
	p, err := owner.perms("", false)
	return func(_ string, info fs.FileInfo) (bool, error) { return len(p.changes(permsOf(info))) == 0, nil }, err
}

var (
	sizeSpec = lazy.Regexp(`^([-+]?)(\d+(?:\.\d+)?)([bkmgt]?)$`)
	ageSpec  = lazy.Regexp(`^([-+]?)(?:([\d.]+)w)?(?:([\d.]+)(?:d|$))?(?:([\d.]+)h)?(?:([\d.]+)m)?(?:([\d.]+)s)?$`)
)

func bySize(spec string) (criterion, error) {
	if spec == "" {
		return nil, nil
	}
	m := sizeSpec().FindStringSubmatch(strings.ToLower(strings.ReplaceAll(spec, " ", "")))
	if m == nil {
		return nil, fmt.Errorf("size %q is not a size such as 512, -2k or +1g", spec)
	}
	n, _ := strconv.ParseFloat(m[2], 64)
	unit := math.Pow(1024, float64(strings.Index("bkmgt", m[3])))
	least, most := n*unit, (n+1)*unit-1
	switch m[1] {
	case "-":
		least, most = 0, least
	case "+":
		most = math.Inf(1)
	}
	return func(_ string, info fs.FileInfo) (bool, error) {
		return least <= float64(info.Size()) && float64(info.Size()) <= most, nil
	}, nil
}

func byAge(spec string) (criterion, error) {
	if spec == "" {
		return nil, nil
	}
	m := ageSpec().FindStringSubmatch(strings.ToLower(strings.ReplaceAll(spec, " ", "")))
	if m == nil {
		return nil, fmt.Errorf("mtime %q is not an age such as 7, 1w2d or -30m", spec)
	}
	var age time.Duration
	for i, unit := range []time.Duration{7 * 24 * time.Hour, 24 * time.Hour, time.Hour, time.Minute, time.Second} {
		n, _ := strconv.ParseFloat(m[2+i], 64)
		age += time.Duration(n * float64(unit))
	}
	limit := time.Now().Add(-age)
	return func(_ string, info fs.FileInfo) (bool, error) {
		return info.ModTime().After(limit) == (m[1] == "-"), nil
	}, nil
}
