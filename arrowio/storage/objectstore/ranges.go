package objectstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
)

var (
	codeSyntax  = regexp.MustCompile(`^[A-Za-z]{1,48}$`)
	rangeSyntax = regexp.MustCompile(`^bytes[ =](?:(\d+)-\d+|\*)/(?:(\d+)|\*)$`)

	errEndedEarly   = transientError{cause: "the answer ended early"}
	errUnidentified = transientError{cause: "the answer had neither the object's size nor its version"}
	errWrongRange   = newError(nil, "the server answered with another range than was asked for. Download the data, or serve it in another way")
)

// extent returns where a response's body starts in the object, and the object's size or -1.
func extent(response *http.Response) (start, size int64) {
	if response.StatusCode != http.StatusPartialContent && response.StatusCode != http.StatusRequestedRangeNotSatisfiable {
		return 0, response.ContentLength
	}
	match := rangeSyntax.FindStringSubmatch(response.Header.Get("Content-Range"))
	if match == nil {
		return -1, -1
	}
	start, _ = strconv.ParseInt(cmp.Or(match[1], "-1"), 10, 64)
	size, _ = strconv.ParseInt(cmp.Or(match[2], "-1"), 10, 64)
	return start, size
}

// get asks for some of an object's bytes, and returns the response unless check refuses it.
func (e httpStore) get(ctx context.Context, o *Object, offset, end int64, check func(*http.Response) error) (*http.Response, error) {
	ask := func(target string) (*http.Response, error) {
		c := call{method: http.MethodGet, url: cmp.Or(target, e.protocol.download(o)), span: fmt.Sprintf("bytes=%d-%d", offset, end-1)}
		response, err := e.send(ctx, o, c)
		if err != nil {
			return nil, err
		} else if err := check(response); err != nil {
			closeResponse(response)
			return nil, err
		} else if target == "" {
			o.redirect.learn(response)
		}
		return response, nil
	}
	for failed := 0; ; failed++ {
		target, done := o.redirect.begin(ctx)
		if failed > 1 { // Each target may be good for one request only.
			target = ""
		}
		response, err := func() (*http.Response, error) { defer done(); return ask(target) }()
		if err == nil || target == "" || ctx.Err() != nil {
			return response, err
		}
		// An old target may refuse in any way. Only the object's own URL can say that the object is at fault.
		if o.redirect.forget(target); errors.As(err, new(transientError)) {
			return nil, err
		}
	}
}

// stat asks for the first byte. A URL is signed for GET alone, and HEAD gives no reason for an error.
func (e httpStore) stat(ctx context.Context, o *Object) error {
	response, err := e.first(ctx, o, 1)
	if err != nil {
		return err
	}
	defer closeResponse(response)
	switch {
	case o.Size < 0:
		o.Size, err = io.Copy(io.Discard, response.Body)
	case o.labelledPage && o.Root.Web && o.Size > 0 && o.Ranged(): // One byte was too little to tell.
		if response, err = e.get(ctx, o, 0, min(pageHead, o.Size), func(head *http.Response) error { return refusePage(o, head, errPage) }); err == nil {
			closeResponse(response)
		}
	}
	return err
}

// open returns a response whose body is at an offset of the listed version.
func (e httpStore) open(ctx context.Context, o *Object, offset, end int64) (*http.Response, error) {
	return e.get(ctx, o, offset, end, func(response *http.Response) error {
		if response.StatusCode == http.StatusOK {
			if err := refusePage(o, response, errPageInstead); err != nil {
				return err
			}
		}
		start, size := extent(response)
		version := e.protocol.version(response.Header)
		switch changed := o.check(size, version) != nil || response.StatusCode == http.StatusRequestedRangeNotSatisfiable; {
		case changed && o.Root.Web && !o.labelledPage && response.StatusCode/100 == 2 && labelledPage(o, response):
			return errPageInstead
		case changed:
			return errChanged
		case response.StatusCode != http.StatusPartialContent && size < 0 && version == "" && (o.spool == nil || o.Version != ""):
			return errUnidentified // The server told more before, so this may be a proxy's own page.
		case start < 0 || start > offset:
			return errWrongRange
		}
		_, err := io.CopyN(io.Discard, response.Body, offset-start)
		if err == io.EOF {
			return errEndedEarly
		}
		return err
	})
}

func (e httpStore) read(ctx context.Context, o *Object, p []byte, offset int64) (int, error) {
	response, err := e.open(ctx, o, offset, offset+int64(len(p)))
	if err != nil {
		return 0, err
	}
	defer closeResponse(response)
	n, err := io.ReadFull(response.Body, p)
	if err == io.EOF || err == io.ErrUnexpectedEOF {
		err = errEndedEarly
	}
	return n, err
}

// plainTag returns an ETag without the marks that listings and proxies add or leave out.
func plainTag(tag string) string { return strings.Trim(strings.TrimPrefix(tag, "W/"), `"`) }
