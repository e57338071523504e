package api

import "net/http"

// LogEnd is the kind of the last message in a stream of the log.
const LogEnd = "end"

// streamLog sends the log's commits as they are stored. Only one who can read the
// master's key can make use of them, so no token gets them.
func (s *server) streamLog(w http.ResponseWriter, r *http.Request) error {
	if !s.local {
		return statusf(http.StatusForbidden, "the log is given only on the master's Unix socket")
	}
	p, err := readPage(r)
	if err != nil {
		return err
	}
	out, err := openStream(w)
	if err == nil {
		err = s.Driver.Export(r.Context(), p.since, func(packed []byte) error { return out.send("commit", "", packed) })
	}
	if err == nil {
		err = out.send(LogEnd, "", nil)
	}
	return out.end(err)
}
