package config

import "time"

// Store holds the settings that bound a master's data.
type Store struct {
	KeepFor    time.Duration `setting:"keep_jobs_seconds,unsigned" default:"604800" help:"How long events and runs are kept once they have ended. 0 sets no limit."`
	KeepJobs   int           `setting:"keep_jobs,unsigned" default:"168" help:"The same in hours. It counts only if keep_jobs_seconds is not set."`
	MaxStoreMB int           `setting:"max_store_mb,unsigned" default:"10240" help:"The MiB of log past which the oldest events and runs are removed. 0 sets no limit."`
	MinFreeMB  int           `setting:"min_free_mb,unsigned" default:"256" help:"The MiB of free disk below which new events are refused."`
}

// settleAge has keep_jobs stand in for keep_jobs_seconds.
func (s *Store) settleAge(l *loader) {
	const century = 100 * 365 * 24 // more could overflow
	if l.merged.Get("keep_jobs_seconds") == nil {
		s.KeepFor = time.Duration(min(s.KeepJobs, century)) * time.Hour
	}
}
