package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/nightshift/nightshift/pkg/internal/textfile"
	"github.com/nightshift/nightshift/pkg/network"
)

// Hook is a URL that is itself a secret. It is not printed, and no part of it gets into an error.
type Hook struct{ address *url.URL }

// ReadHook reads a file that holds one http or https URL.
func ReadHook(path string) (Hook, error) {
	text, err := textfile.Read(path, 1<<20)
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

// call sends body as JSON, unless it is nil. It follows no redirect, which would turn a POST into a GET.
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
		request, err := http.NewRequestWithContext(ctx, method, h.address.String(), bytes.NewReader(encoded))
		if err != nil {
			return h.hide(err)
		}
		request.Header.Set("Content-Type", "application/json")
		response, err := client.Do(request)
		if err != nil {
			return h.hide(err)
		}
		defer response.Body.Close()
		if response.StatusCode >= http.StatusMultipleChoices {
			return fmt.Errorf("the server answered %d: see that the URL in the secret is still valid", response.StatusCode)
		}
		return nil
	})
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
