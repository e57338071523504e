package file

import (
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"strconv"
	"strings"
	"syscall"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/value"
)

// mode is permission bits as chmod spells them.
type mode int

const (
	anyMode mode = -1

	// anyID leaves an owner or group as it is, as it does in chown(2).
	anyID = -1
	// futureID stands, in test mode, for an account that an earlier state may create.
	futureID = -2
)

// parseMode reads the digits as octal, with or without a leading zero.
func parseMode(text string) (mode, error) {
	if text == "" {
		return anyMode, nil
	}
	bits, err := strconv.ParseUint(strings.TrimPrefix(strings.Trim(text, `"'`), "0o"), 8, 12)
	if err != nil {
		return 0, fmt.Errorf("mode %q is not octal digits, such as 0644", text)
	}
	return mode(bits), nil
}

// specialBits lists what 01000, 02000 and 04000 stand for.
func specialBits() [3]fs.FileMode {
	return [...]fs.FileMode{fs.ModeSticky, fs.ModeSetgid, fs.ModeSetuid}
}

func modeOf(m fs.FileMode) mode {
	bits := mode(m.Perm())
	for i, special := range specialBits() {
		if m&special != 0 {
			bits |= 0o1000 << i
		}
	}
	return bits
}

func (m mode) fileMode() fs.FileMode {
	bits := fs.FileMode(m).Perm()
	for i, special := range specialBits() {
		if m&(0o1000<<i) != 0 {
			bits |= special
		}
	}
	return bits
}

func (m mode) String() string { return fmt.Sprintf("%04o", int(m)) }

// searchable returns the mode for a folder that holds a file of mode m.
func (m mode) searchable() mode {
	if m == anyMode {
		return m
	}
	m &= 0o777
	for _, class := range []mode{0o700, 0o070, 0o007} {
		if m&class != 0 {
			m |= class & 0o111
		}
	}
	return m
}

type ownerArgs struct {
	User  value.Value `arg:"user|owner" help:"the owner, by name or number"`
	Group value.Value `arg:"group" help:"the group, by name or number"`
}

// perms is the owner, group and mode that a file should have.
type perms struct {
	ownerArgs // as written, which is how changes report them
	uid, gid  int
	mode      mode
}

func anyPerms() perms { return perms{uid: anyID, gid: anyID, mode: anyMode} }

func permsOf(info fs.FileInfo) perms {
	sys := info.Sys().(*syscall.Stat_t)
	return perms{uid: int(sys.Uid), gid: int(sys.Gid), mode: modeOf(info.Mode())}
}

func (a ownerArgs) perms(modeText string, test bool) (p perms, err error) {
	p.ownerArgs = a
	if p.uid, err = accountID(a.User, test, lookupUser); err != nil {
		return p, err
	}
	if p.gid, err = accountID(a.Group, test, lookupGroup); err != nil {
		return p, err
	}
	p.mode, err = parseMode(modeText)
	return p, err
}

func accountID(account value.Value, test bool, lookup func(name string) (string, error)) (int, error) {
	if account == nil {
		return anyID, nil
	}
	name, err := coerce.Text(account)
	if err != nil || name.Len() == 0 {
		return anyID, err
	}
	if id, err := strconv.ParseUint(name.Text(), 10, 32); err == nil {
		return int(id), nil
	}
	id, err := lookup(name.Text())
	switch {
	case err == nil:
		return strconv.Atoi(id)
	case test:
		return futureID, nil
	}
	return 0, err
}

func lookupUser(name string) (id string, err error) {
	u, err := user.Lookup(name)
	if err != nil {
		return "", err
	}
	return u.Uid, nil
}

func lookupGroup(name string) (id string, err error) {
	g, err := user.LookupGroup(name)
	if err != nil {
		return "", err
	}
	return g.Gid, nil
}

// userName returns the name of a user, or the number if it has none.
func userName(uid int) value.Value {
	if u, err := user.LookupId(strconv.Itoa(uid)); err == nil {
		return value.Str(u.Username)
	}
	return value.Int(uid)
}

// groupName returns the name of a group, or the number if it has none.
func groupName(gid int) value.Value {
	if g, err := user.LookupGroupId(strconv.Itoa(gid)); err == nil {
		return value.Str(g.Name)
	}
	return value.Int(gid)
}

func (p perms) withMode(m mode) perms {
	p.mode = m
	return p
}

func (p perms) withOwnerOf(other perms) perms { return other.withMode(p.mode) }

// or fills what p leaves open from other.
func (p perms) or(other perms) perms {
	if p.uid == anyID {
		p.uid = other.uid
	}
	if p.gid == anyID {
		p.gid = other.gid
	}
	if p.mode == anyMode {
		p.mode = other.mode
	}
	return p
}

// initial returns the mode to create something with: the usual one, which the
// umask narrows, or a private one until [perms.set] gives it its own.
func (p perms) initial(usual fs.FileMode) fs.FileMode {
	if p.mode == anyMode {
		return usual
	}
	return usual & 0o700
}

// changes lists what would have to change for a file that has the permissions have.
func (p perms) changes(have perms) []value.Field {
	var changes []value.Field
	want := p.or(have)
	if want.uid != have.uid {
		changes = append(changes, value.F("user", p.User))
	}
	if want.gid != have.gid {
		changes = append(changes, value.F("group", p.Group))
	}
	if want.mode != have.mode {
		changes = append(changes, field("mode", p.mode.String()))
	}
	return changes
}

// enforce gives the permissions to the file that info describes, unless this is
// a test, and lists the changes. A link has an owner, but no mode.
func (p perms) enforce(path string, info fs.FileInfo, test bool) ([]value.Field, error) {
	if isLink(info) {
		p.mode = anyMode
	}
	have := permsOf(info)
	changes := p.changes(have)
	switch {
	case test || len(changes) == 0:
		return changes, nil
	case isLink(info):
		return changes, os.Lchown(path, p.uid, p.gid)
	}
	// The mode is always set, because chown clears the setuid bit.
	return changes, p.withMode(p.or(have).mode).set(path)
}

// set gives the permissions to a file, following links.
func (p perms) set(path string) error {
	if p.uid != anyID || p.gid != anyID {
		if err := os.Chown(path, p.uid, p.gid); err != nil {
			return err
		}
	}
	if p.mode == anyMode {
		return nil
	}
	return os.Chmod(path, p.mode.fileMode())
}

// orOwn defaults the owner to natron's user, and the group to the owner's own.
func (p perms) orOwn() perms {
	if p.uid == anyID || p.uid == os.Geteuid() {
		return p.or(perms{uid: os.Geteuid(), gid: os.Getegid(), mode: anyMode})
	}
	if u, err := user.LookupId(strconv.Itoa(p.uid)); err == nil && p.gid == anyID {
		p.gid, _ = strconv.Atoi(u.Gid)
		p.Group = groupName(p.gid)
	}
	return p
}
