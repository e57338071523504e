package ruletest

import (
	"context"
	"encoding/xml"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/natron/natron/internal/sim"
)

// Result is how one test went. A file that cannot be read as tests has one, which fails.
type Result struct {
	Name     string    `json:"name"`
	File     string    `json:"file"`
	Line     int       `json:"line"`
	Passed   bool      `json:"passed"`
	Failures []Failure `json:"failures,omitempty"`
}

// Find lists the files of tests. A path that is a file counts whatever its name. In a folder, those
// count that end in .test.yaml, and the YAML files of any folder called tests. Hidden ones do not.
func Find(paths ...string) (files []string, err error) {
	for _, root := range paths {
		if info, err := os.Stat(root); err != nil {
			return nil, err
		} else if !info.IsDir() {
			files = append(files, filepath.Clean(root))
			continue
		}
		// With the slash, a root that is a link is followed.
		root += string(filepath.Separator)
		err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			switch hidden := err == nil && path != root && strings.HasPrefix(entry.Name(), "."); {
			case hidden && entry.IsDir():
				return fs.SkipDir
			case err == nil && !hidden && !entry.IsDir() && isTestFile(path):
				files = append(files, path)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	slices.Sort(files)
	return slices.Compact(files), nil
}

func isTestFile(path string) bool {
	ext := filepath.Ext(path)
	whole, _ := filepath.Abs(path) // without it, the name alone decides
	return (ext == ".yaml" || ext == ".yml") && (strings.HasSuffix(path, ".test"+ext) || filepath.Base(filepath.Dir(whole)) == "tests")
}

// RunFiles runs every test in the files.
func RunFiles(ctx context.Context, site sim.Site, files []string) (results []Result, err error) {
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		cases, faults := Parse(file, string(text))
		if len(faults) > 0 {
			results = append(results, Result{Name: "the file has mistakes", File: file, Line: faults[0].Line, Failures: faults})
		}
		for _, c := range cases {
			failures, err := c.Run(ctx, site)
			if err != nil {
				return nil, err
			}
			results = append(results, Result{c.Name, file, c.Line, len(failures) == 0, failures})
		}
	}
	return results, nil
}

// Report lists a result's failures.
func (r Result) Report() string {
	texts := make([]string, len(r.Failures))
	for i, failure := range r.Failures {
		texts[i] = failure.String()
	}
	return strings.Join(texts, "\n")
}

type junitCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Cases []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	File    string        `xml:"file,attr"`
	Line    int           `xml:"line,attr"`
	Failure *junitFailure `xml:"failure"`
}

type junitFailure struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// JUnit returns the results as JUnit XML, with a suite for each file.
func JUnit(results []Result) ([]byte, error) {
	var all struct {
		XMLName xml.Name `xml:"testsuites"`
		junitCounts
		Suites []junitSuite `xml:"testsuite"`
	}
	for i, r := range results {
		if i == 0 || r.File != results[i-1].File {
			all.Suites = append(all.Suites, junitSuite{Name: r.File})
		}
		suite, c := &all.Suites[len(all.Suites)-1], junitCase{Name: r.Name, Class: r.File, File: r.File, Line: r.Line}
		if all.Tests, suite.Tests = all.Tests+1, suite.Tests+1; !r.Passed {
			all.Failures, suite.Failures = all.Failures+1, suite.Failures+1
			c.Failure = &junitFailure{r.Failures[0].Message, r.Report()}
		}
		suite.Cases = append(suite.Cases, c)
	}
	text, err := xml.MarshalIndent(all, "", "  ")
	return []byte(xml.Header + string(text) + "\n"), err
}
