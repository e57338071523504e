package check

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"

	"github.com/natron/natron/internal/beacons"
	"github.com/natron/natron/internal/cluster"
	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/errs"
	"github.com/natron/natron/internal/hooks"
	"github.com/natron/natron/internal/pki"
	"github.com/natron/natron/internal/schedule"
	"github.com/natron/natron/internal/sources"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// readListeners checks the ways into a master.
func (c *checker) readListeners(master *config.Master) {
	_, hookFaults := hooks.Load(master)
	_, sourceFaults := sources.Load(master)
	for _, fault := range errs.Parts(errors.Join(hookFaults, sourceFaults, certificateFault(master), clusterFaults(master))) {
		c.noteStartFault(fault, master.Dir)
	}
}

// noteStartFault only warns of a secret that is not here, as it is often only on the master's own machine.
func (c *checker) noteStartFault(fault error, dir string) {
	found := findingOf(fault, dir, Config)
	if errors.Is(fault, fs.ErrNotExist) || errors.Is(fault, fs.ErrPermission) || errors.Is(fault, hooks.ErrUnset) {
		found.Kind, found.Message = Warning, found.Message+"; a master does not start without it"
	}
	c.findings = append(c.findings, found)
}

func certificateFault(master *config.Master) error {
	if !master.HTTP.TLS() || master.HTTP.SSLKey == "" {
		return nil
	}
	if _, err := tls.LoadX509KeyPair(master.HTTP.SSLCrt, master.HTTP.SSLKey); err != nil {
		return master.FaultAt(fmt.Errorf("ssl_crt and ssl_key: %w", err), "http", "rest_cherrypy", "rest_tornado")
	}
	return nil
}

// clusterFaults reads the files with which masters know each other.
func clusterFaults(master *config.Master) (faults error) {
	note := func(key string, err error) {
		if err != nil {
			faults = errors.Join(faults, master.FaultAt(fmt.Errorf("%s: %w", key, err), "cluster"))
		}
	}
	if master.Cluster.On() && master.Cluster.SecretFile != "" {
		_, err := cluster.ReadSecret(master.Cluster.SecretFile)
		note("secret_file", err)
	}
	if master.Cluster.External() && master.Cluster.CAFile != "" {
		_, err := pki.ReadRoots(master.Cluster.CAFile)
		note("ca_file", err)
	}
	return faults
}

func (c *checker) readBeacons(minion *config.Minion) {
	entries, faults := minion.Entries(beacons.Setting, value.Map{})
	for _, entry := range entries {
		_, err := beacons.Parse(entry)
		faults = errors.Join(faults, err)
	}
	c.findings = append(c.findings, findingsOf(faults, minion.Dir, Config)...)
}

// readSchedule checks each job, and its call as that of a function of the kind.
func (c *checker) readSchedule(ctx context.Context, settings *config.Common, kind orchestrate.Kind, s *site) {
	entries, faults := settings.Entries(schedule.Setting, value.Map{})
	for _, entry := range entries {
		job, err := schedule.Parse(entry, settings.ID)
		if faults = errors.Join(faults, err); err != nil || !job.Enabled {
			continue
		}
		d := &draft{file: &file{site: s, functions: c.functions}}
		d.at = func(path) place { return place{Path: entry.File, Line: entry.Line()} }
		d.checkCall(ctx, call{kind: kind, fun: job.Fun, args: job.Args, kwargs: job.Kwargs})
		c.findings = append(c.findings, d.findings...)
	}
	c.findings = append(c.findings, findingsOf(faults, settings.Dir, Config)...)
}
