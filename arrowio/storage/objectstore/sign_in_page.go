package objectstore

import (
	"bytes"
	"io"
	"io/fs"
	"net/http"
	"regexp"
	"strings"
)

// A server that wants a sign-in often says so with a page and the status 200. Others call every
// file HTML. So a response is taken for a page only if its label and its first bytes agree.

const pageHead = 1 << 10

var (
	pageLabel = regexp.MustCompile(`(?i)^\s*(text/html|application/xhtml\+xml)\s*(;|$)`)
	pageName  = regexp.MustCompile(`(?i)\.(x?html|htm)$`)
	// Text that only starts with some markup, such as <p> or <doc>, has none of these.
	wholePage = regexp.MustCompile(`(?is)^\s*(<.*)?<(!doctype\s+html|html|head|body|meta|form)[\s>]`)

	errPage = newError(fs.ErrPermission, "the server answered with a web page (HTML), such as one for signing in, and not with "+
		"the file. Give a direct link to the file, with its credentials. To read a page itself, download it first")
	// The server has given the object before, so this may pass.
	errPageInstead = transientError{cause: "the server answered with a web page (HTML), such as one for signing in, and not with the file"}
)

// labelledPage reports whether a response calls itself a page, where no page was asked for.
func labelledPage(o *Object, response *http.Response) bool {
	return pageLabel.MatchString(response.Header.Get("Content-Type")) && !pageName.MatchString(o.Key)
}

// refusePage returns refusal if a response from the object's start is a page. It leaves the body whole.
func refusePage(o *Object, response *http.Response, refusal error) error {
	if !labelledPage(o, response) {
		return nil
	}
	w := response.Body.(*watchdog)
	head, err := io.ReadAll(io.LimitReader(w, pageHead))
	if err != nil {
		return err
	}
	w.body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(head), w.body), w.body}

	text := bytes.TrimPrefix(head, []byte("\uFEFF"))
	// A program that writes a page ignores Range, so there any HTML is enough.
	written := response.StatusCode == http.StatusOK && strings.HasPrefix(http.DetectContentType(text), "text/html")
	if written || wholePage.Match(text) {
		return refusal
	}
	return nil
}
