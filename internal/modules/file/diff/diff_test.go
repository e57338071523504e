package diff_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/natron/natron/internal/modules/file/diff"
	"github.com/natron/natron/value"
)

func numbers(format string, n int) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, format+"\n", i+1)
	}
	return b.String()
}

func TestUnified(t *testing.T) {
	long := numbers("%d", 50_000)
	for _, c := range []struct{ name, before, after, want string }{
		{"from nothing", "", "a\n", "--- \n+++ \n@@ -0,0 +1 @@\n+a\n"},
		{"no final newline", "a", "b", "--- \n+++ \n@@ -1 +1 @@\n-a+b"},
		{"two hunks", numbers("%d", 9), "0\n" + numbers("%d", 8), "--- \n+++ \n@@ -1,3 +1,4 @@\n+0\n 1\n 2\n 3\n@@ -6,4 +7,3 @@\n 6\n 7\n 8\n-9\n"},
		{"deep in a long file", long, strings.Replace(long, "\n30000\n", "\n", 1), "--- \n+++ \n@@ -29997,7 +29997,6 @@\n 29997\n 29998\n 29999\n-30000\n 30001\n 30002\n 30003\n"},
		{"all of a long file", long, numbers("x%d", 50_000), "Replace large file"},
		{"too many bytes", "a", strings.Repeat("a", diff.MaxBytes+1), "Replace large file"},
		{"binary", "\x00", "\xff\xfe", "Replace binary file"},
		{"to text", "\x00", "é", "Replace binary file with text file"},
	} {
		assert.Equal(t, c.want, diff.Unified(c.before, value.Str(c.after)).Text(), c.name)
	}
}

func TestSecrets(t *testing.T) {
	secret := value.MarkedStr("new", value.Secret)
	moved := diff.Unified("key=old\na\nb\n", value.Concat(value.Str("a\nb\nkey="), secret, value.Str("\n")))
	assert.Equal(t, "--- \n+++ \n@@ -1,3 +1,3 @@\n-********\n a\n b\n+key=********\n", moved.String())

	beside := diff.Unified("key=new\na\n", value.Concat(value.Str("key="), secret, value.Str("\nb\n")))
	assert.Equal(t, "--- \n+++ \n@@ -1,2 +1,2 @@\n key=********\n-a\n+b\n", beside.String())
}
