package example

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"time"

	"github.com/nightshift/nightshift/pkg/network"
)

func main() {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1) == 1 {
			w.WriteHeader(http.StatusBadGateway)
		}
	}))
	defer server.Close()

	policy := network.Policy{Timeout: 5 * time.Second}
	client := &http.Client{Transport: policy.Transport()}
	err := policy.Retry(context.Background(), func() error {
		resp, err := client.Get(server.URL)
		if err != nil {
			return err
		}
		return resp.Body.Close()
	})
	fmt.Println(requests.Load(), err)
}
