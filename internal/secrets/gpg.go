package secrets

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/natron/natron/internal/proc"
)

const (
	pgpBegin = "-----BEGIN PGP MESSAGE-----"
	pgpEnd   = "-----END PGP MESSAGE-----"
)

// decryptPGP runs gpg, which alone reads every kind of key ring that it has ever written.
func decryptPGP(ctx context.Context, keyDir, message string) (string, error) {
	if !strings.HasSuffix(message, pgpEnd) {
		return "", fmt.Errorf("its last line, %s, is missing", pgpEnd)
	}
	if _, err := os.Stat(keyDir); err != nil {
		return "", fmt.Errorf("gpg_keydir: %w", err)
	}
	ran, err := proc.New("").Run(ctx, proc.Command{
		Args:  []string{"gpg", "--homedir", keyDir, "--batch", "--no-tty", "--quiet", "--status-fd", "2", "--decrypt"},
		Stdin: strings.ReplaceAll(message, `\n`, "\n") + "\n", // Salt takes a message on one line too
	})
	switch {
	case err != nil:
		return "", err
	// The exit code also fails a signature by an unknown key, which Salt does not mind.
	case !strings.Contains(ran.Stderr, "[GNUPG:] DECRYPTION_OKAY"):
		return "", fmt.Errorf("%s (gpg_keydir is %s)", lastComplaint(ran.Stderr), keyDir)
	case len(ran.Stdout) > MaxSize:
		return "", fmt.Errorf("it is larger than %d MiB", MaxSize>>20)
	}
	return ran.Stdout, nil
}

func lastComplaint(stderr string) string {
	last := "gpg found nothing encrypted in it"
	for line := range strings.Lines(stderr) {
		if strings.HasPrefix(line, "gpg: ") && !strings.Contains(line, "WARNING") {
			last = strings.TrimSpace(line)
		}
	}
	return last
}
