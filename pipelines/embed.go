// Package pipelines holds the Pipeline definitions, for the commands that work without a checkout.
package pipelines

import "embed"

// Files has <name>/<name>.yaml for each pipeline.
//
//go:embed */*.yaml
var Files embed.FS
