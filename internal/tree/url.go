package tree

import "strings"

// ParseURL splits "salt://a/b?saltenv=x" into its name and environment. The
// environment is empty if the URL names none; ok is false if it is no salt:// URL.
// As in Salt, nothing is percent-decoded, and any other ? belongs to the name.
func ParseURL(url string) (name, env string, ok bool) {
	name, ok = strings.CutPrefix(url, "salt://")
	if !ok {
		return "", "", false
	}
	name, env, _ = strings.Cut(name, "?saltenv=")
	return strings.TrimLeft(name, "/"), env, true
}
