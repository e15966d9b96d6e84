package soak

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// The accounts. Those whose credential is in a Secret have its name.
const (
	person            = "person"
	releaseService    = "release-service-account"
	promoterInTenant  = "nightly-promoter"
	watcherInTenant   = "nightly-watcher"
	taggerSecret      = "hypershift-ci-cluster-credentials"
	promoterSecret    = "hypershift-ci-promoter-credentials"
	watcherSecret     = "hypershift-ci-watcher-credentials"
	prunerSecret      = "hypershift-ci-pruner-credentials"
	rolloutReadSecret = "hypershift-ci-reader-credentials"
	hubSecret         = "hypershift-hub-credentials"
)

// rights names the sample that gives each account its own, and no more.
var rights = map[string]string{
	releaseService:    "pipelines/nightly-release-tag/samples/rbac-konflux.yaml",
	promoterInTenant:  "tasks/promote-accepted/samples/rbac-konflux.yaml",
	watcherInTenant:   "tasks/watch-stream/samples/rbac-konflux.yaml",
	taggerSecret:      "pipelines/nightly-release-tag/samples/rbac-ci.yaml",
	promoterSecret:    "tasks/promote-accepted/samples/rbac-ci.yaml",
	watcherSecret:     "tasks/watch-stream/samples/rbac-ci.yaml",
	prunerSecret:      "tasks/prune-nightlies/samples/rbac-ci.yaml",
	rolloutReadSecret: "pipelines/nightly-rollout/samples/rbac-ci.yaml",
	hubSecret:         "pipelines/nightly-rollout/samples/rbac-hub.yaml",
}

// expiring are the Secrets whose expiry is watched.
var expiring = []string{taggerSecret, promoterSecret, watcherSecret, rolloutReadSecret, hubSecret}

type credentials struct {
	// tokens are by account.
	tokens map[string]string
	// validUntil is by token, and has only those that expire or have been revoked.
	validUntil map[string]time.Time
}

func (w *world) issueCredentials() {
	w.credentials = credentials{tokens: map[string]string{person: sandbox.AdminToken}, validUntil: map[string]time.Time{}}
	for _, account := range slices.Sorted(maps.Keys(rights)) {
		w.issue(account)
	}
}

// issue gives an account a new token. The old one stays as valid as it is.
func (w *world) issue(account string) {
	token := fmt.Sprint(account, "-", time.Now().UnixNano())
	if !w.calm && slices.Contains(expiring, account) {
		life := w.between(20*day, 120*day, "life", token).Truncate(time.Hour)
		expires := time.Now().Add(life).Truncate(time.Second)
		token += "." + base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, `{"exp": %d}`, expires.Unix())) + ".unsigned"
		w.validUntil[token] = expires
		w.after(life, func() {
			if w.tokens[account] == token && w.validUntil[token].Equal(expires) {
				w.violated(4, "the credential in %s has expired, and nobody was told in time", account)
			}
		})
	}
	w.tokens[account] = token

	objects := sample(rights[account])
	if account == releaseService {
		objects = append(objects, sample("pipelines/nightly-release-tag/samples/rbac-release-service.yaml")...)
	}
	var rules []rbacv1.PolicyRule
	for _, object := range objects {
		var role rbacv1.Role
		check(json.Unmarshal(tasktest.Must(object.MarshalJSON()), &role))
		rules = append(rules, role.Rules...)
	}
	for _, cluster := range []*sandbox.Cluster{w.Konflux, w.CI, w.fleet.Hub} {
		cluster.Grant(token, rules...)
	}
	for _, cluster := range w.clusters {
		w.fleet.Member(cluster).Grant(token, rules...)
	}
}

func (w *world) revoke(account string) {
	if !w.isRefused(account) {
		w.validUntil[w.tokens[account]] = time.Now()
		if account == watcherSecret {
			w.obscuredSince = time.Now()
		}
		w.inflict("a revoked token", account)
		w.touch("trouble")
	}
}

func (w *world) isRefused(account string) bool { return w.refuses(w.tokens[account]) }

func (w *world) refuses(authorization string) bool {
	until, ends := w.validUntil[strings.TrimPrefix(authorization, "Bearer ")]
	return ends && !time.Now().Before(until)
}
