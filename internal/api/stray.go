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
