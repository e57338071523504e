package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/local"
	"github.com/natron/natron/internal/secrets"
)

type secretCommand struct {
	*app
	local      bool
	raw        bool
	publicKeys []string
}

func newSecret(a *app) *cobra.Command {
	s := &secretCommand{app: a}
	cmd := group(&cobra.Command{Use: "secret", Short: "Encrypt values for pillar files"})
	cmd.PersistentFlags().BoolVar(&s.local, "local", false, "use this minion's key, which serves call --local, and not the master's")
	encrypt := &cobra.Command{
		Use:   "encrypt",
		Short: "Encrypt a value from standard input or a prompt",
		Long: `Print one line to paste into any pillar file, as a value or as part of one.
The secret comes from standard input, less one final newline, or from a prompt.`,
		Example: `  natron secret encrypt
  natron secret encrypt --raw --public-key age1... < server.key`,
		Args: notAnArgument, RunE: s.encrypt,
	}
	encrypt.Flags().StringArrayVar(&s.publicKeys, "public-key", nil, "encrypt for this `KEY`, with no need of settings; repeat it for several masters")
	encrypt.Flags().BoolVar(&s.raw, "raw", false, "keep a final newline")
	cmd.AddCommand(
		encrypt,
		&cobra.Command{Use: "decrypt", Short: "Print the secret in a value from standard input", Args: notAnArgument, RunE: s.decrypt},
		&cobra.Command{Use: "public-key", Short: "Print the key with which any machine can encrypt", Args: atMost(0), RunE: s.printPublicKey},
	)
	return cmd
}

// notAnArgument does not repeat what it refuses.
func notAnArgument(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("%s reads standard input: an argument would show in the process list and the shell's history", cmd.Name())
	}
	return nil
}

func (s *secretCommand) encrypt(cmd *cobra.Command, _ []string) error {
	if len(s.publicKeys) == 0 {
		key, err := s.publicKey()
		if err != nil {
			return fmt.Errorf("%w; away from the master, give --public-key", err)
		}
		s.publicKeys = []string{key}
	}
	plain, err := s.read(cmd.Context(), "Secret: ")
	if err != nil {
		return err
	}
	if line, ok := strings.CutSuffix(plain, "\n"); ok && !s.raw {
		plain = strings.TrimSuffix(line, "\r")
	}
	encrypted, err := secrets.Encrypt(plain, s.publicKeys...)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(s.stdout, encrypted)
	return err
}

func (s *secretCommand) decrypt(cmd *cobra.Command, _ []string) error {
	settings, err := s.settings()
	if err != nil {
		return err
	}
	encrypted, err := s.read(cmd.Context(), "Encrypted value: ")
	if err != nil {
		return err
	}
	plain, err := secrets.IdentityIn(settings.PKIDir()).Decrypt(strings.Trim(encrypted, " \t\r\n'\""))
	if err != nil {
		return fmt.Errorf("the value does not decrypt: %w", err)
	}
	if columns(s.stdout) > 0 && !strings.HasSuffix(plain, "\n") {
		plain += "\n"
	}
	_, err = io.WriteString(s.stdout, plain)
	return err
}

func (s *secretCommand) printPublicKey(*cobra.Command, []string) error {
	key, err := s.publicKey()
	if err == nil {
		_, err = fmt.Fprintln(s.stdout, key)
	}
	return err
}

// publicKey makes the identity only beside settings: one made on a stray machine
// would give values that no master can read.
func (s *secretCommand) publicKey() (string, error) {
	settings, err := s.settings()
	if err != nil {
		return "", err
	}
	identity := secrets.IdentityIn(settings.PKIDir())
	if file := filepath.Join(settings.Dir, filepath.Base(settings.PKIDir())); exists(file) || exists(file+".d") {
		if err := identity.Ensure(); err != nil {
			return "", err
		}
	}
	return identity.PublicKey()
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (s *secretCommand) settings() (*config.Common, error) {
	if !s.local {
		if err := s.onlyHere("secret"); err != nil {
			return nil, err
		}
		settings, err := config.LoadMaster(s.dir("master"))
		if err != nil {
			return nil, err
		}
		return &settings.Common, nil
	}
	settings, err := config.LoadMinion(s.dir("minion"))
	if err != nil {
		return nil, err
	}
	return &settings.Common, local.Overrides{}.Apply(settings)
}

// read returns all of standard input, or at a terminal one line, which is not shown.
func (s *secretCommand) read(ctx context.Context, prompt string) (string, error) {
	read := func() ([]byte, error) { return io.ReadAll(io.LimitReader(s.stdin, 2*secrets.MaxSize)) }
	if fd, ok := terminal(s.stdin); ok {
		state, err := term.GetState(fd)
		if err != nil {
			return "", err
		}
		defer func() { _ = term.Restore(fd, state) }() // or an interrupt would leave the echo off
		fmt.Fprint(s.stderr, prompt)
		defer fmt.Fprintln(s.stderr)
		read = func() ([]byte, error) { return term.ReadPassword(fd) }
	}
	return interruptibly(ctx, read)
}
