package forward

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"

	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/errs"
	"github.com/natron/natron/internal/pki"
	"github.com/natron/natron/internal/pyfmt"
)

// maxAnswer is how much of an answer is read, so that its connection can serve again.
const maxAnswer = 64 << 10

var errTooLarge = errors.New("it is too large for the destination")

// sink is a kind of destination.
type sink interface {
	// send returns how many of the messages have certainly arrived, and why not all.
	send(ctx context.Context, batch []message) (int, error)
	close()
}

func newSink(d config.Destination) (sink, error) {
	var secure *tls.Config
	if d.CABundle != "" {
		roots, err := pki.ReadRoots(d.CABundle)
		if err != nil {
			return nil, fmt.Errorf("ca_bundle: %w", err)
		}
		secure = &tls.Config{RootCAs: roots}
	}
	switch {
	case d.File != "":
		return fileSink(d.File), nil
	case d.NATS != "":
		return &natsSink{Destination: d, tls: secure}, nil
	}
	return urlSink{d, &http.Client{
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: secure}, Timeout: d.Timeout,
		// A redirect would turn the POST into a GET, whose success delivers nothing.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// fileSink opens its file for each batch, so that the file can be rotated.
type fileSink string

func (fileSink) close() {}

func (s fileSink) send(_ context.Context, batch []message) (int, error) {
	if err := os.MkdirAll(filepath.Dir(string(s)), 0o755); err != nil {
		return 0, err
	}
	file, err := os.OpenFile(string(s), os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return 0, err
	}
	var lines []byte
	if isTorn(file) {
		lines = append(lines, '\n')
	}
	for _, m := range batch {
		lines = append(append(lines, m.body...), '\n')
	}
	_, err = file.Write(lines)
	if info, _ := file.Stat(); err == nil && info != nil && info.Mode().IsRegular() { // a pipe or a terminal cannot sync
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err != nil {
		return 0, err
	}
	return len(batch), nil
}

// isTorn reports whether the file ends within a line, as after a crash or on a full disk.
func isTorn(file *os.File) bool {
	info, err := file.Stat()
	if err != nil {
		return false
	}
	var last [1]byte
	_, err = file.ReadAt(last[:], info.Size()-1)
	return err == nil && last[0] != '\n'
}

type urlSink struct {
	config.Destination
	client *http.Client
}

func (s urlSink) close() { s.client.CloseIdleConnections() }

func (s urlSink) send(ctx context.Context, batch []message) (int, error) {
	for i, m := range batch {
		if err := s.post(ctx, m); err != nil {
			return i, err
		}
	}
	return len(batch), nil
}

func (s urlSink) post(ctx context.Context, m message) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.URL, bytes.NewReader(m.body))
	if err != nil {
		return err
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "User-Agent": {"natron"}, "Idempotency-Key": {m.id}}
	for name, v := range s.Headers.All() {
		request.Header.Set(pyfmt.Str(name).Text(), pyfmt.Str(v).Text())
	}
	response, err := s.client.Do(request)
	if err != nil {
		return errs.WithoutURL(err)
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, maxAnswer)
	switch {
	case response.StatusCode == http.StatusRequestEntityTooLarge:
		return errTooLarge
	case response.StatusCode/100 != 2:
		return fmt.Errorf("the server answered %s", response.Status)
	}
	return nil
}
