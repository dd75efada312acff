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

	errEndedEarly = setback{cause: "the answer ended early"}
	errStranger   = setback{cause: "the answer had neither the object's size nor its version"}
	errWrongRange = failure(nil, "the server answered with another range than was asked for. Download the data, or serve it in another way")
)

// extent returns where an answer's body starts in the object, and the object's size or -1.
func extent(answer *http.Response) (start, size int64) {
	if answer.StatusCode != http.StatusPartialContent && answer.StatusCode != http.StatusRequestedRangeNotSatisfiable {
		return 0, answer.ContentLength
	}
	match := rangeSyntax.FindStringSubmatch(answer.Header.Get("Content-Range"))
	if match == nil {
		return -1, -1
	}
	start, _ = strconv.ParseInt(cmp.Or(match[1], "-1"), 10, 64)
	size, _ = strconv.ParseInt(cmp.Or(match[2], "-1"), 10, 64)
	return start, size
}

// get asks for some of an object's bytes, and returns the answer unless check refuses it.
func (e exchanger) get(ctx context.Context, o *Object, offset, end int64, check func(*http.Response) error) (*http.Response, error) {
	ask := func(target string) (*http.Response, error) {
		c := call{method: http.MethodGet, url: cmp.Or(target, e.dialect.download(o)), span: fmt.Sprintf("bytes=%d-%d", offset, end-1)}
		answer, err := e.exchange(ctx, o, c)
		if err != nil {
			return nil, err
		} else if err := check(answer); err != nil {
			finish(answer)
			return nil, err
		} else if target == "" {
			o.redirect.learn(answer)
		}
		return answer, nil
	}
	for failed := 0; ; failed++ {
		target, done := o.redirect.begin(ctx)
		if failed > 1 { // Each target may be good for one request only.
			target = ""
		}
		answer, err := func() (*http.Response, error) { defer done(); return ask(target) }()
		if err == nil || target == "" || ctx.Err() != nil {
			return answer, err
		}
		// An old target may refuse in any way. Only the object's own URL can say that the object is at fault.
		if o.redirect.forget(target); errors.As(err, new(setback)) {
			return nil, err
		}
	}
}

// stat asks for the first byte. A URL is signed for GET alone, and HEAD gives no reason for an error.
func (e exchanger) stat(ctx context.Context, o *Object) error {
	if o.Root.Web {
		o.redirect = new(redirect)
	}
	answer, err := e.get(ctx, o, 0, 1, func(answer *http.Response) error { return refusePage(o, answer, errPage) })
	if err != nil {
		return err
	}
	defer finish(answer)
	_, o.Size = extent(answer)
	o.Version, o.Provisional = e.dialect.version(answer.Header), changedJustNow(answer.Header)
	switch o.labelledPage = labelledPage(o, answer); {
	case answer.StatusCode == http.StatusRequestedRangeNotSatisfiable:
		o.Size, o.Version = 0, ""
	case answer.StatusCode == http.StatusPartialContent && o.Size < 0:
		return failure(nil, "the server does not tell the object's size. Download the data, or serve it in another way")
	case answer.StatusCode != http.StatusPartialContent && o.Size != 0:
		if o.spool = (&spool{source: e}); o.Size < 0 {
			o.Size, err = io.Copy(io.Discard, answer.Body)
		}
	case o.labelledPage && o.Root.Web && o.Size > 0: // One byte was too little to tell.
		if answer, err = e.get(ctx, o, 0, min(pageHead, o.Size), func(head *http.Response) error { return refusePage(o, head, errPage) }); err == nil {
			finish(answer)
		}
	}
	return err
}

// open returns an answer whose body is at an offset of the listed version.
func (e exchanger) open(ctx context.Context, o *Object, offset, end int64) (*http.Response, error) {
	return e.get(ctx, o, offset, end, func(answer *http.Response) error {
		if answer.StatusCode == http.StatusOK {
			if err := refusePage(o, answer, errPageInstead); err != nil {
				return err
			}
		}
		start, size := extent(answer)
		version := e.dialect.version(answer.Header)
		switch changed := o.check(size, version) != nil || answer.StatusCode == http.StatusRequestedRangeNotSatisfiable; {
		case changed && o.Root.Web && !o.labelledPage && answer.StatusCode/100 == 2 && labelledPage(o, answer):
			return errPageInstead
		case changed:
			return errChanged
		case answer.StatusCode != http.StatusPartialContent && size < 0 && version == "" && (o.spool == nil || o.Version != ""):
			return errStranger // The server told more before, so this may be a proxy's own page.
		case start < 0 || start > offset:
			return errWrongRange
		}
		_, err := io.CopyN(io.Discard, answer.Body, offset-start)
		if err == io.EOF {
			return errEndedEarly
		}
		return err
	})
}

func (e exchanger) read(ctx context.Context, o *Object, p []byte, offset int64) (int, error) {
	answer, err := e.open(ctx, o, offset, offset+int64(len(p)))
	if err != nil {
		return 0, err
	}
	defer finish(answer)
	n, err := io.ReadFull(answer.Body, p)
	if err == io.EOF || err == io.ErrUnexpectedEOF {
		err = errEndedEarly
	}
	return n, err
}

// plainTag returns an ETag without the marks that listings and proxies add or leave out.
func plainTag(tag string) string { return strings.Trim(strings.TrimPrefix(tag, "W/"), `"`) }
