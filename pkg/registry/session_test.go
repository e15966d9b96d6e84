package registry

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
)

// The transport here sends nothing, so the hosts are never asked.
func TestPlainTextOnlyToLoopback(t *testing.T) {
	t.Parallel()
	errSent := errors.New("sent")
	next := roundTripper(func(*http.Request) (*http.Response, error) { return nil, errSent })
	for _, c := range []struct {
		url             string
		plainHTTP, sent bool
	}{
		{url: "https://registry.example.com/v2/", sent: true},
		{url: "http://registry.example.com/v2/"},
		{url: "http://registry.example.com/v2/", plainHTTP: true, sent: true},
		{url: "http://localhost:5000/v2/", sent: true},
		{url: "http://127.0.0.1:5000/v2/", sent: true},
	} {
		client := &Client{options: Options{PlainHTTP: c.plainHTTP}}
		request := httptest.NewRequestWithContext(t.Context(), http.MethodGet, c.url, nil)
		_, err := client.refusePlainText(next).RoundTrip(request) //nolint:bodyclose // There is no response.
		if errors.Is(err, errSent) != c.sent {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
