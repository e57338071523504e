package master

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/natron/natron/internal/api"
	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/web"
)

// listenHTTP opens the HTTP listener.
func listenHTTP(settings config.HTTP) (net.Listener, error) {
	var secure *tls.Config
	if settings.TLS() {
		pair, err := tls.LoadX509KeyPair(settings.SSLCrt, settings.SSLKey)
		if err != nil {
			return nil, fmt.Errorf("http: ssl_crt and ssl_key: %w", err)
		}
		secure = &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}
	}
	listener, err := net.Listen("tcp", settings.Addr())
	if err != nil {
		return nil, fmt.Errorf("%w; the settings host and port under http choose the address", err)
	}
	if secure != nil {
		listener = tls.NewListener(listener, secure)
	}
	return listener, nil
}

func (m *Master) withConsole(next http.Handler) http.Handler {
	return web.Handler(web.Site{Eauth: slices.Sorted(maps.Keys(m.settings.Backends))}, next)
}

// listenLocal opens the command line's socket. The caller holds the lock on the
// data, so a socket that is already there is a dead master's.
func listenLocal(settings *config.Master) (net.Listener, error) {
	if err := settings.SecureSocketDir(); err != nil {
		return nil, err
	}
	if err := os.Remove(settings.Socket()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return net.Listen("unix", settings.Socket())
}

// serve answers requests until ctx ends. Requests then have until their own
// context, which is requests, ends, and a second more to send their answers.
func serve(ctx, requests context.Context, listener net.Listener, handler http.Handler, logger *slog.Logger) error {
	server := &http.Server{
		Handler: api.Impatient(handler), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		BaseContext: func(net.Listener) context.Context { return requests },
		ErrorLog:    slog.NewLogLogger(logger.Handler(), slog.LevelInfo),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return errors.Join(fmt.Errorf("serve %s: %w", listener.Addr(), err), server.Close())
	case <-ctx.Done():
	}
	patience, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	defer context.AfterFunc(requests, func() { time.AfterFunc(time.Second, giveUp) })()
	if server.Shutdown(patience) != nil {
		_ = server.Close() // whoever is still there sees the connection break
	}
	if err := <-failed; !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("serve %s: %w", listener.Addr(), err)
	}
	return nil
}
