package konflux

import "time"

// TestOutput is the result TEST_OUTPUT, in which Konflux's test tasks say how they ended.
type TestOutput struct {
	// Result is SUCCESS, WARNING, FAILURE, SKIPPED, or ERROR if the test could not be made.
	Result    string `json:"result"`
	Timestamp string `json:"timestamp"`
	Note      string `json:"note"`
	Namespace string `json:"namespace"`
	Successes int    `json:"successes"`
	Failures  int    `json:"failures"`
	Warnings  int    `json:"warnings"`
}

// NewTestOutput returns the output of a test that has not been made yet.
func NewTestOutput() TestOutput {
	return TestOutput{
		Result: "ERROR", Note: "the check could not be made: see the log",
		Namespace: "default", Timestamp: time.Now().UTC().Format(time.RFC3339),
	}
}
