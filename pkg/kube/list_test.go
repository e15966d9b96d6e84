package kube_test

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// withConfigMaps returns a cluster with more objects than a page holds.
func withConfigMaps(t *testing.T) (s *sandbox.Sandbox, count int) {
	const many = 1100
	s = tasktest.Sandbox(t)
	object := sandbox.Objects(`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: team}}`)[0]
	for i := range many {
		object.SetName(fmt.Sprintf("map-%04d", i))
		s.CI.Put(object)
	}
	return s, many
}

func TestAListIsReadInPages(t *testing.T) {
	s, count := withConfigMaps(t)
	var pages atomic.Int32
	s.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		pages.Add(1)
		next.ServeHTTP(w, r)
	})
	client := s.CI.Client(sandbox.AdminToken, tasktest.Quick)
	tasktest.Equal(t, len(tasktest.Must(configMaps.List(t.Context(), client, "team", ""))), count)
	tasktest.Equal(t, pages.Load(), 4) // of 1, 500, 500 and 99

	isLast := func(c *corev1.ConfigMap) bool { return c.Name == "map-1099" }
	tasktest.Equal(t, len(tasktest.Must(configMaps.Select(t.Context(), client, "team", "", isLast))), 1)
}

func TestAListSurvivesAFaultOnALaterPage(t *testing.T) {
	expire := func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		http.Error(w, `{"kind": "Status", "reason": "Expired", "code": 410, "message": "too old"}`, http.StatusGone)
	}
	for name, c := range map[string]struct {
		fault     func(http.ResponseWriter, *http.Request, http.Handler)
		times     int32
		complaint string
	}{
		"cut off":       {fault: sandbox.CutOff.Inflict, times: 1},
		"expired":       {fault: expire, times: 1},
		"expired twice": {fault: expire, times: 2, complaint: "too old"},
	} {
		t.Run(name, func(t *testing.T) {
			s, count := withConfigMaps(t)
			var faults atomic.Int32
			s.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
				if r.URL.Query().Has("continue") && faults.Add(1) <= c.times {
					c.fault(w, r, next)
					return
				}
				next.ServeHTTP(w, r)
			})
			found, err := configMaps.List(t.Context(), s.CI.Client(sandbox.AdminToken, tasktest.Quick), "team", "")
			if c.complaint != "" {
				expect.Reason(t, err, reason.RequestFailed, c.complaint)
				return
			}
			tasktest.NoError(t, err)
			tasktest.Equal(t, len(found), count)
		})
	}
}

func TestAnAnswerThatIsNoListIsNotAnEmptyOne(t *testing.T) {
	s := tasktest.Sandbox(t)
	for _, answer := range []string{"", "<html>log in</html>", `[]`, `{"items": {}}`, `{"items": [{}`} {
		s.Intercept(func(_ string, w http.ResponseWriter, _ *http.Request, _ http.Handler) { fmt.Fprint(w, answer) })
		_, err := configMaps.List(t.Context(), s.CI.Client(sandbox.AdminToken, tasktest.Quick), "team", "")
		expect.Reason(t, err, reason.RequestFailed, "reading the answer")
	}
}
