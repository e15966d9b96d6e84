// Package soak replays a year of merges through the library code of every task, under a simulated clock, among
// neighbours that misbehave as a seed says. It is all tests; make soak runs it, and docs/testing.md explains it.
//
// The world holds the truth: which commits are flawed, which jobs have passed, and what each cluster was given. It
// learns what the tasks do only from their requests, and checks each against the invariants as it is stored.
package soak
