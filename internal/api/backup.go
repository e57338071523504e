package api

import "net/http"

// backup streams an archive. That holds the master's keys, so no token gets it.
func (s *server) backup(w http.ResponseWriter, r *http.Request) error {
	if !s.local || s.Backup == nil {
		return statusf(http.StatusForbidden, "a backup is given only on the master's Unix socket")
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	if err := s.Backup(r.Context(), w); err != nil {
		s.Logger.Warn("a backup failed", "cause", err) // the archive itself tells the caller
	}
	return nil
}
