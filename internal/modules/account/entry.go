package account

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
)

// lookup returns the fields of a name's entry in passwd or group, or nil. It
// reads the file in /etc, and then asks the system's directories, such as LDAP.
func lookup(ctx context.Context, database, name string) []string {
	file, _ := os.ReadFile("/etc/" + database)
	if entry := entryIn(string(file), name); entry != nil {
		return entry
	}
	answer, _ := exec.CommandContext(ctx, "getent", "--", database, name).Output() // it fails for an unknown name
	return entryIn(string(answer), name)
}

func entryIn(text, name string) []string {
	for line := range strings.Lines(text) {
		if entry := strings.Split(strings.TrimSpace(line), ":"); len(entry) > 1 && entry[0] == name {
			return entry
		}
	}
	return nil
}

func groupNames(ctx context.Context, user string) ([]string, error) {
	// id fails if a group has no name, and still prints its number.
	names, err := exec.CommandContext(ctx, "id", "-Gn", "--", user).Output()
	if len(names) == 0 && err != nil {
		return nil, fmt.Errorf("the groups of user %q: %w", user, err)
	}
	return strings.Fields(string(names)), nil
}
