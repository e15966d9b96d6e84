package network_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/network"
)

// outageOf returns a request to a server that answers 503 for so long, and then status. It needs a synctest bubble.
func outageOf(policy network.Policy, length time.Duration, status int) func() error {
	back := time.Now().Add(length)
	transport := policy.Guard(answerWith(func() int {
		if time.Now().Before(back) {
			return http.StatusServiceUnavailable
		}
		return status
	}))
	return func() error {
		resp, err := transport.RoundTrip(httptest.NewRequest(http.MethodGet, "/", nil))
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		if resp.StatusCode != http.StatusOK {
			return errors.New("refused")
		}
		return nil
	}
}

type answerWith func() int

func (status answerWith) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: status(), Body: http.NoBody}, nil
}

func TestPatience(t *testing.T) {
	const patience = 3 * time.Minute
	for name, c := range map[string]struct {
		patience, outage time.Duration
		status           int
		want             string
		within           time.Duration
	}{
		"two minutes are ridden out":    {patience, 2 * time.Minute, http.StatusOK, "", 133 * time.Second},
		"so are twenty, if asked":       {time.Hour, 20 * time.Minute, http.StatusOK, "", 21 * time.Minute},
		"a longer outage ends it":       {patience, time.Hour, http.StatusOK, "gave up", patience + 13*time.Second},
		"a refusal is not repeated":     {patience, 0, http.StatusNotFound, "refused", 0},
		"without patience it ends soon": {0, 2 * time.Minute, http.StatusOK, "gave up", 12 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				policy, start := network.Policy{}.WithPatience(c.patience), time.Now()
				err := policy.Retry(t.Context(), outageOf(policy, c.outage, c.status))
				if c.want == "" {
					expect.NoError(t, err)
				} else {
					expect.ErrorContains(t, err, c.want)
				}
				expect.Equal(t, time.Since(start) <= c.within, true)
			})
		})
	}
}

func TestPatienceIsSpentOnlyOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		policy, start := network.Policy{}.WithPatience(3*time.Minute), time.Now()
		request := outageOf(policy, time.Hour, http.StatusOK)
		for range 3 {
			expect.Is(t, policy.Retry(t.Context(), request), network.ErrUnavailable)
		}
		expect.Equal(t, time.Since(start) < 4*time.Minute, true)
	})
}
