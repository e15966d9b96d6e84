package setup

import (
	"bytes"
	"errors"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/nightshift/nightshift/pkg/manifest"
)

// comments stand above the keys of a new file.
var comments = map[string]string{
	"format": "After an edit, run `nightshift render`. This file holds no secret, so commit it with what that writes.\n" +
		"nightshift's docs/configuration.md has every key.",
	"catalog":       "The published images and Pipelines. `nightshift render --catalog REF` moves to newer ones.",
	"contexts":      "Those of your kubeconfig. A flag such as --ci-context takes the place of one.",
	"components":    "Each becomes a nightly in its own imagestream, if Konflux built it from one of its refs.",
	"prune":         "Deletes the old tags that would fill a stream up.",
	"watch":         "Tells a webhook when nightlies stop. Give its URL to `nightshift credentials --webhook-file`.",
	"promote":       "Releases the newest Accepted nightly. To turn it on: promote: {admission: NAME}",
	"rollout":       "The settings of rollout-operator.",
	"keep":          "The tenant has these already, so they are not rendered.",
	"linkedSecrets": "The registry and git logins of the pipeline's service account.",
	"settings":      "Those of the tasks, as their READMEs list them.",
	"patches":       "What else the objects had.",
}

const noCatalog = "The published images and Pipelines are missing: run `nightshift render --catalog REF`."

// text returns a new file. What the file lacks and may want is shown as a comment.
func (c *Config) text() ([]byte, error) {
	short := *c
	short.Names = c.unusualNames()
	var root yaml.Node
	if err := root.Encode(short); err != nil {
		return nil, err
	}
	manifest.Compact(&root)
	var text []byte
	for pair := range slices.Chunk(root.Content, 2) {
		key := pair[0].Value
		pair[0].HeadComment = comments[key]
		if key == "promote" && c.promotes() {
			pair[0].HeadComment = "Releases the newest Accepted nightly."
		}
		part, err := manifest.Encode(&yaml.Node{Kind: yaml.MappingNode, Content: pair})
		if err != nil {
			return nil, err
		}
		if pair[0].HeadComment != "" || key == "pipeline" || key == "names" {
			text = append(text, '\n')
		}
		if text = append(text, part...); key == "contexts" && c.Contexts.CI == "" {
			text = append(text, "  # ci: CONTEXT\n"...)
		}
	}
	return append(bytes.TrimLeft(text, "\n"), c.hints()...), nil
}

func (c *Config) hints() (text string) {
	if c.Catalog == "" {
		text += "\n# " + noCatalog + "\n"
	}
	if c.Contexts == (Contexts{}) {
		text += "\n# " + comments["contexts"] + "\n# contexts: {konflux: CONTEXT, ci: CONTEXT}\n"
	}
	text += "\n# Who may withdraw a nightly, on the CI cluster.\n# people: {groups: [GROUP]}\n"
	if c.Pipeline == (Pipeline{}) {
		text += "\n# In place of the catalog's Pipeline in one pod, one of these:\n# pipeline: {pods: 5}\n" +
			"# pipeline: {git: {url: URL, revision: BRANCH}}\n"
	}
	if c.Rollout == nil && c.isHyperShift() {
		text += "\n# Rolls each Accepted nightly out through ACM. Set promote to true with it.\n# rollout:\n#   waves:\n" +
			"#     - {name: canary, clusters: [local-cluster], soak: 30m}\n"
	}
	return text
}

// unusualNames leaves out each name that is the default.
func (c *Config) unusualNames() Names {
	trial, wanted := *c, c.Named()
	n := &trial.Names
	for _, name := range []*string{
		&n.Plan, &n.Admission, &n.Policy, &n.ServiceAccount, &n.PromotionPlan, &n.RolloutAdmission,
	} {
		given := *name
		if *name = ""; trial.Named() != wanted {
			*name = given
		}
	}
	return trial.Names
}

// WithCatalog returns the text of a file with another catalog. It changes only that line.
func WithCatalog(text []byte, catalog string) ([]byte, error) {
	old, err := Parse(text)
	if err != nil {
		return nil, err
	}
	edited := bytes.ReplaceAll(text, []byte(old.Catalog), []byte(catalog))
	if old.Catalog == "" {
		edited = regexp.MustCompile(`(?m)^format:.*?(\r?\n)`).ReplaceAll(text, []byte("${0}catalog: "+catalog+"${1}"))
		edited = regexp.MustCompile(`(?m)^\r?\n# `+regexp.QuoteMeta(noCatalog)+`\r?\n`).ReplaceAll(edited, nil)
	}
	if config, err := Parse(edited); err != nil || config.Catalog != catalog {
		return nil, errors.New("the catalog cannot be set in this file: write it under the key catalog yourself")
	}
	return edited, nil
}
