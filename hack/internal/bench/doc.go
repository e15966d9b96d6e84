// Package bench measures the real binaries against the sandbox. Run it with `make bench`; docs/performance.md has the
// figures.
package bench
