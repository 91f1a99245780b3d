package harness

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
)

// unsteady are the parts of a request that differ when the same write is made again.
var unsteady = regexp.MustCompile(`"(resourceVersion|lastTransitionTime|time|started|healthySince)":"[^"]*"`)

// RoundTripper makes a transport of a function.
type RoundTripper func(*http.Request) (*http.Response, error)

// RoundTrip implements http.RoundTripper.
func (f RoundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

// asJSON gives a request's body as text, also if it was sent as protobuf.
func (w *World) asJSON(body []byte) string {
	if object, _, err := protobuf.NewSerializer(w.Client.Scheme(), w.Client.Scheme()).Decode(body, nil, nil); err == nil {
		body, _ = json.Marshal(object) //nolint:errchkjson // it is an API type
	}
	return string(body)
}

// KillManagerAfterWrites restarts the manager after each new write for which kill returns true. The write takes
// effect, the manager never learns so, and none of its later requests is sent. The returned function ends this,
// with a manager running, and gives the number of kills. Dry runs, Events and repeated writes do not count.
func (w *World) KillManagerAfterWrites(kill func() bool) (func() (int, error), error) {
	var mu sync.Mutex
	seen, kills, died := map[string]bool{}, 0, make(chan struct{}, 1)
	var dead atomic.Pointer[atomic.Bool]
	restart := func() error {
		err := w.StopManager()
		dead.Store(&atomic.Bool{})
		return errors.Join(err, w.StartManager())
	}
	w.Transport = func(next http.RoundTripper) http.RoundTripper {
		ownDeath := dead.Load()
		return RoundTripper(func(request *http.Request) (*http.Response, error) {
			path := request.URL.Path
			if request.Method == http.MethodGet || strings.Contains(request.URL.RawQuery, "dryRun") || strings.Contains(path, "/events") || strings.HasSuffix(path, "reviews") {
				return next.RoundTrip(request)
			}
			var body []byte
			if request.Body != nil {
				body, _ = io.ReadAll(request.Body) // it is in memory
				request.Body = io.NopCloser(bytes.NewReader(body))
			}
			mu.Lock() // one write at a time, so that none is under way at a death
			defer mu.Unlock()
			if ownDeath.Load() {
				return nil, errors.New("the manager is dead")
			}
			response, err := next.RoundTrip(request)
			write := request.Method + path + unsteady.ReplaceAllString(w.asJSON(body), "")
			if err != nil || response.StatusCode >= http.StatusBadRequest || seen[write] {
				return response, err
			}
			if seen[write] = true; !kill() {
				return response, nil
			}
			kills++
			ownDeath.Store(true)
			died <- struct{}{}
			return nil, errors.Join(errors.New("the manager died"), response.Body.Close())
		})
	}
	if err := restart(); err != nil {
		return nil, err
	}

	stop, ended := make(chan struct{}), make(chan error)
	go func() {
		var err error
		for {
			select {
			case <-died:
				_ = w.StopManager() // it may well fail of its death
				err = errors.Join(err, restart())
			case <-stop:
				_ = w.StopManager()
				w.Transport = nil
				ended <- errors.Join(err, w.StartManager())
				return
			}
		}
	}()
	return func() (int, error) {
		close(stop)
		err := <-ended
		mu.Lock()
		defer mu.Unlock()
		return kills, err
	}, nil
}
