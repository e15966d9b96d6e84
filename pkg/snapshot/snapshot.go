// Package snapshot reads the components of a Konflux Snapshot, before or after the admission's mapping is applied.
package snapshot

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/internal/document"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/internal/words"
)

// Component is one built image. The last three fields come from the mapping.
type Component struct {
	Name           string `json:"name"`
	ContainerImage string `json:"containerImage"`
	Source         Source `json:"source,omitzero"`

	Destination    string `json:"destination-imagestream,omitempty"`
	ReleaseVersion string `json:"release-version,omitempty"`
	// CredentialsSecret is informational: the Pipeline's param of the same name selects the secret.
	CredentialsSecret string `json:"ci-cluster-credentials-secret,omitempty"`
}

// Source is where a component was built from.
type Source struct {
	Git Git `json:"git,omitzero"`
}

// Git names one commit.
type Git struct {
	URL      string `json:"url"`
	Revision string `json:"revision"`
	// Context is the directory that was built, or "" for the whole repository.
	Context string `json:"context,omitempty"`
}

// Parse reads the components of a Snapshot's spec, the file that collect-data writes and apply-mapping rewrites.
func Parse(spec []byte) ([]Component, error) {
	var list struct {
		Components []json.RawMessage `json:"components"`
	}
	if err := document.Decode(spec, &list); err != nil {
		return nil, reason.BadData.Errorf("", "reading the snapshot: %w", err)
	}
	components := make([]Component, len(list.Components))
	for i, raw := range list.Components {
		c := &components[i]
		if err := document.Decode(raw, c); err != nil {
			name := gjson.GetBytes(raw, "name").String()
			return nil, reason.BadMapping.Errorf(name, "reading component %s: %w", name, err)
		}
		// A result that a build task wrote with echo ends in a newline.
		c.Source.Git.URL = strings.TrimSpace(c.Source.Git.URL)
		c.Source.Git.Revision = strings.TrimSpace(c.Source.Git.Revision)
	}
	return components, nil
}

// Digest returns that of the component's image, or "" if it is not named by one.
func (c Component) Digest() string {
	_, digest, _ := strings.Cut(c.ContainerImage, "@")
	return digest
}

// Commit returns the commit that c was built from, or an error that names the field at fault.
func (c Component) Commit() (Git, error) {
	git := c.Source.Git
	switch {
	case git.URL == "":
		return Git{}, fmt.Errorf("component %s has no source.git.url", c.Name)
	case git.Revision == "":
		return Git{}, fmt.Errorf("component %s has no source.git.revision", c.Name)
	case !words.IsCommitID(git.Revision):
		return Git{}, fmt.Errorf("component %s has source.git.revision %q, which is not a full commit id, "+
			"so what was built is not known", c.Name, git.Revision)
	}
	return git, nil
}
