package api

import (
	"net/http"
	"time"
)

// Impatient gives up on a body that no handler reads. Before net/http sends a
// refusal it waits for the rest of the body, and by itself would do so for ever.
func Impatient(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength != 0 && r.ProtoMajor == 1 {
			_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(bodyGrace)) // readBody sets its own
		}
		next.ServeHTTP(w, r)
	})
}

// orRefuse makes a request that fits no route a refusal like any other: logged, counted and answered in JSON.
func (s *server) orRefuse(mux *http.ServeMux) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fallback, pattern := mux.Handler(r)
		if pattern != "" {
			mux.ServeHTTP(w, r)
			return
		}
		said := headerSink{}
		fallback.ServeHTTP(said, r)
		if allowed := said.Header().Get("Allow"); allowed != "" {
			w.Header().Set("Allow", allowed)
			s.refuse(w, r, statusf(http.StatusMethodNotAllowed, "this path takes only %s", allowed))
		} else {
			s.refuse(w, r, statusf(http.StatusNotFound, "there is no such path; webhooks go to /hook/NAME, and /api/v1/openapi.json lists the rest"))
		}
	})
}

// headerSink keeps nothing of an answer but its header.
type headerSink http.Header

func (h headerSink) Header() http.Header          { return http.Header(h) }
func (headerSink) Write(body []byte) (int, error) { return len(body), nil }
func (headerSink) WriteHeader(int)                {}
