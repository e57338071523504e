package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/natron/natron/internal/client"
)

// remoteFlags reach a master on another machine.
type remoteFlags struct {
	url, tokenFile, caFile string
	allowHTTP              bool
}

func (r *remoteFlags) declare(set *pflag.FlagSet) {
	set.StringVar(&r.url, "url", "", "reach the master at this `URL`, with a token (default $NATRON_URL)")
	set.StringVar(&r.tokenFile, "token-file", "", "with a URL, the `FILE` that holds the token (default: the token in $NATRON_TOKEN)")
	set.StringVar(&r.caFile, "ca-file", "", "with a URL, trust only the certificates in this `FILE` (default $NATRON_CA_FILE)")
	set.BoolVar(&r.allowHTTP, "allow-http", false, "with a URL, send the token over plain HTTP even beyond loopback")
}

// words returns the flags as they were given.
func (r *remoteFlags) words() (words []string) {
	for _, flag := range [][]string{{"--url", r.url}, {"--token-file", r.tokenFile}, {"--ca-file", r.caFile}} {
		if flag[1] != "" {
			words = append(words, flag...)
		}
	}
	if r.allowHTTP {
		words = append(words, "--allow-http")
	}
	return words
}

// masterURL is "" for a master on this machine. A flag outranks the environment, -c included.
func (f *flags) masterURL() string {
	if f.remote.url != "" || f.configDir != "" {
		return f.remote.url
	}
	return os.Getenv("NATRON_URL")
}

// connect returns a client of the master, and the name under which to show the master's steps.
func (a *app) connect(config client.Config) (master *client.Client, host string, err error) {
	switch {
	case a.masterURL() != "":
		master, err = a.connectRemote(config)
		return master, "master", err
	case len(a.remote.words()) > 0: // or the command would act as an admin, and not by the token
		return nil, "", usageError{fmt.Errorf("%s needs --url", a.remote.words()[0])}
	}
	config.User = cmp.Or(a.actor, os.Getenv("SUDO_USER"))
	config.Socket, host, err = a.findMaster()
	return client.New(config), host, err
}

func (a *app) connectRemote(config client.Config) (*client.Client, error) {
	token := os.Getenv("NATRON_TOKEN")
	if a.remote.tokenFile != "" {
		text, err := os.ReadFile(a.remote.tokenFile)
		if err != nil {
			return nil, err
		}
		token = strings.TrimPrefix(string(text), "\ufeff")
	}
	words := strings.Fields(token)
	switch {
	case a.actor != "":
		return nil, usageError{errors.New("--as works only on the master; with a URL, the token says who you are")}
	case len(words) != 1:
		return nil, usageError{errors.New("a URL needs a token, alone in the file of --token-file or in $NATRON_TOKEN")}
	}
	master, err := client.NewRemote(config, client.Remote{
		URL: a.masterURL(), Token: words[0], CAFile: cmp.Or(a.remote.caFile, os.Getenv("NATRON_CA_FILE")), AllowHTTP: a.remote.allowHTTP,
	})
	if errors.Is(err, client.ErrPlainHTTP) {
		err = fmt.Errorf("%w; use https, or --allow-http", err)
	}
	return master, err
}

// onlyHere refuses a URL in a command that needs the master's files, or it would act on another master than was meant.
func (a *app) onlyHere(command string) error {
	if words := a.remote.words(); len(words) > 0 {
		return usageError{fmt.Errorf("%s works only on the master's own machine, and takes no %s", command, words[0])}
	}
	if a.masterURL() != "" {
		return usageError{fmt.Errorf("%s works only on the master's own machine, and NATRON_URL is set; there, give -c DIR", command)}
	}
	return nil
}
