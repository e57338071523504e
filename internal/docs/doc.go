// Package docs has only tests, which keep the generated parts of the manual current
// and its links whole. `go test ./internal/docs -update` writes those parts anew.
package docs
