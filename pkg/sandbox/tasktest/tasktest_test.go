package tasktest_test

import (
	"testing"

	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func TestMain(m *testing.M) { tasktest.Main(m, findPlan) }

func TestTheExamplePasses(test *testing.T) {
	t = test
	Example()
}
