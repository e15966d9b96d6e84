package sandbox

import (
	"io"
	"net/http"
	"net/http/httptest"
)

// InProcess returns a transport that calls handler, with no network in between. It works under testing/synctest. As in
// a server, a handler that panics with http.ErrAbortHandler drops the connection.
func InProcess(handler http.Handler) http.RoundTripper { return direct{handler} }

type direct struct{ http.Handler }

func (d direct) RoundTrip(r *http.Request) (response *http.Response, err error) {
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	defer func() {
		if cause := recover(); cause == http.ErrAbortHandler { //nolint:errorlint // It is a panic's value.
			err = io.ErrUnexpectedEOF
		} else if cause != nil {
			panic(cause)
		}
	}()
	r = r.Clone(r.Context())
	if r.Body == nil {
		r.Body = http.NoBody
	}
	recorder := httptest.NewRecorder()
	d.ServeHTTP(recorder, r)
	response = recorder.Result()
	response.Request = r
	return response, nil
}
