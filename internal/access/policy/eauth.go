package policy

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/natron/natron/internal/callargs"
	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/pyfmt"
	"github.com/natron/natron/value"
)

// Backend is one entry of external_auth.
type Backend struct {
	// Check reports whether a password is a user's, and gives the user's groups.
	Check   func(user, password string) (groups []string, ok bool, err error)
	holders []holder
}

// holder is a user, a pattern of users or a group, with a permission list.
type holder struct {
	name    string
	re      *regexp.Regexp // nil if the name is no regular expression
	perms   value.List
	permits []Permit
}

// ErrNoBackend is for a back end of Salt's that natron lacks.
var ErrNoBackend = errors.New("natron has only the back ends file and sharedsecret")

// ParseBackend reads an entry of external_auth. Relative paths start from dir.
func ParseBackend(name string, block value.Value, sharedSecret, dir string) (*Backend, error) {
	if name != "file" && name != "sharedsecret" {
		return nil, ErrNoBackend
	}
	entries, ok := block.(value.Map)
	if !ok {
		return nil, fmt.Errorf("got %s, want permission lists by user", value.TypeName(block))
	}
	b, options := new(Backend), map[string]string{}
	for key, v := range entries.All() {
		who := pyfmt.Str(key).Text()
		if option, ok := strings.CutPrefix(who, "^"); ok {
			options[option] = pyfmt.Str(v).Text()
			continue
		}
		permits, err := ParsePerms(v)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", who, err)
		}
		re, _ := compile("^", who, "$") // a glob need not be one
		b.holders = append(b.holders, holder{who, re, callargs.List(v), permits})
	}
	switch {
	case name == "file":
		file, err := parseFile(options, dir)
		b.Check = file.check
		return b, err
	case len(options) > 0:
		return nil, errors.New("it takes no ^options")
	case sharedSecret == "":
		return nil, errors.New("it needs the setting sharedsecret")
	}
	b.Check = func(_, password string) ([]string, bool, error) { return nil, Same(password, sharedSecret), nil }
	return b, nil
}

// Grants returns what a user may do, and the same as the settings spell it. As in
// Salt, the list under "*" is for users whom no other name matches.
func (b *Backend) Grants(user string, groups []string) (permits []Permit, perms value.List) {
	named := slices.ContainsFunc(b.holders, func(h holder) bool { return h.names(user) })
	for _, h := range b.holders {
		if group, ok := strings.CutSuffix(h.name, "%"); ok && slices.Contains(groups, group) || h.names(user) || h.name == "*" && !named {
			permits, perms = append(permits, h.permits...), perms.Append(h.perms.Items()...)
		}
	}
	return permits, perms
}

func (h holder) names(user string) bool {
	return h.name != "*" && !strings.HasSuffix(h.name, "%") && (glob.Match(h.name, user) || h.re != nil && h.re.MatchString(user))
}

// Same compares secrets in constant time. An empty one matches nothing.
func Same(given, want string) bool {
	a, b := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(want))
	return subtle.ConstantTimeCompare(a[:], b[:]) == 1 && want != ""
}
