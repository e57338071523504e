package api

import (
	"math"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

const (
	defaultPageSize = 100
	// MaxPageSize is the most that one request lists.
	MaxPageSize = 1000
)

// page is the query parameters that every list of the past takes.
type page struct {
	since, until time.Time
	before       string
	limit        int
}

func readPage(r *http.Request) (p page, err error) {
	query := r.URL.Query()
	p.before = query.Get("before")
	if p.since, err = readTime(query, "since"); err != nil {
		return p, err
	}
	if p.until, err = readTime(query, "until"); err != nil {
		return p, err
	}
	p.limit, err = readNumber(r, "limit", defaultPageSize, 1, MaxPageSize)
	return p, err
}

// window is a part of a list that is all in memory.
type window struct{ offset, limit int }

func readWindow(r *http.Request) (w window, err error) {
	if w.offset, err = readNumber(r, "offset", 0, 0, math.MaxInt32); err != nil {
		return w, err
	}
	w.limit, err = readNumber(r, "limit", defaultPageSize, 1, MaxPageSize)
	return w, err
}

func within[T any](all []T, w window) []T {
	rest := all[min(w.offset, len(all)):]
	return rest[:min(w.limit, len(rest))]
}

func readNumber(r *http.Request, name string, usual, least, most int) (int, error) {
	text := r.URL.Query().Get(name)
	if text == "" {
		return usual, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < least || n > most {
		return 0, statusf(http.StatusBadRequest, "%s is %q, and must be a number from %d to %d", name, text, least, most)
	}
	return n, nil
}

func readTime(query url.Values, name string) (t time.Time, err error) {
	if text := query.Get(name); text != "" {
		if t, err = time.Parse(time.RFC3339Nano, text); err != nil {
			return t, statusf(http.StatusBadRequest, "%s is %q, and must be a time such as 2030-01-02T15:04:05Z", name, text)
		}
	}
	return t, nil
}
