package objectstore

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"time"
)

// newClient returns a client that trusts the certificates in the file that a variable names, or
// else the system's.
func newClient(bundleVariable string) (*http.Client, error) {
	transport := &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{KeepAlive: 30 * time.Second}).DialContext,
		MaxIdleConns:        maxRequests,
		MaxIdleConnsPerHost: maxRequests,
		IdleConnTimeout:     15 * time.Second, // S3 closes them after 20.
		DisableCompression:  true,
		TLSClientConfig:     &tls.Config{ClientSessionCache: tls.NewLRUClientSessionCache(0)},
		// HTTP/2 would put every request on one connection, and so under one connection's limit.
		Protocols: new(http.Protocols),
	}
	transport.Protocols.SetHTTP1(true)
	if path := os.Getenv(bundleVariable); path != "" {
		text, _ := os.ReadFile(path)
		if transport.TLSClientConfig.RootCAs = x509.NewCertPool(); !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(text) {
			return nil, newError(nil, "%s names %s, from which no certificate can be read. Give a PEM file", bundleVariable, path)
		}
	}
	return &http.Client{Transport: transport, CheckRedirect: followRedirect}, nil
}

// A call is one request.
type call struct {
	method, url string
	span        string // The value of Range, if there is one.
	body        []byte
}

// A protocol is what a kind of server adds to HTTP.
type protocol interface {
	// prepare gives a request its credentials.
	prepare(ctx context.Context, o *Object, request *http.Request, body []byte) error
	// explainStatus words a response that is not a success.
	explainStatus(ctx context.Context, o *Object, response *http.Response, body []byte) error
	// download returns the URL of the object's bytes.
	download(o *Object) string
	version(http.Header) string
}

// An httpStore makes calls in a protocol. It is the reading half of a service.
type httpStore struct {
	protocol protocol
	client   *http.Client
}

// send returns a response of success or of 416, whose body is to be closed.
func (e httpStore) send(ctx context.Context, o *Object, c call) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, c.method, c.url, bytes.NewReader(c.body))
	if err != nil {
		return nil, newError(nil, "the URL is not valid. Percent-encode its special characters")
	}
	request.Header.Set("User-Agent", "headrace")
	request.Header.Set("Accept-Encoding", "identity")
	if c.span != "" {
		request.Header.Set("Range", c.span)
	}
	if err := e.protocol.prepare(ctx, o, request, c.body); err != nil {
		return nil, err
	}
	w := newWatchdog(ctx, o.Root.retryPolicy.stall)
	response, err := e.client.Do(request.WithContext(w.ctx))
	if err != nil {
		defer w.stop()
		return nil, w.explain(err)
	}
	w.takeBody(response)
	// The body of a 202 is a note that the object is on its way.
	if status := response.StatusCode; status/100 == 2 && status != http.StatusAccepted || status == http.StatusRequestedRangeNotSatisfiable {
		return response, nil
	}
	body, _ := io.ReadAll(io.LimitReader(w, 64<<10))
	w.discard()
	return nil, e.protocol.explainStatus(ctx, o, response, body)
}

// fetch returns the whole body of a call's response.
func (e httpStore) fetch(ctx context.Context, o *Object, c call) ([]byte, error) {
	response, err := e.send(ctx, o, c)
	if err != nil {
		return nil, err
	}
	defer closeResponse(response)
	return io.ReadAll(io.LimitReader(response.Body, 64<<20))
}

// errorForStatus words a status. code is the server's own name for the error, and access says how to get
// the right to the object. Nothing else of a response is shown, since servers quote requests back.
func errorForStatus(response *http.Response, code, access string) error {
	status := response.StatusCode
	reported := fmt.Sprintf("the server answered %d %s", status, http.StatusText(status))
	if codeSyntax.MatchString(code) {
		reported += " (" + code + ")"
	}
	switch {
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return newError(fs.ErrPermission, "%s. %s", reported, access)
	case status == http.StatusNotFound, status == http.StatusGone:
		return newError(fs.ErrNotExist, "%s. Check the URL, and that nothing has removed the data", reported)
	case status == http.StatusPreconditionFailed:
		return errChanged
	case status == http.StatusAccepted, status == http.StatusRequestTimeout, status == http.StatusTooManyRequests,
		status >= 500 && status != http.StatusNotImplemented:
		return transientError{cause: reported, wait: askedWait(response.Header)}
	}
	return newError(nil, "%s. Check the URL and the store's settings", reported)
}
