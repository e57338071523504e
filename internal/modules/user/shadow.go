package user

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/modules/user/accounts"
	"github.com/natron/natron/internal/proc"
	"github.com/natron/natron/value"
)

// redacted is what Salt shows in place of a hash.
const redacted = "XXX-REDACTED-XXX"

type shadowArgs struct {
	Password        value.String `arg:"password" help:"the hash of its password"`
	HashPassword    bool         `arg:"hash_password" help:"must be False: give a hash"`
	EnforcePassword bool         `arg:"enforce_password" default:"true" help:"also replace a password that is set"`
	EmptyPassword   bool         `arg:"empty_password" help:"allow a login with no password"`
	PasswordLock    *bool        `arg:"password_lock" help:"lock or unlock the password"`

	Date      *int `arg:"date" help:"the day of the last change of password, counted from 1970"`
	MinDays   *int `arg:"mindays" help:"the fewest days between changes of password"`
	MaxDays   *int `arg:"maxdays" help:"the most days between changes of password"`
	WarnDays  *int `arg:"warndays" help:"the days of warning before the password expires"`
	InactDays *int `arg:"inactdays" help:"the days for which an expired password still works"`
	Expire    *int `arg:"expire" help:"the day on which the account expires, counted from 1970; -1 is never"`
}

// ageing is one of [accounts.Shadow.Days].
type ageing struct {
	wanted *int
	// arg names it among the changes to a new user, and key among those to an old one.
	arg, key, flag string
}

func (a shadowArgs) ageing() [6]ageing {
	return [...]ageing{
		{a.Date, "date", "lstchg", "--lastday"},
		{a.MinDays, "mindays", "min", "--mindays"},
		{a.MaxDays, "maxdays", "max", "--maxdays"},
		{a.WarnDays, "warndays", "warn", "--warndays"},
		{a.InactDays, "inactdays", "inact", "--inactive"},
		{a.Expire, "expire", "expire", "--expiredate"},
	}
}

func (a shadowArgs) check() error {
	if a.HashPassword {
		return errors.New("hash_password is not supported: give a hash, such as `openssl passwd -6` prints")
	}
	return checkField("password", a.Password.Text(), ":")
}

// chageFlags returns the options that set all the ageing that is given.
func (a shadowArgs) chageFlags() (flags []string) {
	for _, field := range a.ageing() {
		if field.wanted != nil {
			flags = append(flags, field.flag+"="+strconv.Itoa(*field.wanted))
		}
	}
	return flags
}

func (a shadowArgs) given() bool {
	return a.Password.Len() > 0 || a.EmptyPassword || a.PasswordLock != nil || a.chageFlags() != nil
}

// hash returns what is to take the place of the current hash.
func (a shadowArgs) hash(current string) string {
	hash := current
	switch unset := slices.Contains([]string{"", "!", "!!", "*"}, current); {
	case a.EmptyPassword:
		hash = ""
	case a.Password.Len() > 0 && (a.EnforcePassword || unset):
		hash = a.Password.Text()
	}
	unlocked := strings.TrimLeft(hash, "!")
	switch {
	case a.PasswordLock == nil:
	case *a.PasswordLock && hash == unlocked:
		return "!" + hash
	case !*a.PasswordLock && unlocked != "": // as in passwd(1), unlocking never leaves an empty password
		return unlocked
	}
	return hash
}

// changes returns what has to change in an entry, under the keys that Salt uses.
func (a shadowArgs) changes(now accounts.Shadow, created bool) value.Map {
	pick := func(ifCreated, otherwise string) string {
		if created {
			return ifCreated
		}
		return otherwise
	}
	var changes value.MapBuilder
	if a.hash(now.Hash) != now.Hash {
		changes.Set(pick("password", "passwd"), value.Str(redacted))
	}
	for i, field := range a.ageing() {
		if field.wanted != nil && (created || *field.wanted != now.Days[i]) {
			changes.Set(pick(field.arg, field.key), value.Int(*field.wanted))
		}
	}
	return changes.Map()
}

// ensureShadow sets the password and its ageing, and returns the changes.
func (u user) ensureShadow(ctx context.Context, args shadowArgs) (changes value.Map, err error) {
	if !args.given() {
		return value.Map{}, nil
	}
	now, created := accounts.Shadow{Hash: "!"}, u.now == nil
	if !created || !u.dry {
		if now, err = u.db.Shadow(ctx, u.name); err != nil {
			return value.Map{}, err
		}
	}
	if changes = args.changes(now, created); changes.Len() == 0 || u.dry {
		return changes, nil
	}
	if hash := args.hash(now.Hash); hash != now.Hash {
		_, err := u.db.Exec(ctx, proc.Command{Args: []string{"chpasswd", "--encrypted"}, Stdin: u.name + ":" + hash + "\n"})
		if err != nil {
			var secrets guard.Secrets
			secrets.Add(value.MarkedStr(hash, value.Secret))
			return value.Map{}, secrets.Mask(err)
		}
	}
	// This comes second, as chpasswd resets the day of the last change.
	if flags := args.chageFlags(); flags != nil {
		err = u.db.Change(ctx, "chage", u.name, flags...)
	}
	return changes, err
}
