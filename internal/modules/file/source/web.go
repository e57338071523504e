package source

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"time"

	"github.com/natron/natron/internal/errs"
	"github.com/natron/natron/internal/lazy"
)

// patience is how long a server may stay silent. A download has no other time limit.
const patience = time.Minute

var userInfo = lazy.Regexp(`://[^/?#]*@`)

func redact(address string) string { return userInfo().ReplaceAllString(address, "://<redacted>@") }

func newClient(insecure bool) *http.Client {
	return &http.Client{Transport: &http.Transport{
		Proxy:           http.ProxyFromEnvironment,
		TLSClientConfig: &tls.Config{InsecureSkipVerify: insecure},
		// The bytes must be those that the publisher hashed.
		DisableCompression: true,
		DisableKeepAlives:  true,
	}}
}

func (f *Fetcher) get(ctx context.Context, r Ref) (io.ReadCloser, error) {
	client := f.secure
	if r.Insecure {
		client = f.insecure
	}
	ctx, cancel := context.WithCancelCause(ctx)
	d := &download{cancel: cancel, silence: time.AfterFunc(patience, func() {
		cancel(fmt.Errorf("the server sent nothing for %s", patience))
	})}
	if err := d.start(ctx, client, r.Name); err != nil {
		_ = d.Close()
		// A url.Error repeats the address, secrets and all.
		return nil, errs.WithoutURL(err)
	}
	return d, nil
}

// download is the body of a response, which ends if the server falls silent.
type download struct {
	body    io.ReadCloser
	cancel  context.CancelCauseFunc
	silence *time.Timer
}

func (d *download) start(ctx context.Context, client *http.Client, address string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	response, err := client.Do(request) //nolint:bodyclose // Close does, once the caller has read it
	if err != nil {
		return err
	}
	d.body = response.Body
	switch response.StatusCode {
	case http.StatusOK:
		return nil
	case http.StatusNotFound, http.StatusGone:
		return fmt.Errorf("%w (%s)", fs.ErrNotExist, response.Status)
	}
	return fmt.Errorf("the server answered %s", response.Status)
}

func (d *download) Read(p []byte) (int, error) {
	d.silence.Reset(patience)
	return d.body.Read(p)
}

func (d *download) Close() error {
	d.silence.Stop()
	defer d.cancel(nil)
	if d.body == nil {
		return nil
	}
	return d.body.Close()
}
