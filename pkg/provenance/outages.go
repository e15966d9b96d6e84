package provenance

import (
	"errors"
	"net/url"

	"github.com/nightshift/nightshift/pkg/network"
)

// outages has the error of each server that was found to be down, so that a run waits for it only once.
type outages map[string]error

// ask runs question, unless the server is known to be down.
func (o outages) ask(server string, question func() error) error {
	if err := o[server]; err != nil {
		return err
	}
	err := question()
	if errors.Is(err, network.ErrUnavailable) {
		o[server] = err
	}
	return err
}

// gitServer returns a repository's host, or else its path.
func gitServer(repository string) string {
	if address, err := url.Parse(repository); err == nil && address.Host != "" {
		return address.Host
	}
	return repository
}
