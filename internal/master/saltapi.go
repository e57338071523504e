package master

import (
	"net/http"

	"github.com/natron/natron/internal/saltapi"
)

// withSaltAPI adds the routes of Salt's REST clients to natron's own.
func (m *Master) withSaltAPI(own http.Handler) http.Handler {
	return saltapi.New(saltapi.Config{Own: own, Access: m.access, Master: m.settings.ID, Logger: m.logger, Refused: m.monitor.Refused})
}
