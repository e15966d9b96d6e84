package sandbox

import (
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
)

// A Fault is a way in which one request goes wrong.
type Fault string

// The passing faults, which a retry can get past. After ResetAfter and CutOff, the server has done what was asked.
const (
	ServerError     Fault = "500"
	TooManyRequests Fault = "429"
	ResetBefore     Fault = "reset-before"
	ResetAfter      Fault = "reset-after"
	CutOff          Fault = "cut-off"
	Hang            Fault = "hang"
)

// Faults lists them all.
var Faults = []Fault{ServerError, TooManyRequests, ResetBefore, ResetAfter, CutOff, Hang}

// Inflict answers a request with the fault. Call it from an Interceptor.
func (f Fault) Inflict(w http.ResponseWriter, r *http.Request, next http.Handler) {
	answer := httptest.NewRecorder()
	switch f {
	case ServerError:
		http.Error(w, "injected", http.StatusInternalServerError)
		return
	case TooManyRequests:
		w.Header().Set("Retry-After", "0")
		http.Error(w, "injected", http.StatusTooManyRequests)
		return
	case Hang:
		// The server notices that a client has gone only once the body has been read.
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	case ResetAfter:
		next.ServeHTTP(answer, r)
	case CutOff:
		next.ServeHTTP(answer, r)
		if answer.Body.Len() > 0 {
			maps.Copy(w.Header(), answer.Header())
			w.WriteHeader(answer.Code)
			_, _ = w.Write(answer.Body.Bytes()[:answer.Body.Len()/2])
			_ = http.NewResponseController(w).Flush()
		}
	case ResetBefore:
	}
	panic(http.ErrAbortHandler) // This is how a handler resets its connection.
}
