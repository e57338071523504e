package policy

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/natron/natron/internal/suggest"
)

// passwordFile is read at every login, so that an edit counts at once.
type passwordFile struct {
	path, groups, separator string
	user, password          int // fields, from 0
	matches                 func(password, stored string) (bool, error)
}

func parseFile(options map[string]string, dir string) (f passwordFile, err error) {
	known := []string{"filename", "filetype", "groupfile", "hashtype", "field_separator", "username_field", "password_field"}
	for _, name := range slices.Sorted(maps.Keys(options)) {
		if !slices.Contains(known, name) {
			return f, fmt.Errorf("unknown option ^%s%s", name, suggest.Hint(name, known))
		}
	}
	if options["filename"] == "" {
		return f, errors.New("^filename must name the file of passwords")
	}
	f = passwordFile{within(dir, options["filename"]), within(dir, options["groupfile"]), ":", 0, 1, matchHtpasswd}
	switch kind := cmp.Or(options["filetype"], "text"); kind {
	case "htpasswd":
		return f, nil
	case "text":
		var errs [3]error
		f.separator = cmp.Or(options["field_separator"], ":")
		f.user, errs[0] = field(options, "username_field", "1")
		f.password, errs[1] = field(options, "password_field", "2")
		f.matches, errs[2] = digestMatcher(cmp.Or(options["hashtype"], "plaintext"))
		return f, errors.Join(errs[:]...)
	default:
		return f, fmt.Errorf("^filetype is %q, and must be htpasswd or text", kind)
	}
}

func within(dir, path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

func field(options map[string]string, name, fallback string) (int, error) {
	n, err := strconv.Atoi(cmp.Or(options[name], fallback))
	if err != nil || n < 1 {
		return 0, fmt.Errorf("^%s is %q, and must be a number from 1 up", name, options[name])
	}
	return n - 1, nil
}

func (f passwordFile) check(user, password string) (groups []string, ok bool, err error) {
	rows, err := readRows(f.path, f.separator)
	rows = slices.DeleteFunc(rows, func(row []string) bool { return len(row) <= max(f.user, f.password) })
	if err != nil || len(rows) == 0 {
		return nil, false, err
	}
	// An unknown user costs as much as the first, so that the time gives no names away.
	i := slices.IndexFunc(rows, func(row []string) bool { return row[f.user] == user })
	if ok, err = f.matches(password, rows[max(i, 0)][f.password]); i < 0 {
		return nil, false, nil
	}
	if err != nil {
		return nil, false, fmt.Errorf("%s: %w", f.path, err)
	}
	if !ok || f.groups == "" {
		return nil, ok, nil
	}
	rows, err = readRows(f.groups, ":")
	for _, row := range rows {
		if len(row) == 2 && slices.Contains(strings.Fields(row[1]), user) {
			groups = append(groups, strings.TrimSpace(row[0]))
		}
	}
	return groups, err == nil, err
}

func readRows(path, separator string) (rows [][]string, err error) {
	content, err := os.ReadFile(path)
	text := string(content)
	if strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff") {
		return nil, fmt.Errorf("%s is in UTF-16; save it as UTF-8", path)
	}
	for line := range strings.Lines(strings.NewReplacer("\ufeff", "", "\r", "\n").Replace(text)) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			rows = append(rows, strings.Split(line, separator))
		}
	}
	return rows, err
}
