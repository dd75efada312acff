package objectstore

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"
)

// A watchdog is a body that fails once the server has sent next to nothing for too long.
type watchdog struct {
	body    io.ReadCloser
	chunked bool
	ctx     context.Context
	cancel  context.CancelCauseFunc
	stall   time.Duration
	timer   *time.Timer
	gained  int // Since the timer was last started.
}

// newWatchdog gives a request one stall's time to connect and to bring its headers.
func newWatchdog(ctx context.Context, stall time.Duration) *watchdog {
	w := &watchdog{stall: stall}
	w.ctx, w.cancel = context.WithCancelCause(ctx)
	w.timer = time.AfterFunc(stall, func() {
		w.cancel(transientError{cause: fmt.Sprintf("next to nothing came for %s", stall)})
	})
	return w
}

// takeBody puts the watchdog in the place of a response's body.
func (w *watchdog) takeBody(response *http.Response) {
	w.body, w.chunked, response.Body = response.Body, response.ContentLength < 0, w
	w.timer.Reset(w.stall)
}

func (w *watchdog) Read(p []byte) (int, error) {
	if w.chunked { // Such a body fills all of p before it returns, which would hide its progress.
		p = p[:min(len(p), 16<<10)]
	}
	n, err := w.body.Read(p)
	if w.gained += n; w.gained >= minProgressBytes {
		w.gained = 0
		w.timer.Reset(w.stall)
	}
	if err != nil && err != io.EOF {
		err = w.explain(err)
	}
	return n, err
}

func (w *watchdog) Close() error {
	defer w.stop()
	return w.body.Close()
}

// closeResponse closes a response, and keeps its connection if that takes little reading.
func closeResponse(response *http.Response) { response.Body.(*watchdog).discard() }

func (w *watchdog) discard() {
	w.timer.Reset(min(w.stall, 100*time.Millisecond))
	_, _ = io.CopyN(io.Discard, w.body, 4<<10)
	_ = w.Close()
}

func (w *watchdog) stop() {
	w.timer.Stop()
	w.cancel(nil)
}

func (w *watchdog) explain(err error) error {
	if cause := context.Cause(w.ctx); cause != nil {
		return cause
	}
	if withURL := (*url.Error)(nil); errors.As(err, &withURL) {
		err = withURL.Err
	}
	var network *net.OpError
	switch {
	case errors.As(err, new(*Error)):
		return err
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return newError(nil, "the server is not trusted (%s). Name its authority's certificate in SSL_CERT_FILE, or for S3 in AWS_CA_BUNDLE", err)
	case errors.Is(err, http.ErrSchemeMismatch):
		return newError(nil, "the server does not speak HTTPS. Give its address with http://")
	case errors.As(err, &network) && (network.Op == "dial" || network.Op == "proxyconnect"):
		return transientError{cause: err.Error(), unreachable: true}
	}
	return transientError{cause: fmt.Sprintf("the connection broke (%s)", err)}
}
