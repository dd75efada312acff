package remote

import (
	"cmp"
	"context"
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

// stat asks for the first byte. A URL is signed for GET alone, and HEAD gives no reason for an error.
func (e exchanger) stat(ctx context.Context, o *Object) error {
	answer, err := e.exchange(ctx, o, call{method: http.MethodGet, url: e.dialect.download(o), span: "bytes=0-0"})
	if err != nil {
		return err
	}
	defer finish(answer)
	_, o.Size = extent(answer)
	switch o.Version = e.dialect.version(answer.Header); {
	case answer.StatusCode == http.StatusRequestedRangeNotSatisfiable:
		o.Size, o.Version = 0, ""
	case answer.StatusCode == http.StatusPartialContent && o.Size < 0:
		return failure(nil, "the server does not tell the object's size. Download the data, or serve it in another way")
	case answer.StatusCode != http.StatusPartialContent && o.Size != 0:
		if o.spool = (&spool{source: e}); o.Size < 0 {
			o.Size, err = io.Copy(io.Discard, answer.Body)
		}
	}
	return err
}

// open returns an answer whose body is at an offset of the listed version.
func (e exchanger) open(ctx context.Context, o *Object, offset, end int64) (*http.Response, error) {
	answer, err := e.exchange(ctx, o, call{method: http.MethodGet, url: e.dialect.download(o), span: fmt.Sprintf("bytes=%d-%d", offset, end-1)})
	if err != nil {
		return nil, err
	}
	start, size := extent(answer)
	version := e.dialect.version(answer.Header)
	switch err = o.check(size, version); {
	case err != nil:
	case answer.StatusCode == http.StatusRequestedRangeNotSatisfiable:
		err = errChanged
	case answer.StatusCode != http.StatusPartialContent && size < 0 && version == "" && (o.spool == nil || o.Version != ""):
		err = errStranger // The server told more before, so this may be a proxy's own page.
	case start < 0 || start > offset:
		err = errWrongRange
	default:
		if _, err = io.CopyN(io.Discard, answer.Body, offset-start); err == io.EOF {
			err = errEndedEarly
		}
	}
	if err != nil {
		finish(answer)
		return nil, err
	}
	return answer, nil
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
