// Package scaffold writes the small working tree that people start from.
package scaffold

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

//go:embed tree
var tree embed.FS

// File is one file of the tree.
type File struct {
	// Name is the path below the tree's directory.
	Name    string `json:"name"`
	Purpose string `json:"purpose"`
}

func files() []File {
	return []File{
		{"master", "the settings, and two rules"},
		{"states/runbooks/deploy.sls", "a runbook of three steps"},
		{"states/runbooks/hello.sls", "a runbook of one"},
		{"states/reactor/hello.sls", "turns an event into a run"},
	}
}

// Write writes the tree into dir, with a master that takes webhooks on port. If
// any of the files is already there, it writes nothing.
func Write(dir string, port uint16) ([]File, error) {
	var taken []string
	for _, file := range files() {
		if _, err := os.Lstat(filepath.Join(dir, file.Name)); err == nil {
			taken = append(taken, file.Name)
		}
	}
	if len(taken) > 0 {
		return nil, fmt.Errorf("%s already has %s, so nothing was written; name another directory", dir, strings.Join(taken, ", "))
	}
	for _, file := range files() {
		text, err := tree.ReadFile("tree/" + file.Name)
		if err != nil {
			return nil, err
		}
		text = bytes.Replace(text, []byte("port: 8000"), fmt.Appendf(nil, "port: %d", port), 1)
		if err := create(filepath.Join(dir, file.Name), text); err != nil {
			return nil, err
		}
	}
	return files(), hideState(filepath.Join(dir, ".natron"))
}

// hideState keeps the master's keys out of a repository that the tree is put in.
func hideState(root string) error {
	if err := create(filepath.Join(root, ".gitignore"), []byte("*\n")); !errors.Is(err, os.ErrExist) {
		return err
	}
	return nil
}

func create(path string, text []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = file.Write(text)
	return errors.Join(err, file.Close())
}
