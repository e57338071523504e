// Package conventions has only tests. They keep the public packages from breaking the
// programs that use them, and the source in its shape.
//
// docs/go-api.txt is what has been promised. `go test ./internal/conventions -update` adds
// what is new to it, and refuses to take anything away.
package conventions
