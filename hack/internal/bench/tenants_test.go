package bench

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"strconv"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// tenantLists has the objects of each resource as JSON. Every cluster serves the same ones, as the sandbox would need
// gigabytes to store them for each.
type tenantLists map[string][][]byte

func newTenantLists(b *testing.B, hostedClusters, poolsOfEach int) tenantLists {
	lists := tenantLists{}
	for resource, ofEach := range map[string]int{
		"hostedclusters": 1, "nodepools": poolsOfEach, "machinedeployments": poolsOfEach,
	} {
		var template bytes.Buffer
		tasktest.NoError(b, json.Compact(&template, tasktest.ReadFile(b, "testdata", resource+".json")))
		for i := range hostedClusters * ofEach {
			hosted := fmt.Sprintf("tenant-%04d", i/ofEach)
			name := hosted
			if resource != "hostedclusters" {
				name = fmt.Sprint(hosted, "-workers-", i%ofEach)
			}
			fill := strings.NewReplacer("$NAME", name, "$HOSTED", hosted, "$UID", string(uuid.NewUUID()))
			lists[resource] = append(lists[resource], []byte(fill.Replace(template.String())))
		}
	}
	return lists
}

// before answers in place of the proxy, page by page, once that has allowed the request.
func (t tenantLists) before(proxy http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		items, isTenants := t[path.Base(r.URL.Path)]
		if !isTenants {
			proxy.ServeHTTP(w, r)
			return
		}
		allowed := httptest.NewRecorder()
		if proxy.ServeHTTP(allowed, r); allowed.Code != http.StatusOK {
			http.Error(w, allowed.Body.String(), allowed.Code)
			return
		}
		from, _ := strconv.Atoi(r.URL.Query().Get("continue"))
		limit, _ := strconv.Atoi(r.URL.Query().Get("limit"))
		to, next := min(from+cmp.Or(limit, len(items)), len(items)), ""
		if to < len(items) {
			next = strconv.Itoa(to)
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"metadata":{"continue":%q},"items":[%s]}`, next, bytes.Join(items[from:to], []byte(",")))
	})
}
