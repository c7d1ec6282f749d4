package backup

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"filippo.io/age"

	"github.com/chela-agent/chela/internal/base/setting"
)

// Config configures the automatic backups.
type Config struct {
	Enabled bool             `json:"enabled"`
	Every   setting.Duration `json:"every"`
	// Keep and MaxBytes bound the automatic backups of one folder, by number and by size.
	Keep     int           `json:"keep" min:"1"`
	MaxBytes setting.Bytes `json:"maxBytes"`
	// MaxFileBytes leaves out larger files.
	MaxFileBytes setting.Bytes `json:"maxFileBytes"`
	// MinFreeBytes is what a backup must leave free on a disk.
	MinFreeBytes setting.Bytes `json:"minFreeBytes"`
	Copy         CopyConfig    `json:"copy"`
}

// SetDefaults implements [setting.Defaulter].
func (c *Config) SetDefaults() {
	*c = Config{Enabled: true, Every: setting.Duration(24 * time.Hour), Keep: 7, MaxBytes: 2e9, MaxFileBytes: 100e6, MinFreeBytes: 200e6}
}

// Validate implements [setting.Validator].
func (c *Config) Validate() error {
	switch {
	case time.Duration(c.Every) < time.Hour:
		return errors.New(`every must be "1h" or more; enabled: false turns backups off`)
	case c.MaxBytes < 1e6 || c.MaxFileBytes < 1e3:
		return errors.New(`maxBytes must be "1mb" or more, and maxFileBytes "1kb" or more`)
	}
	return nil
}

// CopyConfig sends a copy of each automatic backup to another folder.
type CopyConfig struct {
	Dir string `json:"dir"`
	// Either Passphrase or Recipients, which are public keys of age, encrypts the copy.
	Passphrase     setting.Secret `json:"passphrase"`
	Recipients     []string       `json:"recipients"`
	WithoutSecrets bool           `json:"withoutSecrets"`
}

// Validate implements [setting.Validator].
func (c *CopyConfig) Validate() error {
	switch {
	case c.Dir != "" && !c.encrypted() && !c.WithoutSecrets:
		return errors.New("a copy would hold your keys; first set its passphrase, its recipients or withoutSecrets")
	case c.Passphrase != "" && len(c.Recipients) > 0:
		return errors.New("set passphrase or recipients, not both")
	}
	_, err := c.recipients()
	return err
}

func (c *CopyConfig) encrypted() bool { return c.Passphrase != "" || len(c.Recipients) > 0 }

// scryptWork takes 64 MiB, where the default of age takes 256.
const scryptWork = 16

func (c *CopyConfig) recipients() ([]age.Recipient, error) {
	if c.Passphrase != "" {
		// A prompt trims what is typed.
		r, err := age.NewScryptRecipient(strings.TrimSpace(string(c.Passphrase)))
		if err != nil {
			return nil, err
		}
		r.SetWorkFactor(scryptWork)
		return []age.Recipient{r}, nil
	}
	if len(c.Recipients) == 0 {
		return nil, nil
	}
	all, err := age.ParseRecipients(strings.NewReader(strings.Join(c.Recipients, "\n"))) //nolint:staticcheck // Most keys that people have are not post-quantum.
	if err != nil {
		return nil, fmt.Errorf("recipients are public keys that start with age1, as `age-keygen` prints them: %w", err)
	}
	return all, nil
}
