// Package scaffold writes the small working tree that people start from.
package scaffold

import (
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
		{"master", "the master's settings, and two rules"},
		{"minion", "the settings of a minion, web1"},
		{"states/runbooks/deploy.sls", "a runbook of three steps"},
		{"states/runbooks/hello.sls", "a runbook of one"},
		{"states/reactor/hello.sls", "turns an event into a run"},
	}
}

// Ports are those on which the tree's master listens.
type Ports struct{ Webhooks, Minions uint16 }

// Write writes the tree into dir. If any of the files is already there, it writes nothing.
func Write(dir string, ports Ports) ([]File, error) {
	var taken []string
	for _, file := range files() {
		if _, err := os.Lstat(filepath.Join(dir, file.Name)); err == nil {
			taken = append(taken, file.Name)
		}
	}
	if len(taken) > 0 {
		return nil, fmt.Errorf("%s already has %s, so nothing was written; name another directory", dir, strings.Join(taken, ", "))
	}
	withPorts := strings.NewReplacer("port: 8000", fmt.Sprint("port: ", ports.Webhooks), "port: 4506", fmt.Sprint("port: ", ports.Minions))
	for _, file := range files() {
		text, err := tree.ReadFile("tree/" + file.Name)
		if err != nil {
			return nil, err
		}
		if err := create(filepath.Join(dir, file.Name), []byte(withPorts.Replace(string(text)))); err != nil {
			return nil, err
		}
	}
	return files(), hideState(filepath.Join(dir, ".natron"))
}

// hideState keeps the keys out of a repository that the tree is put in.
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
