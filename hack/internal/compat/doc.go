// Package compat has the tests that hold this working tree to the promises of each release.
//
// Each directory of testdata is named after a released commit, and holds what that commit's own programs stored.
// That of the last release also has its interface, its Examples and its new task, which may break only as CHANGELOG.md
// says. The tests need no git history, so they work in a shallow clone.
// `make record-release` adds a directory.
package compat
