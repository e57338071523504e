package config

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/natron/natron/value"
)

// Minion holds the settings of a minion.
type Minion struct {
	Common
	Masters       []string `setting:"master" default:"salt" help:"The master or relay, or a list of them, each as host or host:port."`
	MasterPort    int      `setting:"master_port,port" default:"4506" help:"The port of a master that is named without one."`
	MasterFingers []string `setting:"master_finger" help:"The fingerprint that the master's key must have, or a list of those that it may have."`
	RandomMaster  bool     `setting:"random_master" help:"Shuffle the list of masters at the start, which spreads minions over them."`
	FileClient    string   `setting:"file_client" default:"remote" choices:"remote local" help:"With local, files and pillar come from this machine, as with --local."`
	Test          bool     `setting:"test" help:"Make every state run a dry run, unless it is called with test=False."`

	MineEnabled   bool      `setting:"mine_enabled" default:"True" help:"Update the mine at the start and every mine_interval."`
	MineFunctions value.Map `setting:"mine_functions" help:"The functions whose results go into the mine. They win over those in pillar."`
	MineInterval  int       `setting:"mine_interval,positive" default:"60" help:"The minutes between updates of the mine."`

	Beacons value.Map `setting:"beacons" help:"What to watch on this machine, and send events about. They win over those in pillar. See beacons.md."`

	// GrainsFile is where grains.setval and its kin store grains.
	GrainsFile string
}

// LoadMinion reads dir/minion and the files that it includes, and checks dir/grains.
// Like [LoadMaster], it returns what could be read beside an error.
func LoadMinion(dir string) (*Minion, error) {
	m := new(Minion)
	l := load(dir, "minion", m, &m.Common)
	m.GrainsFile = filepath.Join(m.Dir, "grains")
	l.read(m.GrainsFile)
	if m.ID == "" {
		m.ID = l.defaultMinionID()
	}
	for _, master := range m.Masters {
		if _, err := withPort(master, m.MasterPort); err != nil {
			l.faultAt("master", err)
		}
	}
	return m, l.finish()
}

// MasterAddrs returns each master as host:port.
func (m *Minion) MasterAddrs() []string {
	addrs := make([]string, len(m.Masters))
	for i, master := range m.Masters {
		addrs[i], _ = withPort(master, m.MasterPort) // LoadMinion has checked them
	}
	return addrs
}

func withPort(master string, defaultPort int) (string, error) {
	host, port, err := net.SplitHostPort(master)
	if err != nil {
		host, port = strings.Trim(master, "[]"), strconv.Itoa(defaultPort)
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil || host == "" || strings.ContainsAny(host, "/ ,") {
		return "", fmt.Errorf("got %q, want host or host:port", master)
	}
	return net.JoinHostPort(host, port), nil
}

// defaultMinionID keeps the name that Salt chose for this machine, if it ran here.
func (l *loader) defaultMinionID() string {
	path := filepath.Join(l.dir, "minion_id")
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		l.faults = append(l.faults, err)
	}
	if words := strings.Fields(strings.TrimPrefix(string(text), "\ufeff")); len(words) > 0 {
		return words[0]
	}
	return hostName()
}

func hostName() string {
	if name, err := os.Hostname(); err == nil && name != "" {
		return name
	}
	return "localhost"
}

// ParseMap reads the text of a YAML file that holds a map or nothing, such as
// the grains file. Its error is a [Fault].
func ParseMap(path, text string) (value.Map, error) {
	file, err := parse(path, text)
	data, _ := file.Value.(value.Map)
	return data, err
}
