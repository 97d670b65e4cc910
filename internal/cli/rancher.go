package cli

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gauntlet-e2e/gauntlet/internal/base/limit"
	"github.com/gauntlet-e2e/gauntlet/internal/base/weburl"
	"github.com/gauntlet-e2e/gauntlet/internal/product/rancher"
)

// rancherFlags name the user's own Rancher server. Its credentials have no flag, since other users can read a command line.
type rancherFlags struct {
	rancherURL, rancherCA string
}

func (r *rancherFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&r.rancherURL, "rancher-url", "",
		"`address` of a Rancher server to import into, with GAUNTLET_RANCHER_TOKEN or GAUNTLET_RANCHER_PASSWORD (GAUNTLET_RANCHER_URL)")
	flags.StringVar(&r.rancherCA, "rancher-ca", "", "`file` with that server's authority, in PEM (GAUNTLET_RANCHER_CA)")
}

func (r *rancherFlags) rancherOptions(command *cobra.Command) (rancher.Options, error) {
	options := rancher.Options{
		URL:   given(command).Setting("rancher-url"),
		Token: strings.TrimSpace(os.Getenv("GAUNTLET_RANCHER_TOKEN")), Password: os.Getenv("GAUNTLET_RANCHER_PASSWORD"),
	}
	address, err := url.Parse(options.URL)
	switch {
	case options.URL == "" && r.rancherCA != "":
		return options, errors.New("--rancher-ca is for a server of your own; add --rancher-url")
	case options.URL == "":
		return rancher.Options{}, nil
	// The text is not repeated, as it may be that of a manifest, with its token.
	case err != nil || !weburl.Is(options.URL) || address.User != nil || address.RawQuery != "" || strings.Contains(address.Path, "/import/"):
		return options, errors.New("--rancher-url must be the server's address alone, such as https://rancher.example.com")
	case options.Token == "" && options.Password == "":
		return options, errors.New("--rancher-url needs an API key in GAUNTLET_RANCHER_TOKEN, or admin's password in GAUNTLET_RANCHER_PASSWORD")
	}
	if file := given(command).Setting("rancher-ca"); file != "" {
		authority, err := limit.ReadFile(file)
		if err != nil || !x509.NewCertPool().AppendCertsFromPEM(authority) {
			return options, fmt.Errorf("--rancher-ca: %w", cmp.Or(err, fmt.Errorf("%s holds no certificate in PEM", file)))
		}
		options.Authority = string(authority)
	}
	return options, nil
}
