package user

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/modules/user/accounts"
	"github.com/natron/natron/value"
)

// wishes describe an account. What they leave out stays as it is.
type wishes struct {
	UID    *int            `arg:"uid" help:"its id"`
	GID    value.String    `arg:"gid" help:"its primary group, by name or id"`
	Groups *[]value.String `arg:"groups" help:"its further groups"`
	Home   value.String    `arg:"home" help:"its home directory"`
	Shell  value.String    `arg:"shell" help:"its shell"`

	Fullname   *value.String `arg:"fullname" help:"the full name"`
	Roomnumber *value.String `arg:"roomnumber" help:"the room number"`
	Workphone  *value.String `arg:"workphone" help:"the work phone"`
	Homephone  *value.String `arg:"homephone" help:"the home phone"`
	Other      *value.String `arg:"other" help:"the last GECOS field"`
}

// missingGroupsError names groups that are needed and do not exist.
type missingGroupsError []string

func (e missingGroupsError) Error() string {
	return "the following groups are not present: " + strings.Join(e, ", ")
}

// apply returns a as the wishes would have it, with its groups added to if keep
// is set. The account is of use even with a [missingGroupsError].
func (w wishes) apply(ctx context.Context, db accounts.DB, a account, keep bool) (account, error) {
	if w.UID != nil {
		if a.UID = *w.UID; a.UID < 0 {
			return a, fmt.Errorf("uid: %d is negative", a.UID)
		}
	}
	if err := errors.Join(setPath(&a.Home, "home", w.Home), setPath(&a.Shell, "shell", w.Shell), w.setGECOS(&a)); err != nil {
		return a, err
	}
	missing, err := w.setPrimary(ctx, db, &a)
	if err != nil {
		return a, err
	}
	if w.Groups != nil {
		names, err := accounts.Names(*w.Groups)
		if err != nil {
			return a, err
		}
		found, err := existing(ctx, db, names)
		if err != nil {
			return a, err
		}
		missing = append(missing, accounts.Except(names, found...)...)
		if !keep {
			a.further = nil
		}
		a.further = accounts.Set(a.further, names)
	}
	if len(missing) > 0 {
		return a, missingGroupsError(missing)
	}
	return a, nil
}

func (w wishes) setPrimary(ctx context.Context, db accounts.DB, a *account) (missing []string, _ error) {
	key := w.GID.Text()
	id, err := strconv.ParseUint(key, 10, 32)
	switch {
	case key == "" || err == nil && int(id) == a.GID:
		return nil, nil
	case err != nil:
		if _, err := accounts.Name(w.GID); err != nil {
			return nil, fmt.Errorf("gid: %w", err)
		}
	}
	g, err := db.Group(ctx, key)
	if g == nil {
		return []string{key}, err
	}
	if g.GID != a.GID {
		a.GID, a.primary = g.GID, g.Name
	}
	return nil, nil
}

// existing returns those of the named groups that exist.
func existing(ctx context.Context, db accounts.DB, names []string) ([]string, error) {
	if len(names) == 0 {
		return nil, nil
	}
	groups, err := db.Groups(ctx, names...)
	var found []string
	for _, g := range groups {
		found = append(found, g.Name)
	}
	return found, err
}

// checkField refuses what would end a field, or a line, of an account file.
func checkField(name, text, separators string) error {
	if strings.ContainsAny(text, separators) || strings.ContainsFunc(text, unicode.IsControl) {
		return fmt.Errorf("%s cannot hold a control character, or any of %q", name, separators)
	}
	return nil
}

func setPath(field *string, name string, given value.String) error {
	if given.Len() == 0 {
		return nil
	}
	path, err := guard.Path(given)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if !strings.HasPrefix(path, "/") {
		return fmt.Errorf("%s: %q is not an absolute path", name, given)
	}
	*field = path
	return checkField(name, path, ":")
}

func (w wishes) setGECOS(a *account) error {
	for i, given := range []*value.String{w.Fullname, w.Roomnumber, w.Workphone, w.Homephone, w.Other} {
		if given == nil {
			continue
		}
		text, separators := given.Text(), ":,"
		if given == w.Other {
			text, separators = strings.TrimRight(text, ","), ":"
		}
		if err := checkField(gecosNames()[i], text, separators); err != nil {
			return err
		}
		a.GECOS[i] = text
	}
	return nil
}
