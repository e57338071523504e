package proc

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"strconv"
	"strings"
	"syscall"
)

// Account is a user, with the groups that a command runs in.
type Account struct {
	Name, Home string
	uid, gid   uint32
	groups     []uint32
}

// LookupAccount finds a user by name or number; "" is natron's own. A group,
// unless it is "", takes the place of the user's primary one.
func LookupAccount(ctx context.Context, name, group string) (*Account, error) {
	if name == "" {
		name = strconv.Itoa(os.Geteuid())
	}
	u, groups, err := lookupUser(ctx, name)
	if err != nil {
		return nil, err
	}
	gid := u.Gid
	if group != "" {
		if gid, err = lookupGroup(ctx, group); err != nil {
			return nil, err
		}
	}
	var ids []uint32
	for _, text := range append([]string{u.Uid, gid}, groups...) {
		id, err := strconv.ParseInt(text, 10, 64) // macOS has negative ones
		if err != nil {
			return nil, fmt.Errorf("the ids of user %q: %w", name, err)
		}
		ids = append(ids, uint32(id))
	}
	return &Account{u.Username, u.HomeDir, ids[0], ids[1], ids[2:]}, nil
}

func lookupUser(ctx context.Context, name string) (u *user.User, groups []string, err error) {
	if u, err = user.Lookup(name); err != nil {
		u, err = user.LookupId(name)
	}
	if err == nil {
		if groups, err = u.GroupIds(); err != nil {
			return nil, nil, fmt.Errorf("the groups of user %q: %w", name, err)
		}
		return u, groups, nil
	}
	entry := getent(ctx, "passwd", name)
	if len(entry) < 6 {
		return nil, nil, fmt.Errorf("there is no user %q", name)
	}
	ids, err := exec.CommandContext(ctx, "id", "-G", entry[0]).Output()
	if err != nil {
		return nil, nil, fmt.Errorf("the groups of user %q: %w", name, err)
	}
	return &user.User{Username: entry[0], Uid: entry[2], Gid: entry[3], HomeDir: entry[5]}, strings.Fields(string(ids)), nil
}

func lookupGroup(ctx context.Context, name string) (gid string, err error) {
	g, err := user.LookupGroup(name)
	if err != nil {
		g, err = user.LookupGroupId(name)
	}
	if err == nil {
		return g.Gid, nil
	}
	if entry := getent(ctx, "group", name); len(entry) >= 3 {
		return entry[2], nil
	}
	return "", fmt.Errorf("there is no group %q", name)
}

// getent asks the system's directories, such as LDAP: without cgo, os/user
// reads only the files in /etc. It returns the fields of the entry, if any.
func getent(ctx context.Context, database, key string) []string {
	if strings.HasPrefix(key, "-") {
		return nil
	}
	line, err := exec.CommandContext(ctx, "getent", database, key).Output()
	if err != nil {
		return nil
	}
	return strings.Split(strings.TrimSpace(string(line)), ":")
}

// credential returns nil if the command can run as natron does.
func (a *Account) credential() (*syscall.Credential, error) {
	switch {
	case a == nil:
		return nil, nil
	case os.Geteuid() == 0:
		return &syscall.Credential{Uid: a.uid, Gid: a.gid, Groups: a.groups}, nil
	case int(a.uid) == os.Geteuid() && int(a.gid) == os.Getegid():
		return nil, nil
	}
	return nil, fmt.Errorf("only root can run a command as user %q with group %d", a.Name, a.gid)
}
