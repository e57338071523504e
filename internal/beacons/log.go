package beacons

import (
	"context"
	"errors"
	"fmt"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/regex"
	"github.com/natron/natron/value"
)

type logFile struct {
	tail
	tags []logTag
}

type logTag struct {
	name  string
	lines pattern
}

func newLog(settings value.Map) (sensor, error) {
	l := new(logFile)
	err := coerce.Keys{"file": &l.path, "tags": func(v value.Value) error { return coerce.EachKey(v, l.readTag) }}.Read(settings)
	if err == nil && (l.path == "" || len(l.tags) == 0) {
		err = errors.New("it needs file and tags, such as `- tags: {oom: {regex: '.*Out of memory'}}`")
	}
	return l, err
}

func (l *logFile) readTag(name string, v value.Value) error {
	var source string
	if err := (coerce.Keys{"regex": &source}).Read(v); err != nil {
		return err
	}
	if source == "" {
		return errors.New("it needs regex")
	}
	lines, err := compile(source)
	l.tags = append(l.tags, logTag{name, lines})
	return err
}

func (l *logFile) poll(ctx context.Context, _ CallFunc, report reportFunc) error {
	var unmatched error
	err := l.follow(ctx, func(line string) {
		for _, tag := range l.tags {
			if found, err := tag.lines.find((*regex.Regexp).Match, line); err != nil {
				unmatched = fmt.Errorf("%s passes over a line: %w", tag.name, err)
			} else if found {
				report(tag.name, value.F("match", value.Str("yes")), value.F("raw", outside(line)), value.F("error", value.Str("")))
			}
		}
	})
	return errors.Join(err, unmatched)
}
