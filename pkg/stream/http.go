package stream

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	"github.com/nightshift/nightshift/pkg/network"
)

const (
	maxAnswer      = 32 << 20
	requestsAtOnce = 8
)

// A refusal is an answer other than 200.
type refusal struct {
	host, status string
	code         int
	body         []byte
}

func (r *refusal) Error() string {
	return fmt.Sprintf("%s answered %s: %.120s", r.host, r.status, r.body)
}

func get(ctx context.Context, policy network.Policy, address string) (body []byte, err error) {
	client := &http.Client{Transport: policy.Transport()}
	err = policy.Retry(ctx, func() error {
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
		if err != nil {
			return err
		}
		req.Close = true // The transport is not used again.
		resp, err := client.Do(req)
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		body, err = io.ReadAll(io.LimitReader(resp.Body, maxAnswer+1))
		switch {
		case err != nil:
			return err
		case resp.StatusCode != http.StatusOK:
			return &refusal{host: req.URL.Host, status: resp.Status, code: resp.StatusCode, body: bytes.TrimSpace(body)}
		case len(body) > maxAnswer:
			return fmt.Errorf("the answer of %s is larger than the limit of 32 MiB", req.URL.Host)
		}
		return nil
	})
	return body, err
}

func getJSON(ctx context.Context, policy network.Policy, address string, answer any) error {
	body, err := get(ctx, policy, address)
	if err != nil {
		return err
	}
	return json.Unmarshal(body, answer)
}
