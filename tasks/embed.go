// Package tasks holds the generated Task definitions, for the commands that work without a checkout.
package tasks

import "embed"

// Files has <name>/<name>.yaml for each task.
//
//go:embed */*.yaml
var Files embed.FS

// Read returns the file of one task.
func Read(name string) ([]byte, error) { return Files.ReadFile(name + "/" + name + ".yaml") }
