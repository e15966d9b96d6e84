package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/nightshift/nightshift/pkg/internal/disk"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/network"
)

// Hook is a URL that is itself a secret. It is not printed, and no part of it gets into an error.
type Hook struct{ address *url.URL }

// ReadHook reads a file that holds one http or https URL.
func ReadHook(path string) (Hook, error) {
	text, err := disk.ReadText(path, 1<<20)
	if err != nil {
		return Hook{}, err
	}
	hook, err := ParseHook(string(text))
	if err != nil {
		return Hook{}, fmt.Errorf("%s: %w", path, err)
	}
	return hook, nil
}

// ParseHook reads one http or https URL.
func ParseHook(text string) (Hook, error) {
	address, err := url.Parse(strings.TrimSpace(text))
	if err != nil || address.Host == "" || (address.Scheme != "https" && address.Scheme != "http") {
		return Hook{}, errors.New("it must be one http or https URL, and nothing else")
	}
	return Hook{address}, nil
}

func (Hook) String() string { return "(a secret URL)" }

// call sends body as JSON, unless it is nil. It follows no redirect, which would turn a POST into a GET. A POST that
// was sent and got no answer is not repeated, since it has probably arrived.
func (h Hook) call(ctx context.Context, policy network.Policy, method string, body any) (err error) {
	var encoded []byte
	if body != nil {
		if encoded, err = json.Marshal(body); err != nil {
			return err
		}
	}
	client := &http.Client{
		Transport:     policy.Transport(),
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return policy.Retry(ctx, func() error {
		var sent, answered atomic.Bool
		traced := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
			WroteRequest:         func(wrote httptrace.WroteRequestInfo) { sent.Store(wrote.Err == nil) },
			GotFirstResponseByte: func() { answered.Store(true) },
		})
		request, err := http.NewRequestWithContext(traced, method, h.address.String(), bytes.NewReader(encoded))
		if err != nil {
			return h.hide(err)
		}
		request.Header.Set("Content-Type", "application/json")
		response, err := client.Do(request)
		if errors.Is(err, network.ErrUnavailable) && method == http.MethodPost && sent.Load() && !answered.Load() {
			return network.Unavailable(h.hide(err))
		}
		if err != nil {
			return h.hide(err)
		}
		defer response.Body.Close()
		if response.StatusCode >= http.StatusMultipleChoices {
			return h.refusal(response)
		}
		return nil
	})
}

// refusal gives the server's reason if that is short, as Slack's one word is. To cut a long one could leave half a
// secret, which hide would not find.
func (h Hook) refusal(response *http.Response) error {
	const longest = 100
	body, err := io.ReadAll(io.LimitReader(response.Body, longest+1))
	reason := words.OneLine(string(body))
	if err != nil || len(body) > longest || reason == "" {
		return fmt.Errorf("the server answered %d: check that the URL in the secret is still valid", response.StatusCode)
	}
	return fmt.Errorf("the server answered %d: %w", response.StatusCode, h.hide(errors.New(reason)))
}

// hide keeps what an error is, but says it without the URL. A server's own complaint may repeat any part of that.
func (h Hook) hide(err error) error {
	if ofRequest, ok := errors.AsType[*url.Error](err); ok {
		err = ofRequest.Err
	}
	text := err.Error()
	isSeparator := func(r rune) bool { return strings.ContainsRune("/?&=:@", r) }
	decoded, _ := url.PathUnescape(h.address.String())
	for _, part := range strings.FieldsFunc(h.address.String()+"/"+decoded, isSeparator) {
		const shortest = 4 // What is shorter is no secret, and would garble the text.
		if len(part) >= shortest && part != h.address.Scheme {
			text = strings.ReplaceAll(text, part, "***")
		}
	}
	return hiddenError{text, err}
}

type hiddenError struct {
	text  string
	cause error
}

func (e hiddenError) Error() string { return e.text }
func (e hiddenError) Unwrap() error { return e.cause }
