package objectstore

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"sync"
)

// followRedirect gives another server none of the first one's secrets. Go's own rule would pass
// credentials to a subdomain or another port, and a signed query in Referer.
func followRedirect(next *http.Request, via []*http.Request) error {
	if len(via) > 10 {
		return newError(nil, "the server redirects in a loop. Check the URL")
	}
	next.Header.Del("Referer")
	if !sameOrigin(next.URL, via[0].URL) {
		for name := range next.Header {
			if name != "Range" && name != "Accept-Encoding" && name != "User-Agent" {
				delete(next.Header, name)
			}
		}
	}
	return nil
}

func sameOrigin(a, b *url.URL) bool { return a.Scheme == b.Scheme && strings.EqualFold(a.Host, b.Host) }

// A redirect remembers where a web object's URL led, since sites ration the requests that they
// redirect. Only the target knows when its signature expires, so it is used until it fails.
//
// A nil one remembers nothing.
type redirect struct {
	mu        sync.Mutex
	known     bool
	target    string        // Empty if the URL itself gave the answer.
	resolving chan struct{} // Closed when the request that is finding out has its response.
}

// begin returns the target, or "" for the object's own URL. While that is unknown, the first to ask
// goes ahead, and the rest wait until it calls done.
func (r *redirect) begin(ctx context.Context) (target string, done func()) {
	done = func() {}
	if r == nil {
		return "", done
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	switch resolving := r.resolving; {
	case r.known:
	case resolving == nil:
		r.resolving = make(chan struct{})
		done = func() {
			r.mu.Lock()
			defer r.mu.Unlock()
			close(r.resolving)
			r.resolving = nil
		}
	default:
		r.mu.Unlock()
		select {
		case <-resolving:
		case <-ctx.Done():
		}
		r.mu.Lock()
	}
	return r.target, done
}

// learn notes where a good response to the object's own URL came from.
func (r *redirect) learn(response *http.Response) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.known, r.target = true, ""; response.Request.Response != nil {
		r.target = response.Request.URL.String()
	}
}

// forget drops a target that has failed, unless another has already taken its place.
func (r *redirect) forget(target string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.target == target {
		r.known, r.target = false, ""
	}
}
