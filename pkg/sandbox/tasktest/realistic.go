package tasktest

import (
	"testing"

	"github.com/nightshift/nightshift/pkg/sandbox"
)

// RealisticSandbox is Sandbox with servers that are as awkward as the real ones: see sandbox.Sandbox.BeRealistic.
func RealisticSandbox(t testing.TB) *sandbox.Sandbox {
	s := Sandbox(t)
	s.BeRealistic()
	return s
}

// RealisticSample is RealisticSandbox with the sample in it.
func RealisticSample(t testing.TB) (*sandbox.Sandbox, *sandbox.Sample) {
	s := RealisticSandbox(t)
	return s, Must(s.AddSample())
}

// RealisticHistory is RealisticSandbox with the sample and its history in it.
func RealisticHistory(t testing.TB) (*sandbox.Sandbox, *sandbox.Sample) {
	s := RealisticSandbox(t)
	return s, Must(s.AddHistory())
}
