package tree

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"slices"
	"strings"
)

// Past this many names at the top of an environment, it is summed as one.
const maxSums = 1000

// Sums returns a digest of all that is at or below each name at the top of each environment, by
// that name's URL. Two trees that serve the same files have the same sums. What Git keeps is left out.
func (t *Tree) Sums(ctx context.Context) (map[string]string, error) {
	sums := map[string]string{}
	for _, env := range t.Envs() {
		names, err := t.List(ctx, env, "")
		if err != nil {
			return nil, err
		}
		tops, whole := map[string]hash.Hash{}, sha256.New()
		for _, name := range names {
			if slices.Contains(strings.Split(name, "/"), ".git") {
				continue
			}
			sum, err := t.SHA256(ctx, env, name)
			if err != nil {
				sum = "unreadable"
			}
			top, _, _ := strings.Cut(name, "/")
			if tops[top] == nil {
				tops[top] = sha256.New()
			}
			fmt.Fprintf(io.MultiWriter(tops[top], whole), "%q %s\n", name, sum)
		}
		if len(tops) > maxSums {
			tops = map[string]hash.Hash{"": whole}
		}
		for top, sum := range tops {
			if env != "base" {
				top += "?saltenv=" + env
			}
			sums[top] = hex.EncodeToString(sum.Sum(nil)[:8])
		}
	}
	return sums, nil
}
